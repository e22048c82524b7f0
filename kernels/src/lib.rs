//! The kernels that the `olivine` command runs, and the five twins that are timed against nvcc.

#![no_std]

mod gemm;
mod streaming;
pub mod workloads;

pub use gemm::{gemm, gemm_reg};
pub use streaming::{hist, reduce, saxpy4};
