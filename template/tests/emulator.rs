//! Runs the kernels on the emulator, which fails on a race or a bad access. No GPU is needed.

use olivine::{Device, EmulatorOptions};

const PTX: &str = include_str!(concat!(env!("OUT_DIR"), "/kernels.ptx"));

#[test]
fn saxpy_matches_the_host() -> olivine::Result<()> {
    let device = Device::emulator_with(EmulatorOptions::checked())?;
    let saxpy = device.load_ptx_text(PTX)?.kernel(kernels::saxpy())?;
    let stream = device.stream()?;

    // Several blocks, of which the last is not full.
    let values: Vec<f32> = (0..1000u16).map(f32::from).collect();
    let x = stream.htod_copy(&values)?;
    let mut y = stream.htod_copy(&vec![1.0; values.len()])?;
    saxpy.launch(&stream, saxpy.for_len(y.len()), (2.0, &x, &mut y))?;

    let expected: Vec<f32> = values.iter().map(|x| 2.0 * x + 1.0).collect();
    assert_eq!(stream.dtoh_copy(&y)?, expected);
    Ok(())
}
