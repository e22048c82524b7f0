//! The PTX of a kernel crate that is written against `cuda_std`.

/// For the default target.
pub const PTX: &str = include_str!(concat!(env!("OUT_DIR"), "/kernels.ptx"));
/// For `compute_80`.
pub const AMPERE_PTX: &str = include_str!(concat!(env!("OUT_DIR"), "/ampere.ptx"));
