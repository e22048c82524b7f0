//! Threads that disagree on a barrier, or on who takes part in a warp-wide instruction.

use olivine_device::{kernel, thread, warp};

use crate::{MENDED, indices};

#[kernel]
pub unsafe fn full_shuffle_in_half_a_warp(input: *const i32, out: *mut i32, _spare: *mut i32) {
    let (t, i) = indices();
    let mut value = *input.add(i);
    if t % 32 < 16 || MENDED {
        value += warp::shuffle_xor(value, 1);
    }
    thread::sync_threads();
    *out.add(i) = value;
}
