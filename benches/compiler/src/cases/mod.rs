//! Each kernel's inputs, launch and check. The files follow those of `kernels/` and `cuda/`.

mod compute;
mod grids;
mod rays;
mod rows;
mod twins;

use crate::{Result, Suite, Times};

/// One kernel of the suite.
pub struct Case {
    /// Its name on both sides.
    pub name: &'static str,
    /// Verifies each side, and times it at full scale.
    pub run: fn(&Suite) -> Result<Times>,
}

macro_rules! cases {
    ($($module:ident: $($name:ident),*;)*) => {
        /// Every kernel of the suite.
        pub const CASES: &[Case] = &[$($(Case { name: stringify!($name), run: $module::$name }),*),*];
    };
}

cases! {
    twins: saxpy4, reduce, gemm, gemm_reg, hist;
    grids: transpose, stencil_2d, stencil_3d, convolution;
    rows: softmax, layer_norm, scan, spmv, gemv_bf16, gemv_int8, attention;
    compute: nbody, monte_carlo, sha256;
    rays: ray_tracer;
}

/// A grid of `blocks` blocks of 256 threads.
fn blocks_of_256(blocks: usize) -> olivine::LaunchConfig {
    olivine::LaunchConfig::new(blocks as u32, 256)
}

/// A grid that covers a square with tiles of `width` × `height`, in blocks of `block` threads.
fn tiles(side: usize, [width, height]: [usize; 2], block: (u32, u32)) -> olivine::LaunchConfig {
    olivine::LaunchConfig::new(((side / width) as u32, (side / height) as u32), block)
}
