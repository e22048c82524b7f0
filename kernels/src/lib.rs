//! The kernels that the olivine command runs.
#![no_std]

pub mod workloads;
