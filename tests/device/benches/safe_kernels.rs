//! Times each safe kernel beside its raw twin on the GPU, and compares their results.

use std::time::Duration;

use olivine::{Buffer, Device, DeviceCopy, LaunchConfig, Module, Result, Stream, Zeroable};
use olivine_device::vector::F32x4;
use olivine_device_tests::{PTX, random, small_floats};
use test_kernels::{raw, safe};

/// Elements of 4 bytes, and the side of the stencil's and of GEMM's matrices.
const LEN: usize = 1 << 28;
const CELLS: usize = 1 << 14;
const SIDE: usize = 4096;
const COMPARED: usize = 1 << 20;
const ROUNDS: usize = 15;

struct Bench {
    module: Module,
    stream: Stream,
}

fn main() -> Result<()> {
    let Ok(device) = Device::new(0) else {
        eprintln!("skipped: this benchmark needs an NVIDIA GPU");
        return Ok(());
    };
    let bench = Bench {
        module: device.load_ptx_text(PTX)?,
        stream: device.stream()?,
    };
    println!("{}: median of {ROUNDS} alternating runs", device.name());
    println!(
        "{:10} {:>9} {:>9} {:>12}",
        "kernel", "raw, ms", "safe, ms", "safe's speed"
    );
    let filling = LaunchConfig::new(8 * device.sm_count(), 256);
    bench.saxpy_and_reduce(filling)?;
    bench.histogram(filling)?;
    bench.stencil()?;
    bench.gemm()
}

// SAFETY, for each raw launch below: its buffers and its grid are those of its safe twin.
impl Bench {
    fn saxpy_and_reduce(&self, filling: LaunchConfig) -> Result<()> {
        let Self { module, stream } = self;
        let pattern = small_floats(1, 1 << 20);
        let x = self.repeated(
            &Vec::from_iter(pattern.as_chunks().0.iter().copied().map(F32x4)),
            LEN / 4,
        )?;

        let (raw, safe) = (
            module.kernel(raw::raw_saxpy())?,
            module.kernel(safe::saxpy())?,
        );
        let config = safe.for_len(x.len());
        self.compare(
            "saxpy",
            x.len(),
            // SAFETY: see above.
            |y| unsafe { raw.launch(stream, config, (0.5, &x, y)) },
            |y| safe.launch(stream, config, (0.5, &x, y)),
        )?;

        let (raw, safe) = (
            module.kernel(raw::raw_reduce())?,
            module.kernel(safe::reduce())?,
        );
        self.compare(
            "reduce",
            filling.grid.x as usize,
            // SAFETY: see above.
            |sums| unsafe { raw.launch(stream, filling, (&x, sums)) },
            |sums| safe.launch(stream, filling, (&x, sums)),
        )
    }

    fn histogram(&self, filling: LaunchConfig) -> Result<()> {
        let Self { module, stream } = self;
        let words = self.repeated(
            &Vec::from_iter(random(2).take(1 << 20).map(|word| word as u32)),
            LEN,
        )?;
        let (raw, safe) = (
            module.kernel(raw::raw_histogram())?,
            module.kernel(safe::histogram())?,
        );
        self.compare::<u32>(
            "histogram",
            256,
            // SAFETY: see above.
            |counts| unsafe { raw.launch(stream, filling, (&words, counts)) },
            |counts| safe.launch(stream, filling, (&words, counts)),
        )
    }

    fn stencil(&self) -> Result<()> {
        let Self { module, stream } = self;
        let cells = self.repeated(&small_floats(3, 1 << 20), CELLS * CELLS)?;
        let (raw, safe) = (
            module.kernel(raw::raw_stencil())?,
            module.kernel(safe::stencil())?,
        );
        let (config, input) = (safe.for_matrix(CELLS, CELLS), cells.as_matrix(CELLS, CELLS));
        self.compare(
            "stencil",
            cells.len(),
            // SAFETY: see above.
            |output| unsafe { raw.launch(stream, config, (&cells, output, CELLS, CELLS)) },
            |output| safe.launch(stream, config, (input, output.as_matrix_mut(CELLS, CELLS))),
        )?;

        let raw = module.kernel(raw::raw_stencil_by_four())?;
        let safe = module.kernel(safe::stencil_by_four())?;
        let config = safe.for_matrix(CELLS / 4, CELLS);
        self.compare(
            "stencil x4",
            cells.len(),
            // SAFETY: see above.
            |output| unsafe { raw.launch(stream, config, (&cells, output, CELLS, CELLS)) },
            |output| safe.launch(stream, config, (input, output.as_matrix_mut(CELLS, CELLS))),
        )
    }

    fn gemm(&self) -> Result<()> {
        let Self { module, stream } = self;
        let a = self.repeated(&small_floats(4, 1 << 20), SIDE * SIDE)?;
        let b = self.repeated(&small_floats(5, 1 << 20), SIDE * SIDE)?;
        let (raw, safe) = (
            module.kernel(raw::raw_gemm())?,
            module.kernel(safe::gemm())?,
        );
        let config = safe.for_matrix(SIDE, SIDE);
        let (left, right) = (a.as_matrix(SIDE, SIDE), b.as_matrix(SIDE, SIDE));
        self.compare(
            "gemm",
            SIDE * SIDE,
            // SAFETY: see above.
            |c| unsafe { raw.launch(stream, config, (&a, &b, c, SIDE)) },
            |c| safe.launch(stream, config, (left, right, c.as_matrix_mut(SIDE, SIDE))),
        )
    }

    fn repeated<T: Zeroable>(&self, pattern: &[T], len: usize) -> Result<Buffer<T>> {
        let (pattern, mut all) = (
            self.stream.htod_copy(pattern)?,
            self.stream.alloc_zeros(len)?,
        );
        for mut chunk in all.chunks_mut(pattern.len())? {
            self.stream.copy(&pattern, &mut chunk)?;
        }
        Ok(all)
    }

    fn compare<T: Zeroable + DeviceCopy + PartialEq>(
        &self,
        name: &str,
        len: usize,
        raw: impl Fn(&mut Buffer<T>) -> Result<()>,
        safe: impl Fn(&mut Buffer<T>) -> Result<()>,
    ) -> Result<()> {
        let stream = &self.stream;
        let mut outputs = [stream.alloc_zeros(len)?, stream.alloc_zeros(len)?];
        let mut times = [Vec::new(), Vec::new()];
        for _ in 0..ROUNDS {
            times[0].push(self.time(|| raw(&mut outputs[0]))?);
            times[1].push(self.time(|| safe(&mut outputs[1]))?);
        }
        // Each end of the output: comparing a gigabyte on the host would take most of the run.
        for range in [0..len.min(COMPARED), len.saturating_sub(COMPARED)..len] {
            let [raw, safe] = outputs
                .each_ref()
                .map(|all| stream.dtoh_copy(&all.slice(range.clone())?));
            assert!(raw? == safe?, "the two forms of `{name}` disagree");
        }
        let [raw, safe] = times.map(|mut times| {
            times.sort();
            times[ROUNDS / 2].as_secs_f64() * 1e3
        });
        println!("{name:10} {raw:9.3} {safe:9.3} {:12.3}", raw / safe);
        Ok(())
    }

    /// The time of a second launch, which the host queues while the first runs.
    fn time(&self, mut launch: impl FnMut() -> Result<()>) -> Result<Duration> {
        launch()?;
        let start = self.stream.record()?;
        launch()?;
        let end = self.stream.record()?;
        end.synchronize()?;
        end.elapsed_since(&start)
    }
}
