//! The five twins.

use super::{blocks_of_256, tiles};
use crate::host::{close, equal, floats, sum, tabulate, word, words};
use crate::suite::Launch;
use crate::{Result, Suite, Times};

pub fn saxpy4(suite: &Suite) -> Result<Times> {
    let n = suite.size(1 << 28, 4096);
    let (x, y) = (floats(1, n), floats(2, n));
    let (input, output) = (suite.upload(&x)?, suite.upload(&y)?);
    let launch = Launch {
        kernel: "saxpy4",
        config: blocks_of_256(n / 4 / 256),
        rust_args: (
            0.75f32,
            input.device_ptr(),
            n / 4,
            output.device_ptr(),
            n / 4,
        ),
        cuda_args: (0.75f32, input.device_ptr(), output.device_ptr(), n / 4),
    };
    let check = |found: &[f32]| close(found, 2e-7, |i| 0.75 * f64::from(x[i]) + f64::from(y[i]));
    // SAFETY: the buffers have the sizes that the arguments and the grid imply.
    unsafe { suite.compare(launch, output, check) }
}

pub fn reduce(suite: &Suite) -> Result<Times> {
    let (n, blocks) = (
        suite.size(1 << 28, 10_000),
        suite.size(8 * suite.stream.sm_count() as usize, 3),
    );
    let x = floats(1, n);
    let (input, output) = (suite.upload(&x)?, suite.output(blocks, f32::NAN)?);
    let expected = tabulate(blocks, |block| {
        x.chunks(1024)
            .skip(block)
            .step_by(blocks)
            .flatten()
            .copied()
            .map(f64::from)
            .sum::<f64>()
    });
    let launch = Launch {
        kernel: "reduce",
        config: blocks_of_256(blocks),
        rust_args: (input.device_ptr(), n / 4, output.device_ptr(), blocks),
        cuda_args: (input.device_ptr(), n / 4, output.device_ptr()),
    };
    let check = |found: &[f32]| close(found, 2e-3, |i| expected[i]);
    // SAFETY: the buffers have the sizes that the arguments and the grid imply.
    unsafe { suite.compare(launch, output, check) }
}

pub fn gemm(suite: &Suite) -> Result<Times> {
    let n = suite.size(4096, 64);
    let (a, b) = (floats(1, n * n), floats(2, n * n));
    let (left, right, output) = (
        suite.upload(&a)?,
        suite.upload(&b)?,
        suite.output(n * n, f32::NAN)?,
    );
    let launch = Launch {
        kernel: "gemm",
        config: tiles(n, [32, 32], (32, 32)),
        rust_args: (
            left.device_ptr(),
            n,
            n,
            right.device_ptr(),
            n,
            n,
            output.device_ptr(),
            n,
            n,
        ),
        cuda_args: (
            left.device_ptr(),
            right.device_ptr(),
            output.device_ptr(),
            n,
        ),
    };
    let check = |found: &[f32]| is_product(found, &a, &b, n);
    // SAFETY: the buffers have the sizes that the arguments and the grid imply.
    unsafe { suite.compare(launch, output, check) }
}

pub fn gemm_reg(suite: &Suite) -> Result<Times> {
    let n = suite.size(4096, 128);
    let (a, b) = (floats(1, n * n), floats(2, n * n));
    let (left, right, output) = (
        suite.upload(&a)?,
        suite.upload(&b)?,
        suite.output(n * n, f32::NAN)?,
    );
    let launch = Launch {
        kernel: "gemm_reg",
        config: tiles(n, [128, 128], (256, 1)),
        rust_args: (
            left.device_ptr(),
            n * n / 4,
            right.device_ptr(),
            n * n / 4,
            output.device_ptr(),
            n,
        ),
        cuda_args: (
            left.device_ptr(),
            right.device_ptr(),
            output.device_ptr(),
            n,
        ),
    };
    let check = |found: &[f32]| is_product(found, &a, &b, n);
    // SAFETY: the buffers have the sizes that the arguments and the grid imply.
    unsafe { suite.compare(launch, output, check) }
}

/// Freivalds' check: `c * v` equals `a * (b * v)` for a vector of random signs, which a wrong
/// element anywhere in `c` upsets.
fn is_product(c: &[f32], a: &[f32], b: &[f32], n: usize) -> Result<()> {
    let times = |matrix: &[f32], v: &[f64]| {
        tabulate(n, |row| sum(n, |i| f64::from(matrix[row * n + i]) * v[i]))
    };
    let signs = tabulate(n, |i| f64::from(word(3, i) % 2) * 2.0 - 1.0);
    let found: Vec<f32> = times(c, &signs).into_iter().map(|x| x as f32).collect();
    let expected = times(a, &times(b, &signs));
    close(&found, 5e-6 * n as f64, |row| expected[row])
}

pub fn hist(suite: &Suite) -> Result<Times> {
    let (n, blocks) = (
        suite.size(1 << 28, 3000),
        suite.size(8 * suite.stream.sm_count() as usize, 3),
    );
    let x = words(1, n);
    let (input, output) = (suite.upload(&x)?, suite.output(256, 0u32)?);
    let parts: Vec<_> = x.chunks(n.div_ceil(16)).collect();
    let counts = tabulate(parts.len(), |part| {
        let mut counts = vec![0; 256];
        parts[part]
            .iter()
            .flat_map(|word| word.to_le_bytes())
            .for_each(|byte| counts[usize::from(byte)] += 1);
        counts
    });
    let launch = Launch {
        kernel: "hist",
        config: blocks_of_256(blocks),
        rust_args: (input.device_ptr(), n, output.device_ptr(), 256usize),
        cuda_args: (input.device_ptr(), n, output.device_ptr()),
    };
    let check = |found: &[u32]| equal(found, |bin| counts.iter().map(|part| part[bin]).sum());
    // SAFETY: the buffers have the sizes that the arguments and the grid imply.
    unsafe { suite.compare(launch, output, check) }
}
