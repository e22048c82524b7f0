//! Work on two partitions, to look at in Nsight. It needs no call to NVTX of its own.
//!
//! ```sh
//! ncu --nvtx --nvtx-include 'Olivine@decode/' target/debug/examples/nvtx
//! ```

use olivine::Device;

const PTX: &str = include_str!(concat!(env!("OUT_DIR"), "/interop_kernels.ptx"));

fn main() -> olivine::Result<()> {
    let device = Device::auto()?;
    let module = device.load_ptx_text(PTX)?;
    let saxpy = module.kernel(interop_kernels::saxpy())?;
    let relu = module.kernel(interop_kernels::relu())?;

    let partitions = device.partition(&[16, 8])?;
    partitions[0].set_name("decode");
    let (decode, unnamed) = (partitions[0].stream()?, partitions[1].stream()?);

    let x = device.htod_copy(&[1.0, -2.0])?;
    let mut y = device.alloc_zeros(2)?;
    let config = saxpy.for_len(2);
    saxpy.launch(&decode, config, (3.0, &x, &mut y))?;
    relu.launch(&unnamed, config, (&mut y,))?;
    saxpy.launch(&device.stream()?, config, (1.0, &x, &mut y))?;
    let graph = decode.capture(|stream| relu.launch(stream, config, (&mut y,)))?;
    graph.launch()?;
    decode.lend(&y, |_stream, _y| {
        // What another library launches here is within the partition's range too.
    })?;

    assert_eq!(device.dtoh_copy(&y)?, [4.0, 0.0]);
    Ok(())
}
