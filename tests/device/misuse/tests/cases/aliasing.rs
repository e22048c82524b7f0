use olivine::{Buffer, LaunchConfig, Module, Result, Stream};
use olivine_device::prelude::*;

#[kernel]
fn copy(_input: &[f32], _output: Output<f32>) {}

#[kernel]
unsafe fn raw(_output: *mut f32) {}

fn input_and_output(module: &Module, stream: &Stream, config: LaunchConfig, mut x: Buffer<f32>) -> Result<()> {
    module.kernel(copy())?.launch(stream, config, (&x, &mut x))
}

fn unsafe_kernel(module: &Module, stream: &Stream, config: LaunchConfig, mut x: Buffer<f32>) -> Result<()> {
    module.kernel(raw())?.launch(stream, config, (&mut x,))
}

fn main() {}
