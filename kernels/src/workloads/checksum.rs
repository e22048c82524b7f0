//! Makes and checks buffers that are too large to move through the host for every run.

use olivine_device::vector::U32x4;
use olivine_device::{kernel, thread};

/// Fills a buffer with words that all differ.
///
/// # Safety
/// `output` must have `len` elements.
#[kernel]
pub unsafe fn fill_pattern(output: *mut u32, len: usize) {
    for index in thread::stride(len) {
        // SAFETY: by the contract above, and no two threads share an index.
        unsafe { *output.add(index) = (index as u32).wrapping_add(1).wrapping_mul(0x9e37_79b1) };
    }
}

/// Weighs each word by an odd number that depends on its place, and leaves each thread's sum.
///
/// # Safety
/// `words` must be aligned to 16 bytes, and `sums` must have an element for each thread.
#[kernel]
pub unsafe fn checksum(words: &[u32], sums: *mut u64) {
    let mut sum = 0u64;
    for index in thread::stride(words.len() / 4) {
        // SAFETY: by the contract above, and the vector lies within `words`.
        let vector = unsafe { *words.as_ptr().cast::<U32x4>().add(index) };
        for (lane, &word) in vector.iter().enumerate() {
            let mixed = ((index * 4 + lane) as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15);
            sum = sum.wrapping_add(u64::from(word).wrapping_mul((mixed ^ (mixed >> 29)) | 1));
        }
    }
    // SAFETY: by the contract above, and no two threads share an index.
    unsafe { *sums.add(thread::index_1d()) = sum };
}
