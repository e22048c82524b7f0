//! Runs one case on each compiler's module: first verified, then timed.

use std::time::Duration;

use olivine::{Buffer, Device, DeviceCopy, Function, KernelArgs, LaunchConfig, Module, Stream};

use crate::Result;

const ROUNDS: usize = 15;
const LAUNCHES_PER_ROUND: u32 = 4;

/// How large the problems are.
#[derive(Clone, Copy, PartialEq)]
pub enum Scale {
    /// Far larger than a GPU's cache. Results are verified and timed.
    Full,
    /// Small enough for the emulator. Results are verified only.
    Small,
}

/// The modules to compare, on one stream.
pub struct Suite {
    pub(crate) stream: Stream,
    rust: Vec<Module>,
    nvcc: Option<Module>,
    scale: Scale,
}

/// The median time of one launch for each Rust module, then for nvcc's. Empty at [`Scale::Small`].
pub type Times = Vec<Duration>;

/// One kernel's launch. Buffers are passed by address, since the two languages order and size their
/// parameters differently.
pub(crate) struct Launch<R, C> {
    pub kernel: &'static str,
    pub config: LaunchConfig,
    pub rust_args: R,
    pub cuda_args: C,
}

impl Suite {
    /// `rust` holds one or more builds of the Rust side.
    pub fn new(
        device: &Device,
        rust: Vec<Module>,
        nvcc: Option<Module>,
        scale: Scale,
    ) -> Result<Self> {
        Ok(Self {
            stream: device.stream()?,
            rust,
            nvcc,
            scale,
        })
    }

    pub(crate) fn size(&self, full: usize, small: usize) -> usize {
        if self.scale == Scale::Full {
            full
        } else {
            small
        }
    }

    pub(crate) fn upload<T: DeviceCopy>(&self, values: &[T]) -> Result<Buffer<T>> {
        Ok(self.stream.htod_copy(values)?)
    }

    /// An output that starts as `poison`, so that an element left unwritten fails its check.
    pub(crate) fn output<T: olivine::Zeroable>(&self, len: usize, poison: T) -> Result<Buffer<T>> {
        let mut buffer = self.stream.alloc_zeros(len)?;
        self.stream.fill(&mut buffer, poison)?;
        Ok(buffer)
    }

    /// Checks what each side makes of `output` as it is now, then times the sides in turn.
    ///
    /// # Safety
    ///
    /// The arguments must fit the kernel on both sides, and their buffers belong to this stream.
    pub(crate) unsafe fn compare<
        T: olivine::Zeroable,
        R: KernelArgs + Copy,
        C: KernelArgs + Copy,
    >(
        &self,
        launch: Launch<R, C>,
        mut output: Buffer<T>,
        check: impl Fn(&[T]) -> Result<()>,
    ) -> Result<Times> {
        let Launch {
            kernel,
            config,
            rust_args,
            cuda_args,
        } = launch;
        let modules = self.rust.iter().chain(&self.nvcc);
        let sides: Vec<Function> = modules
            .map(|module| module.get_func(kernel))
            .collect::<olivine::Result<_>>()?;
        let is_rust = |side: usize| side < self.rust.len();
        // SAFETY: the caller vouches for the arguments, and one stream orders every access.
        let run = |side: usize| unsafe {
            if is_rust(side) {
                self.stream.launch(&sides[side], config, rust_args)
            } else {
                self.stream.launch(&sides[side], config, cuda_args)
            }
        };

        let mut initial = self.stream.alloc_zeros(output.len())?;
        self.stream.copy(&output, &mut initial)?;
        for side in 0..sides.len() {
            self.stream.copy(&initial, &mut output)?;
            run(side)?;
            self.stream.synchronize()?;
            let compiler = if is_rust(side) { "Rust" } else { "nvcc" };
            check(&self.stream.dtoh_copy(&output)?)
                .map_err(|why| format!("{kernel} from {compiler}: {why}"))?;
        }
        if self.scale == Scale::Small {
            return Ok(Times::new());
        }
        self.time(sides.len(), &run)
    }

    fn time(&self, sides: usize, run: &dyn Fn(usize) -> olivine::Result<()>) -> Result<Times> {
        let mut samples = vec![Vec::new(); sides];
        for round in 0..ROUNDS {
            // Each side takes each place in the order, so that drift in the clocks favours none.
            for side in (0..sides).map(|place| (place + round) % sides) {
                // The first launch is untimed: it keeps the GPU busy while the others are queued.
                run(side)?;
                let start = self.stream.record()?;
                (0..LAUNCHES_PER_ROUND).try_for_each(|_| run(side))?;
                let end = self.stream.record()?;
                end.synchronize()?;
                samples[side].push(end.elapsed_since(&start)? / LAUNCHES_PER_ROUND);
            }
        }
        let median = |mut times: Vec<Duration>| *times.select_nth_unstable(ROUNDS / 2).1;
        Ok(samples.into_iter().map(median).collect())
    }
}
