//! GPU time for criterion, so that `cargo bench` keeps its baselines and throughput.
//!
//! ```no_run
//! use criterion::Criterion;
//! use olivine_measure::criterion::{GpuTime, bench_partitions};
//!
//! # fn run(workload: olivine_measure::Workload) -> Result<(), olivine_measure::Error> {
//! let device = olivine::Device::auto()?;
//! let mut criterion = Criterion::default()
//!     .with_measurement(GpuTime::new(&device.stream()?))
//!     .configure_from_args();
//! bench_partitions(&mut criterion, &device, &workload, &[8, 16, 32])?;
//! criterion.final_summary();
//! # Ok(()) }
//! ```

use std::time::Duration;

use ::criterion::measurement::{Measurement, ValueFormatter, WallTime};
use ::criterion::{BenchmarkId, Criterion, Throughput};
use olivine::{Device, Event, Share, Stream};

use crate::{BoxError, Check, Error, Request, Unit, Work, Workload};

/// Measures by the device's clock, between two events on a stream.
///
/// `Bencher::iter` then times what the closure puts on that stream. The device's faults panic, as
/// criterion has no way to return them. On the emulator every figure is labelled `emulated`.
#[derive(Debug)]
pub struct GpuTime {
    stream: Stream,
}

impl GpuTime {
    /// Times the work on this stream.
    pub fn new(stream: &Stream) -> Self {
        Self {
            stream: stream.clone(),
        }
    }
}

fn since(start: &Event, stream: &Stream) -> olivine::Result<Duration> {
    let end = stream.record()?;
    end.synchronize()?;
    end.elapsed_since(start)
}

impl Measurement for GpuTime {
    type Intermediate = Event;
    type Value = Duration;

    fn start(&self) -> Event {
        self.stream.record().expect("cannot start the GPU's timer")
    }

    fn end(&self, start: Event) -> Duration {
        since(&start, &self.stream).expect("the timed work failed")
    }

    fn add(&self, one: &Duration, other: &Duration) -> Duration {
        *one + *other
    }

    fn zero(&self) -> Duration {
        Duration::ZERO
    }

    fn to_f64(&self, value: &Duration) -> f64 {
        value.as_nanos() as f64
    }

    fn formatter(&self) -> &dyn ValueFormatter {
        if self.stream.device().is_emulated() {
            &Emulated
        } else {
            WallTime.formatter()
        }
    }
}

/// Keeps the emulator's clock from passing for a GPU's.
struct Emulated;

impl ValueFormatter for Emulated {
    fn scale_values(&self, _typical: f64, _values: &mut [f64]) -> &'static str {
        "emulated"
    }

    fn scale_throughputs(
        &self,
        _typical: f64,
        _throughput: &Throughput,
        values: &mut [f64],
    ) -> &'static str {
        values.fill(0.0);
        "emulated"
    }

    fn scale_for_machines(&self, _values: &mut [f64]) -> &'static str {
        "emulated"
    }
}

/// Adds a group named after the workload, with a benchmark for each partition size.
///
/// Each is named by the SMs granted, and its result is checked before it is timed. Operations are
/// reported as criterion's elements. On the emulator the results are checked and nothing is timed.
///
/// # Errors
/// If a size does not fit, or the workload fails or gives a wrong result.
///
/// # Panics
/// If the workload fails while criterion is timing it.
pub fn bench_partitions(
    criterion: &mut Criterion<GpuTime>,
    device: &Device,
    workload: &Workload,
    sizes: &[u32],
) -> Result<(), Error> {
    let mut group = criterion.benchmark_group(workload.name());
    let mut done = Vec::new();
    for &size in sizes {
        let stream = match size {
            _ if size == device.sm_count() => device.stream()?,
            _ => device.partition(&[Share::Sms(size)])?[0].stream()?,
        };
        let sms = stream.sm_count();
        if done.contains(&sms) {
            continue;
        }
        done.push(sms);
        let mut request = checked(workload, &stream).map_err(|error| workload.blame(error))?;
        if device.is_emulated() {
            eprintln!(
                "{}/{sms}: ran on the emulator, so it is not timed",
                workload.name()
            );
            continue;
        }
        let Work { unit, amount } = request.work(&stream).unwrap_or(workload.work);
        group.throughput(match unit {
            Unit::Bytes => Throughput::BytesDecimal(amount as u64),
            Unit::Flops | Unit::Requests => Throughput::Elements(amount as u64),
        });
        group.bench_function(BenchmarkId::from_parameter(sms), |bencher| {
            bencher.iter_custom(|count| {
                time(request.as_mut(), &stream, count).expect("the workload failed")
            });
        });
    }
    group.finish();
    Ok(())
}

fn checked(workload: &Workload, stream: &Stream) -> Result<Box<dyn Request>, BoxError> {
    let mut request = workload.set_up(stream)?;
    request.reset(stream)?;
    request.enqueue(stream)?;
    stream.synchronize()?;
    match request.verify(stream)? {
        Check::Wrong(how) => {
            Err(format!("wrong result on {} SMs: {how}", stream.sm_count()).into())
        }
        _ => Ok(request),
    }
}

fn time(request: &mut dyn Request, stream: &Stream, count: u64) -> Result<Duration, BoxError> {
    // An untimed request keeps the device busy while the first timed one is on its way.
    request.enqueue(stream)?;
    let start = stream.record()?;
    for _ in 0..count {
        request.enqueue(stream)?;
    }
    Ok(since(&start, stream)?)
}
