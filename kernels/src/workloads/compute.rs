//! Arithmetic, in bulk and in the smallest amount.

use olivine_device::{kernel, thread};

/// Runs 256 multiply-adds a round on each thread, with no memory traffic until the end.
///
/// # Safety
/// `output` must have an element for each thread.
#[kernel]
pub unsafe fn fma_loop(factor: f32, addend: f32, rounds: u32, output: *mut f32) {
    let index = thread::index_1d();
    // Independent chains hide each other's latency.
    let mut chains: [f32; 8] = core::array::from_fn(|chain| (index % 32 * 8 + chain) as f32);
    for _ in 0..rounds {
        for _ in 0..32 {
            for value in &mut chains {
                *value = *value * factor + addend;
            }
        }
    }
    // SAFETY: by the contract above, and no two threads share an index.
    unsafe { *output.add(index) = chains.iter().sum() };
}

/// Answers request number `request` with almost no work, so that its latency is the system's.
///
/// # Safety
/// `output` must have an element for each thread.
#[kernel]
pub unsafe fn probe(request: u32, output: *mut u32) {
    let index = thread::index_1d();
    // SAFETY: by the contract above, and no two threads share an index.
    unsafe { *output.add(index) = request.wrapping_mul(index as u32 + 1) };
}
