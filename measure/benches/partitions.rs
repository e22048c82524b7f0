//! One kernel on partitions of several sizes: `cargo bench -p olivine-measure --features criterion`.

use criterion::Criterion;
use olivine::{Device, LaunchConfig, Stream};
use olivine_measure::criterion::{GpuTime, bench_partitions};
use olivine_measure::{BoxError, Work, Workload};

fn main() -> Result<(), BoxError> {
    let device = Device::auto()?;
    let saxpy = device
        .load_ptx_text(include_str!("../examples/workloads/saxpy.ptx"))?
        .get_func("saxpy")?;
    let len = if device.is_emulated() {
        1 << 12
    } else {
        1 << 26
    };
    let workload = Workload::new("saxpy", move |stream| {
        let (saxpy, x) = (saxpy.clone(), stream.htod_copy(&vec![1.5f32; len])?);
        let mut y = stream.alloc_zeros::<f32>(len)?;
        let config = LaunchConfig::new(8 * stream.sm_count(), 256);
        Ok(move |stream: &Stream| {
            let args = (
                0.5f32,
                x.as_const_kernel_ptr(),
                y.as_kernel_ptr(),
                len as u64,
            );
            // SAFETY: both buffers have `len` elements.
            Ok(unsafe { stream.launch(&saxpy, config, args) }?)
        })
    });

    let stream = device.stream()?;
    let mut criterion = Criterion::default()
        .with_measurement(GpuTime::new(&stream))
        .configure_from_args();
    let workload = workload.work(Work::bytes(12 * len as u64));
    bench_partitions(
        &mut criterion,
        &device,
        &workload,
        &[8, 16, device.sm_count()],
    )?;

    // Plain `iter` times whatever the closure puts on the measurement's stream.
    let mut buffer = stream.alloc_zeros::<f32>(len)?;
    criterion.bench_function("memset", |bencher| {
        bencher.iter(|| stream.memset_zeros(&mut buffer).unwrap())
    });
    criterion.final_summary();
    Ok(())
}
