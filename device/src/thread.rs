//! Where this thread is in its launch, and the block's barrier.
//!
//! The `_x`, `_y` and `_z` functions are CUDA's built-in variables. [`rank`] and [`count`] flatten
//! them, so they stay unique whatever the launch's shape, and do not wrap past 2³².

pub use crate::launch::exit_if_panicked;
use crate::{Stride, block};

macro_rules! special_registers {
    ($($(#[$doc:meta])* $name:ident = $register:literal;)*) => {$(
        intrinsic! {
            $(#[$doc])*
            pub fn $name() -> u32 = concat!("llvm.nvvm.read.ptx.sreg.", $register);
        }
    )*};
}

special_registers! {
    /// The thread's x coordinate in its block.
    thread_idx_x = "tid.x";
    /// The thread's y coordinate in its block.
    thread_idx_y = "tid.y";
    /// The thread's z coordinate in its block.
    thread_idx_z = "tid.z";
    /// The block's x coordinate in the grid.
    block_idx_x = "ctaid.x";
    /// The block's y coordinate in the grid.
    block_idx_y = "ctaid.y";
    /// The block's z coordinate in the grid.
    block_idx_z = "ctaid.z";
    /// Threads in a block, along x.
    block_dim_x = "ntid.x";
    /// Threads in a block, along y.
    block_dim_y = "ntid.y";
    /// Threads in a block, along z.
    block_dim_z = "ntid.z";
    /// Blocks in the grid, along x.
    grid_dim_x = "nctaid.x";
    /// Blocks in the grid, along y.
    grid_dim_y = "nctaid.y";
    /// Blocks in the grid, along z.
    grid_dim_z = "nctaid.z";
    /// The id of the SM that the thread is running on (`%smid`). Ids may have gaps.
    sm_id = "smid";
}

/// The thread's x coordinate in the whole grid. It is unique only in a 1-D launch; [`rank`] always is.
#[inline(always)]
pub fn index_1d() -> usize {
    block_idx_x() as usize * block_dim_x() as usize + thread_idx_x() as usize
}

/// The thread's `(x, y)` coordinates in the whole grid.
#[inline(always)]
pub fn index_2d() -> (usize, usize) {
    (
        index_1d(),
        block_idx_y() as usize * block_dim_y() as usize + thread_idx_y() as usize,
    )
}

/// The thread's `(x, y, z)` coordinates in the whole grid.
#[inline(always)]
pub fn index_3d() -> (usize, usize, usize) {
    let (x, y) = index_2d();
    (
        x,
        y,
        block_idx_z() as usize * block_dim_z() as usize + thread_idx_z() as usize,
    )
}

/// The thread's number among all threads of the launch. In a 1-D launch it is [`index_1d`].
#[inline(always)]
pub fn rank() -> usize {
    let earlier = block::rank().wrapping_mul(block::size() as usize);
    earlier.wrapping_add(block::thread_rank() as usize)
}

/// How many threads the launch has.
#[inline(always)]
pub fn count() -> usize {
    block::count().wrapping_mul(block::size() as usize)
}

/// This thread's share of `0..len` in a grid-stride walk: [`rank`], then every [`count`]th index.
#[inline(always)]
pub fn stride(len: usize) -> Stride {
    Stride::new(rank(), count(), len)
}

/// Waits until every thread of the block has called it or has ended, and makes their earlier
/// writes visible to each other: CUDA's `__syncthreads()`.
///
/// Threads may reach it through different branches.
#[inline(always)]
pub fn sync_threads() {
    block::barrier(0);
}

/// Lets the thread sleep for about `nanoseconds`, and a millisecond at most.
#[inline(always)]
pub fn sleep(nanoseconds: u32) {
    intrinsic! { fn nanosleep(nanoseconds: u32) = "llvm.nvvm.nanosleep"; }
    nanosleep(nanoseconds);
}
