use olivine::{Buffer, LaunchConfig, Module, Result, Stream};
use olivine_device::prelude::*;

#[kernel]
fn scale(_factor: f32, _input: &[f32], _output: Output<f32>) {}

#[kernel]
fn clear(_matrix: OutputTiles<f32>) {}

#[kernel]
fn count(_counts: &[Atomic<u32>]) {}

fn launch(module: &Module, stream: &Stream, config: LaunchConfig, x: Buffer<f32>, mut y: Buffer<f32>, n: Buffer<u32>) -> Result<()> {
    let scale = module.kernel(scale())?;
    let _too_few = scale.launch(stream, config, (2.0f32, &x));
    let _wrong_scalar = scale.launch(stream, config, (2.0f64, &x, &mut y));
    let _wrong_element = scale.launch(stream, config, (2.0f32, &n, &mut y));
    let _not_mutable = scale.launch(stream, config, (2.0f32, &x, &y));
    let _host_slice = scale.launch(stream, config, (2.0f32, &[1.0f32][..], &mut y));
    let _no_shape = module.kernel(clear())?.launch(stream, config, (&mut y,));
    let _plain_as_atomic = module.kernel(count())?.launch(stream, config, (&n,));
    Ok(())
}

fn main() {}
