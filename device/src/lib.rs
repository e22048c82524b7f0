//! What GPU kernels written in Rust call.
#![no_std]
