//! The kernels that test the device library.

#![no_std]

pub mod raw;
pub mod safe;
