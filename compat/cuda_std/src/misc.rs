//! The clock, and hooks for debuggers and profilers.

pub use olivine_device::clock::cycles as clock;
use olivine_device::ptx;

/// Stops in the debugger. With none attached, it ends the launch with a fault.
#[inline(always)]
pub fn breakpoint() {
    // SAFETY: it touches no memory.
    unsafe { ptx!("brkpt;", options(nostack)) };
}

/// Counts one event of the profiler's `counter`.
///
/// # Panics
/// If `counter` is above 7.
#[inline(always)]
pub fn profiler_counter(counter: u32) {
    // The instruction takes only a literal.
    macro_rules! one_of {
        ($($number:literal)*) => {
            match counter {
                // SAFETY: it touches no memory.
                $($number => unsafe { ptx!(concat!("pmevent ", $number, ";"), options(nomem,
                    nostack)) },)*
                _ => panic!("a profiler counter is 0 to 7"),
            }
        };
    }
    one_of!(0 1 2 3 4 5 6 7);
}
