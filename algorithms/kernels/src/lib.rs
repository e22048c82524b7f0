//! The kernels of olivine-algorithms.
#![no_std]
