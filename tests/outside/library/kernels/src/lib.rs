#![no_std]

use olivine_device::prelude::*;

#[kernel]
pub fn squares(output: Output<u32>) {
    for (i, square) in output {
        *square = (i * i) as u32;
    }
}
