//! Times the kernel by the GPU's clock, on a partition and on the whole device.

use criterion::Criterion;
use olivine::{Device, Stream};
use olivine_measure::criterion::{GpuTime, bench_partitions};
use olivine_measure::{BoxError, Work, Workload};

const PTX: &str = include_str!(concat!(env!("OUT_DIR"), "/kernels.ptx"));

fn main() -> Result<(), BoxError> {
    let device = Device::auto()?;
    let saxpy = device.load_ptx_text(PTX)?.kernel(kernels::saxpy())?;
    // The emulator runs the kernel once, and times nothing.
    let len = if device.is_emulated() { 1024 } else { 1 << 26 };

    let workload = Workload::new("saxpy", move |stream| {
        let saxpy = saxpy.clone();
        let config = saxpy.filling(stream)?;
        let x = stream.htod_copy(&vec![1.5; len])?;
        let mut y = stream.alloc_zeros(len)?;
        Ok(move |stream: &Stream| Ok(saxpy.launch(stream, config, (0.5, &x, &mut y))?))
    });
    // Each element is two reads and a write.
    let workload = workload.work(Work::bytes((3 * len * size_of::<f32>()) as u64));

    let mut criterion = Criterion::default()
        .with_measurement(GpuTime::new(&device.stream()?))
        .configure_from_args();
    let mut sizes = vec![device.sm_count()];
    if device.supports_partitions() {
        sizes.insert(0, 8);
    }
    bench_partitions(&mut criterion, &device, &workload, &sizes)?;
    criterion.final_summary();
    Ok(())
}
