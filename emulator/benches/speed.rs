//! The emulator beside the same loop in native Rust, with and without checks, at two sizes.
//!
//! `cargo bench -p olivine-emulator [-- NAME]` prints a table. Each time is the best of three, and
//! every result is compared with the native one.

use std::alloc::{GlobalAlloc, Layout, System};
use std::hint::black_box;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Instant;

use olivine_emulator::{Config, Launch, Machine, Order};

const RUNS: usize = 3;
const REDUCE_BLOCKS: usize = 256;

/// The lengths of three buffers, a grid and a block.
type Shape = ([usize; 3], [usize; 2], [u32; 3]);

struct Workload {
    name: &'static str,
    kernel: &'static str,
    /// The bytes by which its buffers are out of line with the warps, as those of a sub-slice are.
    skew: u64,
    /// The second is about ten times the work of the first.
    sizes: [usize; 2],
    shape: fn(usize) -> Shape,
    native: fn(&mut [Vec<f32>; 3], usize),
    /// The buffer that holds its result.
    output: usize,
}

const WORKLOADS: [Workload; 6] = [
    SAXPY,
    Workload {
        name: "saxpy, skewed",
        skew: 4,
        ..SAXPY
    },
    REDUCE,
    GEMM,
    Workload {
        name: "gemm, tiles of 16",
        kernel: "gemm_16",
        shape: |n| ([n * n; 3], [n / 16; 2], [16, 16, 1]),
        ..GEMM
    },
    TRANSPOSE,
];

const SAXPY: Workload = Workload {
    name: "saxpy",
    kernel: "saxpy",
    skew: 0,
    sizes: [1 << 20, 10 << 20],
    shape: |n| ([n, n, 1], [n / 256, 1], [256, 1, 1]),
    native: |[x, y, _], _| y.iter_mut().zip(&*x).for_each(|(y, x)| *y += 2.0 * x),
    output: 1,
};

const REDUCE: Workload = Workload {
    name: "reduce",
    kernel: "reduce",
    skew: 0,
    sizes: [1 << 20, 10 << 20],
    shape: |n| ([n, REDUCE_BLOCKS, 1], [REDUCE_BLOCKS, 1], [256, 1, 1]),
    native: |[x, sums, _], _| {
        sums.fill(0.0);
        sums[0] = x.iter().sum();
    },
    output: 1,
};

const GEMM: Workload = Workload {
    name: "gemm",
    kernel: "gemm",
    skew: 0,
    sizes: [192, 416],
    shape: |n| ([n * n; 3], [n / 32; 2], [32, 32, 1]),
    native: |[a, b, c], n| {
        for (index, c) in c.iter_mut().enumerate() {
            *c = (0..n)
                .map(|k| a[index / n * n + k] * b[k * n + index % n])
                .sum();
        }
    },
    output: 2,
};

const TRANSPOSE: Workload = Workload {
    name: "transpose",
    kernel: "transpose",
    skew: 0,
    sizes: [640, 2016],
    shape: |n| ([n * n, n * n, 1], [n / 32; 2], [32, 32, 1]),
    native: |[a, b, _], n| {
        for (row, values) in a.chunks(n).enumerate() {
            for (column, &value) in values.iter().enumerate() {
                b[column * n + row] = value;
            }
        }
    },
    output: 1,
};

/// Zeros and ones, so that sums are exact in any order.
fn inputs(lens: [usize; 3]) -> [Vec<f32>; 3] {
    lens.map(|len| {
        let mut values = [0.0, 1.0, 0.0, 0.0, 1.0, 1.0, 0.0].repeat(len.div_ceil(7));
        values.truncate(len);
        values
    })
}

struct Run {
    seconds: f64,
    output: Vec<f32>,
    /// The most host memory that the device took.
    peak_bytes: usize,
}

fn native(workload: &Workload, n: usize) -> Run {
    let mut buffers = inputs((workload.shape)(n).0);
    let start = Instant::now();
    (workload.native)(black_box(&mut buffers), black_box(n));
    Run {
        seconds: start.elapsed().as_secs_f64(),
        output: buffers[workload.output].clone(),
        peak_bytes: 0,
    }
}

