//! Kernels that record where and when they ran.

use olivine_device::{clock, kernel, thread};

/// Stays on its SM for `nanoseconds`, and records for each block the SM's id, the start and the end.
///
/// # Safety
/// Blocks must have one thread, and `records` three elements for each.
#[kernel]
pub unsafe fn sm_ids(nanoseconds: u64, records: *mut u64) {
    let start = clock::nanoseconds();
    let mut end = start;
    while end.wrapping_sub(start) < nanoseconds {
        end = clock::nanoseconds();
    }
    let record = [thread::sm_id().into(), start, end];
    // SAFETY: by the contract above, and each block has its own record.
    unsafe {
        *records
            .cast::<[u64; 3]>()
            .add(thread::block_idx_x() as usize) = record
    };
}

/// Records the device's clock.
///
/// # Safety
/// There must be one thread, and `nanoseconds` must be writable.
#[kernel]
pub unsafe fn read_clock(nanoseconds: *mut u64) {
    // SAFETY: by the contract above.
    unsafe { *nanoseconds = clock::nanoseconds() };
}
