use olivine_device::prelude::*;

#[kernel(block = [64, 32])]
fn too_many_threads() {}

#[kernel]
fn two_dynamic(_a: Shared<[f32]>, _b: Shared<[u32]>) {}

fn main() {}