fn emulated(workload: &Workload, n: usize, checks: bool, cores: Option<usize>) -> Run {
    let (lens, [x, y], block) = (workload.shape)(n);
    let (mut buffers, order) = (inputs(lens), Order::default());
    let before = LIVE.load(Relaxed);
    PEAK.store(before, Relaxed);
    let machine = Machine::new(if checks {
        Config::checked()
    } else {
        Config::default()
    });
    let kernel = machine
        .load(include_str!("kernels.ptx"))
        .unwrap()
        .kernel(workload.kernel)
        .unwrap();
    let addresses = buffers.each_ref().map(|buffer| {
        let address = machine
            .allocate(4 * buffer.len() as u64 + workload.skew)
            .unwrap()
            + workload.skew;
        machine
            .write(address, bytemuck::cast_slice(buffer), &order)
            .unwrap();
        address
    });
    let parameters = [addresses[0], addresses[1], addresses[2], n as u64];
    let mut launch = Launch::new(
        [x as u32, y as u32, 1],
        block,
        bytemuck::cast_slice(&parameters),
    );
    launch.cores = cores;
    let start = Instant::now();
    machine.launch(&kernel, &launch, &order).unwrap();
    let seconds = start.elapsed().as_secs_f64();
    let mut output = std::mem::take(&mut buffers[workload.output]);
    machine
        .read(
            addresses[workload.output],
            bytemuck::cast_slice_mut(&mut output),
            &order,
        )
        .unwrap();
    Run {
        seconds,
        output,
        peak_bytes: PEAK.load(Relaxed) - before,
    }
}

fn best(run: impl Fn() -> Run) -> Run {
    (0..RUNS)
        .map(|_| run())
        .min_by(|a, b| a.seconds.total_cmp(&b.seconds))
        .unwrap()
}

fn main() {
    let filter = std::env::args()
        .skip(1)
        .find(|argument| !argument.starts_with('-'))
        .unwrap_or_default();
    let cores = std::thread::available_parallelism().map_or(1, |cores| cores.get());
    println!(
        "| kernel | n | native, ms | 1 core, ms | ÷ native | checked, ms | ÷ unchecked | checks' memory ÷ buffers | {cores} cores, ms | checked, ms |"
    );
    println!("|---|---|---|---|---|---|---|---|---|---|");
    for workload in WORKLOADS
        .iter()
        .filter(|workload| workload.name.contains(&filter))
    {
        for n in workload.sizes {
            let native = best(|| native(workload, n));
            let settings = [
                (false, Some(1)),
                (true, Some(1)),
                (false, None),
                (true, None),
            ];
            let runs =
                settings.map(|(checks, cores)| best(|| emulated(workload, n, checks, cores)));
            for run in &runs {
                let agrees = match workload.name {
                    "reduce" => run.output.iter().sum::<f32>() == native.output[0],
                    _ => run.output == native.output,
                };
                assert!(agrees, "{} differs from the native result", workload.name);
            }
            let buffer_bytes = 4 * (workload.shape)(n).0.iter().sum::<usize>();
            let memory = (runs[1].peak_bytes - runs[0].peak_bytes) as f64 / buffer_bytes as f64;
            let ([plain, checked, spread, spread_checked], native) =
                (runs.map(|run| 1e3 * run.seconds), 1e3 * native.seconds);
            println!(
                "| {} | {n} | {native:.2} | {plain:.1} | {:.1} | {checked:.1} | {:.1} | {memory:.1} | {spread:.1} | {spread_checked:.1} |",
                workload.name,
                plain / native,
                checked / plain,
            );
        }
    }
}

static LIVE: AtomicUsize = AtomicUsize::new(0);
static PEAK: AtomicUsize = AtomicUsize::new(0);

struct Counting;

// SAFETY: it only counts, and leaves the allocating to the system's allocator.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        PEAK.fetch_max(
            LIVE.fetch_add(layout.size(), Relaxed) + layout.size(),
            Relaxed,
        );
        // SAFETY: the caller's promises are passed on.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        LIVE.fetch_sub(layout.size(), Relaxed);
        // SAFETY: the caller's promises are passed on.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;
