//! Kernels that print.

#![forbid(unsafe_code)]

use olivine_device::prelude::*;
use olivine_device::{dbg, print, println};

/// Each thread prints one line, of which the last part has `width` characters.
#[kernel]
pub fn print_lines(x: f64, pair: Option<(u8, char)>, width: usize) {
    let rank = thread::rank();
    println!("line {rank:03}: 100%d %s {x:.3} {pair:?} {rank:→>width$}");
}

/// Prints without a newline, and debugs an expression.
#[kernel]
pub fn print_debug(n: u32, mut output: Output<u32>) {
    print!("line ");
    println!("with \0");
    if let Some((_, out)) = output.element() {
        *out = dbg!(n + 1) * 2;
    }
}
