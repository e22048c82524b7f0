//! Finds the split for two workloads of your own, and then uses it.

use olivine::{Device, Function, LaunchConfig, Stream};
use olivine_measure::{Bench, BoxError, Work, Workload};

/// A request that uploads `len` numbers, runs a kernel and downloads the result, as one graph.
fn request(name: &str, saxpy: Function, len: usize) -> Workload {
    let workload = Workload::new(name, move |stream| {
        let mut host = stream.device().pinned_copy(&vec![1.0f32; len])?;
        let (mut x, mut y) = (stream.alloc_zeros(len)?, stream.alloc_zeros(len)?);
        let config = LaunchConfig::new(4 * stream.sm_count(), 256);
        let graph = stream.capture(|stream| {
            stream.copy(&host, &mut x)?;
            let args = (
                0.5f32,
                x.as_const_kernel_ptr(),
                y.as_kernel_ptr(),
                len as u64,
            );
            // SAFETY: both buffers have `len` elements.
            unsafe { stream.launch(&saxpy, config, args)? };
            stream.copy(&y, &mut host)
        })?;
        Ok(move |_: &Stream| Ok(graph.launch()?))
    });
    workload.work(Work::flops(2 * len as u64))
}

fn main() -> Result<(), BoxError> {
    let device = Device::auto()?;
    let saxpy = device
        .load_ptx_text(include_str!("workloads/saxpy.ptx"))?
        .get_func("saxpy")?;
    let workloads = [
        request("sensor", saxpy.clone(), 256),
        request("batch", saxpy, 1 << 18),
    ];

    let mut bench = Bench::new(&device);
    let goal = "p99 of sensor under 200us, then the most throughput for batch".parse()?;
    let plan = bench.tune(&workloads, &goal)?;
    println!("{}", bench.report());

    if let Some(plan) = plan {
        let partitions = plan.apply(&device)?;
        println!(
            "The sensor's stream has {} SMs.",
            partitions["sensor"].stream()?.sm_count()
        );
    }
    Ok(())
}
