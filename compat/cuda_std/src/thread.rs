//! Where a thread is in its launch, the block's barrier, and memory fences.

use glam::{UVec2, UVec3};
use olivine_device::atomic::{Device, Ordering, System, fence};
use olivine_device::block;
pub use olivine_device::thread::{
    block_dim_x, block_dim_y, block_dim_z, block_idx_x, block_idx_y, block_idx_z, grid_dim_x,
    grid_dim_y, grid_dim_z, sleep as nanosleep, sync_threads, thread_idx_x, thread_idx_y,
    thread_idx_z,
};

/// The thread's coordinates in its block.
#[inline(always)]
pub fn thread_idx() -> UVec3 {
    UVec3::new(thread_idx_x(), thread_idx_y(), thread_idx_z())
}

/// The block's coordinates in the grid.
#[inline(always)]
pub fn block_idx() -> UVec3 {
    UVec3::new(block_idx_x(), block_idx_y(), block_idx_z())
}

/// The shape of a block, in threads.
#[inline(always)]
pub fn block_dim() -> UVec3 {
    UVec3::new(block_dim_x(), block_dim_y(), block_dim_z())
}

/// The shape of the grid, in blocks.
#[inline(always)]
pub fn grid_dim() -> UVec3 {
    UVec3::new(grid_dim_x(), grid_dim_y(), grid_dim_z())
}

/// The thread's number among all of the launch, block after block. It wraps past 2³².
#[inline(always)]
pub fn index() -> u32 {
    olivine_device::thread::rank() as u32
}

/// The thread's x coordinate in the whole grid.
#[inline(always)]
pub fn index_1d() -> u32 {
    block_idx_x() * block_dim_x() + thread_idx_x()
}

/// The thread's x and y coordinates in the whole grid.
#[inline(always)]
pub fn index_2d() -> UVec2 {
    UVec2::new(index_1d(), block_idx_y() * block_dim_y() + thread_idx_y())
}

/// The thread's coordinates in the whole grid.
#[inline(always)]
pub fn index_3d() -> UVec3 {
    index_2d().extend(block_idx_z() * block_dim_z() + thread_idx_z())
}

/// Whether this is thread 0 of block 0.
#[inline(always)]
pub fn first() -> bool {
    (thread_idx() | block_idx()) == UVec3::ZERO
}

/// The number of threads in a warp.
#[inline(always)]
pub fn warp_size() -> u32 {
    32
}

/// [`sync_threads`], which also counts the threads whose `predicate` is not 0.
#[inline(always)]
pub fn sync_threads_count(predicate: u32) -> u32 {
    block::count_true(predicate != 0)
}

/// [`sync_threads`], which also gives 1 if no thread's `predicate` is 0.
#[inline(always)]
pub fn sync_threads_and(predicate: u32) -> u32 {
    block::all(predicate != 0).into()
}

/// [`sync_threads`], which also gives 1 if any thread's `predicate` is not 0.
#[inline(always)]
pub fn sync_threads_or(predicate: u32) -> u32 {
    block::any(predicate != 0).into()
}

/// Orders this thread's memory accesses for every thread of the grid. It waits for none of them.
#[inline(always)]
pub fn grid_fence() {
    device_fence();
}

/// Orders this thread's memory accesses for every thread of the GPU.
#[inline(always)]
pub fn device_fence() {
    fence::<Device>(Ordering::SeqCst);
}

/// Orders this thread's memory accesses for the host and other GPUs too.
#[inline(always)]
pub fn system_fence() {
    fence::<System>(Ordering::SeqCst);
}
