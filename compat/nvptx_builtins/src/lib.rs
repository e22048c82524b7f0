//! The interface of the `nvptx-builtins` crate, on Olivine: CUDA's built-in indices and barrier.
//!
//! As there, every function is `unsafe` and every index is an `i32`.

#![no_std]

macro_rules! builtins {
    ($($(#[$doc:meta])* $short:ident, $long:ident $(-> $result:ty)? = $ours:ident;)*) => {
        /// The same functions, under their compiler's names.
        pub mod intrinsics {$(
            $(#[$doc])*
            ///
            /// # Safety
            /// None is needed. Outside a kernel it panics.
            #[inline(always)]
            pub unsafe fn $long() $(-> $result)? {
                olivine_device::thread::$ours() $(as $result)?
            }
        )*}

        pub use intrinsics::{$($long as $short),*};
    };
}

builtins! {
    /// `blockDim.x`.
    block_dim_x, nvptx_block_dim_x -> i32 = block_dim_x;
    /// `blockDim.y`.
    block_dim_y, nvptx_block_dim_y -> i32 = block_dim_y;
    /// `blockDim.z`.
    block_dim_z, nvptx_block_dim_z -> i32 = block_dim_z;
    /// `blockIdx.x`.
    block_idx_x, nvptx_block_idx_x -> i32 = block_idx_x;
    /// `blockIdx.y`.
    block_idx_y, nvptx_block_idx_y -> i32 = block_idx_y;
    /// `blockIdx.z`.
    block_idx_z, nvptx_block_idx_z -> i32 = block_idx_z;
    /// `gridDim.x`.
    grid_dim_x, nvptx_grid_dim_x -> i32 = grid_dim_x;
    /// `gridDim.y`.
    grid_dim_y, nvptx_grid_dim_y -> i32 = grid_dim_y;
    /// `gridDim.z`.
    grid_dim_z, nvptx_grid_dim_z -> i32 = grid_dim_z;
    /// `threadIdx.x`.
    thread_idx_x, nvptx_thread_idx_x -> i32 = thread_idx_x;
    /// `threadIdx.y`.
    thread_idx_y, nvptx_thread_idx_y -> i32 = thread_idx_y;
    /// `threadIdx.z`.
    thread_idx_z, nvptx_thread_idx_z -> i32 = thread_idx_z;
    /// `__syncthreads()`.
    syncthreads, nvptx_syncthreads = sync_threads;
}
