//! Launches a kernel on a partition of the GPU, or on the emulator if there is no GPU.

use olivine::{Device, Share};

const PTX: &str = include_str!(concat!(env!("OUT_DIR"), "/kernels.ptx"));

fn main() -> olivine::Result<()> {
    let device = Device::auto()?;
    let saxpy = device.load_ptx_text(PTX)?.kernel(kernels::saxpy())?;
    let stream = if device.supports_partitions() {
        device.partition(&[Share::Sms(8)])?[0].stream()?
    } else {
        device.stream()?
    };

    let x = stream.htod_copy(&[1.0, 2.0, 3.0])?;
    let mut y = stream.htod_copy(&[10.0, 20.0, 30.0])?;
    saxpy.launch(&stream, saxpy.for_len(y.len()), (0.5, &x, &mut y))?;

    let y = stream.dtoh_copy(&y)?;
    println!("{y:?}, from {} SMs of {}", stream.sm_count(), device.name());
    Ok(())
}
