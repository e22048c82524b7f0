//! A host program for each of the five safe kernels. Like them, these have no `unsafe`.

use olivine::{Module, Result, Stream};
use olivine_device::vector::F32x4;
use test_kernels::safe;

/// `a * x + y`.
pub fn saxpy(
    module: &Module,
    stream: &Stream,
    a: f32,
    x: &[F32x4],
    y: &[F32x4],
) -> Result<Vec<F32x4>> {
    let saxpy = module.kernel(safe::saxpy())?;
    let (x, mut y) = (stream.htod_copy(x)?, stream.htod_copy(y)?);
    saxpy.launch(stream, saxpy.for_len(y.len()), (a, &x, &mut y))?;
    stream.dtoh_copy(&y)
}

/// The sum of all lanes of `x`.
pub fn reduce(module: &Module, stream: &Stream, x: &[F32x4], blocks: usize) -> Result<f32> {
    let reduce = module.kernel(safe::reduce())?;
    let (x, mut sums) = (stream.htod_copy(x)?, stream.alloc_zeros(blocks)?);
    reduce.launch(stream, reduce.for_len(blocks * 256), (&x, &mut sums))?;
    Ok(stream.dtoh_copy(&sums)?.iter().sum())
}

/// How often each byte value occurs in `words`.
pub fn histogram(module: &Module, stream: &Stream, words: &[u32]) -> Result<Vec<u32>> {
    let histogram = module.kernel(safe::histogram())?;
    let (words, mut counts) = (stream.htod_copy(words)?, stream.alloc_zeros::<u32>(256)?);
    let config = histogram.for_len(words.len().div_ceil(16));
    histogram.launch(stream, config, (&words, &mut counts))?;
    stream.dtoh_copy(&counts)
}

/// One step of the five-point average.
pub fn stencil(
    module: &Module,
    stream: &Stream,
    cells: &[f32],
    [rows, columns]: [usize; 2],
) -> Result<Vec<f32>> {
    let stencil = module.kernel(safe::stencil())?;
    let (input, mut output) = (stream.htod_copy(cells)?, stream.alloc_zeros(cells.len())?);
    let args = (
        input.as_matrix(rows, columns),
        output.as_matrix_mut(rows, columns),
    );
    stencil.launch(stream, stencil.for_matrix(rows, columns), args)?;
    stream.dtoh_copy(&output)
}

/// The product of an `m` x `k` and a `k` x `n` matrix.
pub fn gemm(
    module: &Module,
    stream: &Stream,
    a: &[f32],
    b: &[f32],
    [m, k, n]: [usize; 3],
) -> Result<Vec<f32>> {
    let gemm = module.kernel(safe::gemm())?;
    let (a, b, mut c) = (
        stream.htod_copy(a)?,
        stream.htod_copy(b)?,
        stream.alloc_zeros(m * n)?,
    );
    let args = (a.as_matrix(m, k), b.as_matrix(k, n), c.as_matrix_mut(m, n));
    gemm.launch(stream, gemm.for_matrix(m, n), args)?;
    stream.dtoh_copy(&c)
}
