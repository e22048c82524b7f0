//! Kernels in which a block or a warp works on a row together.

use olivine::bf16;

use super::blocks_of_256;
use crate::host::{close, equal, floats, sum, tabulate, word, words};
use crate::suite::Launch;
use crate::{Result, Suite, Times};

pub fn softmax(suite: &Suite) -> Result<Times> {
    let (rows, width) = (suite.size(16_384, 3), suite.size(4096, 700));
    let x = floats(1, rows * width);
    let (input, output) = (suite.upload(&x)?, suite.output(x.len(), f32::NAN)?);
    let exp = |i: usize| f64::from(x[i]).exp();
    let totals = tabulate(rows, |row| sum(width, |i| exp(row * width + i)));
    let launch = Launch {
        kernel: "softmax",
        config: blocks_of_256(rows),
        rust_args: (
            input.device_ptr(),
            rows,
            width,
            output.device_ptr(),
            rows,
            width,
        ),
        cuda_args: (input.device_ptr(), output.device_ptr(), width as i32),
    };
    let check = |found: &[f32]| close(found, 1e-5 / width as f64, |i| exp(i) / totals[i / width]);
    // SAFETY: the buffers have the sizes that the arguments and the grid imply.
    unsafe { suite.compare(launch, output, check) }
}

pub fn layer_norm(suite: &Suite) -> Result<Times> {
    let (rows, width) = (suite.size(16_384, 3), suite.size(4096, 700));
    let (x, g, b) = (floats(1, rows * width), floats(2, width), floats(3, width));
    let (input, gain, bias) = (suite.upload(&x)?, suite.upload(&g)?, suite.upload(&b)?);
    let output = suite.output(x.len(), f32::NAN)?;
    let moments = tabulate(rows, |row| {
        let at = |i: usize| f64::from(x[row * width + i]);
        let mean = sum(width, at) / width as f64;
        (
            mean,
            (sum(width, |i| (at(i) - mean).powi(2)) / width as f64 + 1e-5).sqrt(),
        )
    });
    let expected = |i: usize| {
        let (mean, deviation) = moments[i / width];
        (f64::from(x[i]) - mean) / deviation * f64::from(g[i % width]) + f64::from(b[i % width])
    };
    let launch = Launch {
        kernel: "layer_norm",
        config: blocks_of_256(rows),
        rust_args: (
            input.device_ptr(),
            rows,
            width,
            gain.device_ptr(),
            width,
            bias.device_ptr(),
            width,
            output.device_ptr(),
            rows,
            width,
        ),
        cuda_args: (
            input.device_ptr(),
            gain.device_ptr(),
            bias.device_ptr(),
            output.device_ptr(),
            width as i32,
        ),
    };
    let check = |found: &[f32]| close(found, 1e-5, expected);
    // SAFETY: the buffers have the sizes that the arguments and the grid imply.
    unsafe { suite.compare(launch, output, check) }
}

pub fn scan(suite: &Suite) -> Result<Times> {
    let n = suite.size(1 << 26, 2048);
    let mut x = words(1, n);
    let (input, output) = (suite.upload(&x)?, suite.output(n, 0u32)?);
    for i in (0..n).filter(|i| i % 1024 > 0) {
        x[i] = x[i].wrapping_add(x[i - 1]);
    }
    let launch = Launch {
        kernel: "scan",
        config: blocks_of_256(n / 1024),
        rust_args: (input.device_ptr(), n / 4, output.device_ptr(), n / 4),
        cuda_args: (input.device_ptr(), output.device_ptr()),
    };
    let check = |found: &[u32]| equal(found, |i| x[i]);
    // SAFETY: the buffers have the sizes that the arguments and the grid imply.
    unsafe { suite.compare(launch, output, check) }
}

pub fn spmv(suite: &Suite) -> Result<Times> {
    let n = suite.size(1 << 19, 32);
    let mut offsets = vec![0];
    (0..n).for_each(|row| offsets.push(offsets[row] + word(1, row) % 256));
    let count = offsets[n] as usize;
    // A band about the diagonal, as a mesh gives.
    let indices = tabulate(count, |i| {
        ((i / 128 + word(2, i) as usize % 4096) % n) as u32
    });
    let (a, x) = (floats(3, count), floats(4, n));
    let (starts, columns) = (suite.upload(&offsets)?, suite.upload(&indices)?);
    let (values, vector, output) = (
        suite.upload(&a)?,
        suite.upload(&x)?,
        suite.output(n, f32::NAN)?,
    );
    let expected = |row: usize| {
        let entries = offsets[row] as usize..offsets[row + 1] as usize;
        entries
            .map(|i| f64::from(a[i]) * f64::from(x[indices[i] as usize]))
            .sum()
    };
    let launch = Launch {
        kernel: "spmv",
        config: blocks_of_256(n / 8),
        rust_args: (
            starts.device_ptr(),
            n + 1,
            columns.device_ptr(),
            count,
            values.device_ptr(),
            count,
            vector.device_ptr(),
            n,
            output.device_ptr(),
            n,
        ),
        cuda_args: (
            starts.device_ptr(),
            columns.device_ptr(),
            values.device_ptr(),
            vector.device_ptr(),
            output.device_ptr(),
        ),
    };
    let check = |found: &[f32]| close(found, 2e-5, expected);
    // SAFETY: the buffers have the sizes that the arguments and the grid imply.
    unsafe { suite.compare(launch, output, check) }
}

