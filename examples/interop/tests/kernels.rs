//! The examples' kernels under the checker, since the examples themselves need a GPU.

use olivine::{Device, EmulatorOptions, ErrorKind, LaunchConfig, Module, Result, Stream};

const PTX: &str = include_str!(concat!(env!("OUT_DIR"), "/interop_kernels.ptx"));

fn load() -> Result<(Module, Stream)> {
    let device = Device::emulator_with(EmulatorOptions::checked())?;
    let stream = device.partition(&[8])?[0].stream()?;
    Ok((device.load_ptx_text(PTX)?, stream))
}

#[test]
fn saxpy_then_relu() -> Result<()> {
    let (module, stream) = load()?;
    let saxpy = module.kernel(interop_kernels::saxpy())?;
    let relu = module.kernel(interop_kernels::relu())?;
    let x = stream.htod_copy(&[1.0, -2.0, 3.0])?;
    let mut y = stream.htod_copy(&[0.5; 3])?;
    saxpy.launch(&stream, saxpy.for_len(3), (2.0, &x, &mut y))?;
    relu.launch(&stream, relu.for_len(3), (&mut y,))?;
    assert_eq!(stream.dtoh_copy(&y)?, [2.5, 0.0, 6.5]);
    Ok(())
}

#[test]
fn gather_panics_outside_its_table() -> Result<()> {
    let (module, stream) = load()?;
    let gather = module.kernel(interop_kernels::gather())?;
    let table = stream.htod_copy(&[10.0, 20.0, 30.0])?;
    let run = |indices: [i64; 2]| {
        let (indices, mut out) = (stream.htod_copy(&indices)?, stream.alloc_zeros(2)?);
        gather.launch(&stream, gather.for_len(2), (&table, &indices, &mut out))?;
        stream.dtoh_copy(&out)
    };
    assert_eq!(run([2, 0])?, [30.0, 10.0]);
    for outside in [3, -1] {
        assert_eq!(run([0, outside]).unwrap_err().kind(), ErrorKind::Panic);
    }
    Ok(())
}

#[test]
fn sm_ids_are_the_partitions() -> Result<()> {
    let (module, stream) = load()?;
    let sm_ids = module.kernel(interop_kernels::sm_ids())?;
    let mut ids = stream.alloc(64)?;
    sm_ids.launch(&stream, LaunchConfig::new(64, 32), (&mut ids,))?;
    let used = std::collections::BTreeSet::from_iter(stream.dtoh_copy(&ids)?);
    assert_eq!(used.len(), 8);
    Ok(())
}
