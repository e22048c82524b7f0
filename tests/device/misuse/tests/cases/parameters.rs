use olivine_device::atomic::{Atomic, Block};
use olivine_device::kernel;

struct Plain(f32);

#[kernel]
fn not_derived(_value: Plain) {}

#[kernel]
fn heap(_values: &[Box<f32>]) {}

#[kernel]
fn block_scope_in_a_buffer(_counts: &[Atomic<u32, Block>]) {}

fn main() {}
