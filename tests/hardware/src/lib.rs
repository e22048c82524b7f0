//! The PTX of the test kernels.

/// For `sm_75`, `sm_80` and `sm_90a`.
pub const PTX: &str = include_str!(concat!(env!("OUT_DIR"), "/hardware_kernels.ptx"));
