//! The code that runs on the GPU. On the host, each kernel becomes a typed handle.

#![no_std]

use olivine_device::prelude::*;

/// `y = a * x + y`. Each thread is given the elements of `y` that it owns.
#[kernel]
pub fn saxpy(a: f32, x: &[f32], y: Output<f32>) {
    for (i, y) in y {
        *y += a * x[i];
    }
}
