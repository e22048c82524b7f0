//! The PTX of the loops.

/// Has a kernel for each of `loop_kernels::LOOPS`.
pub const PTX: &str = include_str!(concat!(env!("OUT_DIR"), "/loop_kernels.ptx"));
