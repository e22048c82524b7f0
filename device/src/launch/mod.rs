//! The state that the threads of one launch share with the host: whether it failed, and why.
//!
//! An entry's parameters do not lead to it. The instructions that fetch it carry the comments in
//! [`marker`], and Olivine's loader rewrites them to read a parameter that it adds. Under any other
//! loader they stay as written, and a panic prints and traps.

#[cfg(target_arch = "nvptx64")]
mod panic;
mod record;

pub use record::{Record, State};

/// The comments by which the loader finds its instructions. They are part of the PTX format.
pub mod marker {
    /// On `mov.u64 reg, 0;`, which must yield the address of the launch's `State`.
    pub const STATE: &str = "// olivine:state";
    /// On `mov.u32 reg, 1;`, which must yield 0.
    pub const FOREIGN: &str = "// olivine:foreign";
    /// In code that needs a cooperative launch.
    pub const COOPERATIVE: &str = "// olivine:cooperative";
}

/// The address that the loader supplied, or null.
#[inline(always)]
fn supplied_state() -> *const State {
    let state: *const State;
    // SAFETY: it touches no memory. It is not `pure`, which keeps it out of the hot path.
    unsafe { ptx!("mov.u64 {}, 0; // olivine:state", out(reg64) state, options(nomem, nostack)) };
    state
}

/// Whether the PTX was loaded as written. It is a constant to the driver's compiler.
#[inline(always)]
fn is_foreign() -> bool {
    let foreign: u32;
    // SAFETY: it touches no memory.
    unsafe {
        ptx!("mov.u32 {}, 1; // olivine:foreign", out(reg32) foreign, options(nomem, nostack));
    }
    foreign != 0
}

/// Stands in under another loader, where all launches of a module share it.
static FOREIGN_STATE: State = State::new(0, 1);

/// This launch's state.
#[inline(always)]
pub(crate) fn state() -> &'static State {
    if is_foreign() {
        return &FOREIGN_STATE;
    }
    // SAFETY: Olivine's loader keeps the state alive until the launch has ended.
    unsafe { &*supplied_state() }
}

impl State {
    /// Whether a thread of the launch has panicked. Whoever waits for another thread must poll it.
    #[inline(always)]
    pub(crate) fn has_failed(&self) -> bool {
        let failed: u32;
        // SAFETY: it is an atomic load. `Atomic` would add a test for the stack to each panic.
        unsafe {
            ptx!("ld.relaxed.gpu.u32 {}, [{}];", out(reg32) failed, in(reg64) self.failed.as_ptr(),
                options(nostack));
        }
        failed != 0
    }

    /// Marks the launch as failed, and says whether this thread was the first to.
    #[cfg(target_arch = "nvptx64")]
    #[inline(always)]
    fn fail(&self) -> bool {
        let before: u32;
        // SAFETY: it is an atomic swap.
        unsafe {
            ptx!("atom.relaxed.gpu.exch.b32 {}, [{}], 1;", out(reg32) before,
                in(reg64) self.failed.as_ptr(), options(nostack));
        }
        before == 0
    }
}

/// Ends this thread.
#[inline(always)]
pub(crate) fn exit() -> ! {
    // SAFETY: it does not return, and no other thread can refer to this one's stack.
    unsafe { ptx!("exit;", options(noreturn, nostack)) }
}

/// Fails the launch, as a panic with the message `aborted` does.
#[inline(always)]
#[track_caller]
pub fn abort() -> ! {
    panic!("aborted")
}

/// Ends this thread if another thread of its launch has panicked.
///
/// Call it in any loop that waits for another thread, which may no longer be there.
#[inline(always)]
pub fn exit_if_panicked() {
    if cfg!(target_arch = "nvptx64") && may_panic() && state().has_failed() {
        exit();
    }
}

/// The builder turns this into `false` in a kernel that is left with no panic.
#[inline(always)]
fn may_panic() -> bool {
    let answer: u32;
    // SAFETY: it touches no memory.
    unsafe {
        ptx!("mov.u32 {}, 1; // olivine:may-panic", out(reg32) answer, options(pure, nomem, nostack));
    }
    answer != 0
}
