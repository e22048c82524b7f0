//! Copies from global to shared memory that do not pass through registers (`cp.async`).
//!
//! A thread starts copies, [`commit`]s them as a group, and later [`wait`]s for its own groups.
//! Other threads may read the data after a barrier that follows the wait.
//!
//! Before `sm_80` each copy is made at once with a load and a store, so one source serves every GPU.
//!
//! ```no_run
//! use olivine_device::hardware::{SharedAddress, copy_async};
//! use olivine_device::thread;
//!
//! /// Fills `tile` with one vector from each thread of the block.
//! unsafe fn fill(tile: *mut [f32; 4], input: *const [f32; 4]) {
//!     let t = thread::thread_idx_x();
//!     unsafe { copy_async::copy::<16>(SharedAddress::of(tile) + 16 * t, input.add(t as usize).cast()) };
//!     copy_async::commit();
//!     copy_async::wait::<0>();
//!     thread::sync_threads();
//! }
//! ```

use super::SharedAddress;
use crate::sm;

/// Starts to copy `BYTES` (4, 8 or 16) bytes.
///
/// # Safety
/// Both addresses are aligned to `BYTES` and valid for that many, and `source` is in global memory.
/// Until this thread has waited for the copy, nothing writes either or reads `destination`.
#[inline(always)]
pub unsafe fn copy<const BYTES: u32>(destination: SharedAddress, source: *const u8) {
    const { assert!(matches!(BYTES, 4 | 8 | 16), "a copy is of 4, 8 or 16 bytes") };
    // SAFETY: the caller vouches for both addresses.
    unsafe {
        if sm() < 80 {
            copy_now::<BYTES>(destination, source, BYTES);
        } else if BYTES == 16 {
            ptx!("cp.async.cg.shared.global [{}], [{}], 16;", in(reg32) destination.0, in(reg64) global(source), options(nostack));
        } else {
            ptx!("cp.async.ca.shared.global [{}], [{}], {};", in(reg32) destination.0, in(reg64) global(source), const BYTES, options(nostack));
        }
    }
}

/// As [`copy`], but reads only the first `valid` bytes and writes zeros for the rest. This pads
/// the edge of a matrix with no branch.
///
/// # Safety
/// As for [`copy`], with `valid <= BYTES`, and `source` valid for `valid` bytes only.
#[inline(always)]
pub unsafe fn copy_padded<const BYTES: u32>(
    destination: SharedAddress,
    source: *const u8,
    valid: u32,
) {
    const { assert!(matches!(BYTES, 4 | 8 | 16), "a copy is of 4, 8 or 16 bytes") };
    // SAFETY: the caller vouches for both addresses.
    unsafe {
        if sm() < 80 {
            copy_now::<BYTES>(destination, source, valid);
        } else if BYTES == 16 {
            ptx!("cp.async.cg.shared.global [{}], [{}], 16, {};", in(reg32) destination.0, in(reg64) global(source), in(reg32) valid, options(nostack));
        } else {
            ptx!("cp.async.ca.shared.global [{}], [{}], {}, {};", in(reg32) destination.0, in(reg64) global(source), const BYTES, in(reg32) valid, options(nostack));
        }
    }
}

/// Makes one group of the copies that this thread has started since its last group. A group may be
/// empty, which keeps the count steady at the end of a pipeline.
#[inline(always)]
pub fn commit() {
    if sm() >= 80 {
        // SAFETY: only groups copies that are already under way.
        unsafe { ptx!("cp.async.commit_group;", options(nostack)) }
    }
}

/// Waits until no more than the `PENDING` newest groups of this thread are unfinished.
#[inline(always)]
pub fn wait<const PENDING: u32>() {
    if sm() >= 80 {
        // SAFETY: only waits.
        unsafe { ptx!("cp.async.wait_group {};", const PENDING, options(nostack)) }
    }
}

/// The address of `pointer` in the global state space.
#[inline(always)]
pub(super) fn global(pointer: *const u8) -> u64 {
    // Global memory has the same addresses in the generic space. A `cvta` here would only hide the
    // address arithmetic from the optimiser.
    pointer.expose_provenance() as u64
}

/// # Safety
/// As for [`copy_padded`].
#[inline(always)]
unsafe fn copy_now<const BYTES: u32>(destination: SharedAddress, source: *const u8, valid: u32) {
    #[derive(Clone, Copy)]
    #[repr(C, align(16))]
    struct Four([u32; 4]);
    #[derive(Clone, Copy)]
    #[repr(C, align(8))]
    struct Two([u32; 2]);

    let to = destination.0;
    let (mut a, mut b, mut c, mut d) = (0u32, 0u32, 0u32, 0u32);
    // SAFETY: reads `valid` bytes and writes `BYTES`, as the caller allows.
    unsafe {
        if valid == BYTES {
            match BYTES {
                16 => [a, b, c, d] = source.cast::<Four>().read().0,
                8 => [a, b] = source.cast::<Two>().read().0,
                _ => a = source.cast::<u32>().read(),
            }
        }
        match BYTES {
            16 => {
                ptx!("st.shared.v4.b32 [{}], {{{}, {}, {}, {}}};", in(reg32) to, in(reg32) a, in(reg32) b, in(reg32) c, in(reg32) d, options(nostack))
            }
            8 => {
                ptx!("st.shared.v2.b32 [{}], {{{}, {}}};", in(reg32) to, in(reg32) a, in(reg32) b, options(nostack))
            }
            _ => ptx!("st.shared.b32 [{}], {};", in(reg32) to, in(reg32) a, options(nostack)),
        }
        if valid != BYTES {
            for i in 0..valid {
                let byte = u32::from(source.add(i as usize).read());
                ptx!("st.shared.b8 [{}], {};", in(reg32) to + i, in(reg32) byte, options(nostack));
            }
        }
    }
}
