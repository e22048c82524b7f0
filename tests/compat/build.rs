//! A build script as Rust-CUDA projects have it.

use std::path::PathBuf;

use cuda_builder::{CudaBuilder, NvvmArch};

fn main() {
    let out = PathBuf::from(std::env::var_os("OUT_DIR").unwrap());
    CudaBuilder::new("kernels")
        .copy_to(out.join("kernels.ptx"))
        .build()
        .unwrap();
    CudaBuilder::new("kernels")
        .arch(NvvmArch::Compute80)
        .copy_to(out.join("ampere.ptx"))
        .build()
        .unwrap();
}
