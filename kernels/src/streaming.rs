//! Kernels that pass over their input once, and that memory bandwidth bounds.

use olivine_device::prelude::*;
use olivine_device::vector::F32x4;

/// `y += a * x`, with a thread for each vector.
#[kernel]
pub fn saxpy4(a: f32, x: &[F32x4], mut y: Output<F32x4>) {
    if let Some((i, y)) = y.element() {
        *y += a * x[i];
    }
}

/// Sums `x` into one partial sum for each block.
#[kernel(block = 256)]
pub fn reduce(x: &[F32x4], mut sums: Output<f32, PerBlock>) {
    let mut sum = 0.0;
    for i in thread::stride(x.len()) {
        let [a, b, c, d] = x[i].0;
        sum += (a + b) + (c + d);
    }
    let sum = block::sum(sum);
    if let Some((_, out)) = sums.element() {
        *out = sum;
    }
}

/// Adds to `counts` how often each byte occurs in `words`.
#[kernel(block = 256)]
pub fn hist(words: &[u32], counts: &[Atomic<u32>], bins: SharedAtomics<u32, 256>) {
    for i in thread::stride(words.len()) {
        for byte in words[i].to_le_bytes() {
            bins[usize::from(byte)].fetch_add(1, Ordering::Relaxed);
        }
    }
    thread::sync_threads();
    let bin = block::thread_rank() as usize;
    counts[bin].fetch_add(bins[bin].load(Ordering::Relaxed), Ordering::Relaxed);
}