pub fn gemv_bf16(suite: &Suite) -> Result<Times> {
    let (rows, width) = (suite.size(16_384, 16), suite.size(8192, 400));
    let narrow = |x: Vec<f32>| tabulate(x.len(), |i| bf16::from_f32(x[i]));
    let (a, x) = (narrow(floats(1, rows * width)), narrow(floats(2, width)));
    let (matrix, vector, output) = (
        suite.upload(&a)?,
        suite.upload(&x)?,
        suite.output(rows, f32::NAN)?,
    );
    let expected = tabulate(rows, |row| {
        sum(width, |i| a[row * width + i].to_f64() * x[i].to_f64())
    });
    let launch = Launch {
        kernel: "gemv_bf16",
        config: blocks_of_256(rows / 8),
        rust_args: (
            matrix.device_ptr(),
            rows,
            width / 8,
            vector.device_ptr(),
            width / 8,
            output.device_ptr(),
            rows,
        ),
        cuda_args: (
            matrix.device_ptr(),
            vector.device_ptr(),
            output.device_ptr(),
            width as i32 / 8,
        ),
    };
    let check = |found: &[f32]| close(found, 5e-4, |row| expected[row]);
    // SAFETY: the buffers have the sizes that the arguments and the grid imply.
    unsafe { suite.compare(launch, output, check) }
}

pub fn gemv_int8(suite: &Suite) -> Result<Times> {
    let (rows, width) = (suite.size(16_384, 16), suite.size(16_384, 800));
    let bytes = |seed, len| tabulate(len, |i| word(seed, i) as i8);
    let (a, x) = (bytes(1, rows * width), bytes(2, width));
    let (matrix, vector, output) = (
        suite.upload(&a)?,
        suite.upload(&x)?,
        suite.output(rows, i32::MIN)?,
    );
    let expected = |row: usize| {
        a[row * width..]
            .iter()
            .zip(&x)
            .map(|(&a, &x)| i32::from(a) * i32::from(x))
            .sum()
    };
    let launch = Launch {
        kernel: "gemv_int8",
        config: blocks_of_256(rows / 8),
        rust_args: (
            matrix.device_ptr(),
            rows,
            width / 16,
            vector.device_ptr(),
            width / 16,
            output.device_ptr(),
            rows,
        ),
        cuda_args: (
            matrix.device_ptr(),
            vector.device_ptr(),
            output.device_ptr(),
            width as i32 / 16,
        ),
    };
    let check = |found: &[i32]| equal(found, expected);
    // SAFETY: the buffers have the sizes that the arguments and the grid imply.
    unsafe { suite.compare(launch, output, check) }
}

pub fn attention(suite: &Suite) -> Result<Times> {
    const DEPTH: usize = 128;
    let (heads, positions) = (suite.size(512, 2), suite.size(1024, 21));
    let len = heads * positions * DEPTH;
    let (q, k, v) = (floats(1, heads * DEPTH), floats(2, len), floats(3, len));
    let (queries, keys, values) = (suite.upload(&q)?, suite.upload(&k)?, suite.upload(&v)?);
    let output = suite.output(q.len(), f32::NAN)?;
    let weights = tabulate(heads * positions, |row| {
        sum(DEPTH, |i| {
            f64::from(q[row / positions * DEPTH + i]) * f64::from(k[row * DEPTH + i])
        })
        .exp()
    });
    let expected = |i: usize| {
        let first = i / DEPTH * positions;
        let value = |row: usize| weights[row] * f64::from(v[row * DEPTH + i % DEPTH]);
        sum(positions, |at| value(first + at)) / sum(positions, |at| weights[first + at])
    };
    let (depth, width) = (DEPTH / 4, positions * DEPTH / 4);
    let launch = Launch {
        kernel: "attention",
        config: blocks_of_256(heads),
        rust_args: (
            queries.device_ptr(),
            heads,
            depth,
            keys.device_ptr(),
            heads,
            width,
            values.device_ptr(),
            heads,
            width,
            output.device_ptr(),
            heads,
            depth,
        ),
        cuda_args: (
            queries.device_ptr(),
            keys.device_ptr(),
            values.device_ptr(),
            output.device_ptr(),
            width as i32,
        ),
    };
    let check = |found: &[f32]| close(found, 2e-5, expected);
    // SAFETY: the buffers have the sizes that the arguments and the grid imply.
    unsafe { suite.compare(launch, output, check) }
}
