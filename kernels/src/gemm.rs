//! Two products of square matrices, tiled through shared memory.

use core::array;

use olivine_device::prelude::*;
use olivine_device::shared;
use olivine_device::vector::F32x4;

/// `c = a * b`, with a thread for each element. The side is a multiple of 32.
#[kernel(block = [32, 32])]
pub fn gemm(
    a: Matrix<f32>,
    b: Matrix<f32>,
    mut c: OutputTiles<f32>,
    mut tiles: Shared<([f32; 1024], [f32; 1024])>,
) {
    let (x, y) = (
        thread::thread_idx_x() as usize,
        thread::thread_idx_y() as usize,
    );
    let (row, column) = c.origin();
    let mut sum = 0.0;
    for (step, a_run) in a.row(row).as_chunks::<32>().0.iter().enumerate() {
        // Read first: a bounds check between the two loads would make one wait for the other.
        let (from_b, from_a) = (b[(step * 32 + y, column)], a_run[x]);
        let (a_tile, b_tile) = tiles.write(|(a_owned, b_owned)| {
            a_owned.for_each(|(_, element)| *element = from_a);
            b_owned.for_each(|(_, element)| *element = from_b);
        });
        for i in 0..32 {
            sum += a_tile[y * 32 + i] * b_tile[i * 32 + x];
        }
    }
    c.store(&[[sum]]);
}

/// `c = a * b`, with a block for each 128 × 128 tile, and 8 × 8 elements in each thread's registers.
///
/// A thread's elements are four 4 × 4 squares, 64 apart, so that shared memory is read without bank
/// conflicts. No safe output deals a matrix out in that way.
///
/// # Safety
///
/// `n` is a multiple of 128, each matrix has `n * n` floats, and the grid is `n / 128` blocks square.
#[kernel(block = 256)]
pub unsafe fn gemm_reg(a: &[F32x4], b: &[F32x4], c: *mut F32x4, n: usize) {
    // The tile of `a` is transposed, so that both are read along their rows.
    let a_tile = shared!([[F32x4; 32]; 8]);
    let b_tile = shared!([[F32x4; 32]; 8]);
    let t = thread::thread_idx_x() as usize;
    let (x, y) = (t % 16, t / 16);
    let top = thread::block_idx_y() as usize * 128;
    let left = thread::block_idx_x() as usize * 128;

    let mut sums = [[F32x4::splat(0.0); 2]; 8];
    for k in (0..n).step_by(8) {
        // SAFETY: the caller vouches for the sizes. Threads write distinct elements of the tiles,
        // which nobody reads between the last barrier and the next.
        unsafe {
            let from_a = *a.get_unchecked(((top + t / 2) * n + k) / 4 + t % 2);
            let from_b = *b.get_unchecked(((k + t / 32) * n + left) / 4 + t % 32);
            for (j, value) in from_a.0.into_iter().enumerate() {
                (*a_tile.cast::<[[f32; 128]; 8]>())[t % 2 * 4 + j][t / 2] = value;
            }
            (*b_tile)[t / 32][t % 32] = from_b;
        }
        thread::sync_threads();
        // SAFETY: the tiles are written whole, and not again before the next barrier.
        for (a_row, b_row) in unsafe { (*a_tile).iter().zip(&*b_tile) } {
            let of_a: [f32; 8] = array::from_fn(|i| a_row[i / 4 * 16 + y][i % 4]);
            for (sums, factor) in sums.iter_mut().zip(of_a) {
                sums[0] += factor * b_row[x];
                sums[1] += factor * b_row[16 + x];
            }
        }
        thread::sync_threads();
    }

    for (i, sums) in sums.into_iter().enumerate() {
        let row = top + i / 4 * 64 + y * 4 + i % 4;
        for (half, sum) in sums.into_iter().enumerate() {
            // SAFETY: the element lies in `c`, and no other thread has this row and column.
            unsafe { *c.add((row * n + left + half * 64) / 4 + x) = sum };
        }
    }
}
