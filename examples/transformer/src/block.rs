//! The block on a device: `x += attention(norm(x))`, then `x += feed_forward(norm(x))`.

use olivine::{Buffer, Device, LaunchConfig, Module, Result, Slice, Stream};
use olivine_algorithms::{Activation, Algorithms, GemmOptions, MatrixMut, MatrixRef};
use transformer_kernels::{self as kernels, HEAD};

use crate::{Shape, Weights};

const PTX: &str = include_str!(concat!(env!("OUT_DIR"), "/transformer_kernels.ptx"));

/// Kernels and weights. They are only read, so all partitions share one block.
#[derive(Debug)]
pub struct Block {
    shape: Shape,
    module: Module,
    algorithms: Algorithms,
    attention_gain: Buffer<f32>,
    projection: Buffer<f32>,
    mix: Buffer<f32>,
    feed_gain: Buffer<f32>,
    up: Buffer<f32>,
    down: Buffer<f32>,
}

impl Block {
    /// Loads the kernels and uploads the weights.
    pub fn new(device: &Device, weights: &Weights) -> Result<Self> {
        Ok(Self {
            shape: weights.shape,
            module: device.load_ptx_text(PTX)?,
            algorithms: Algorithms::new(device),
            attention_gain: device.htod_copy(&weights.attention_gain)?,
            projection: device.htod_copy(&weights.projection)?,
            mix: device.htod_copy(&weights.mix)?,
            feed_gain: device.htod_copy(&weights.feed_gain)?,
            up: device.htod_copy(&weights.up)?,
            down: device.htod_copy(&weights.down)?,
        })
    }

    /// The number of values in a token.
    pub fn width(&self) -> usize {
        self.shape.width()
    }

    /// A KV cache with room for so many positions, up to 1,024.
    pub fn cache(&self, stream: &Stream, positions: usize) -> Result<Buffer<f32>> {
        stream.alloc_zeros(positions * 2 * self.width())
    }

    /// Queues the block on the tokens in `x`, in place. The first of them is at position `first[0]`,
    /// and `cache` holds all before it.
    pub fn forward(
        &self,
        stream: &Stream,
        x: &mut Slice<f32>,
        first: &Slice<u32>,
        cache: &mut Slice<f32>,
    ) -> Result<()> {
        let plain = GemmOptions::new();
        let (gelu, added) = (plain.epilogue(Activation::Gelu), plain.beta(1.0));
        let tokens = x.len() / self.width();
        let linear = |input: &Slice<f32>, weights, output: &mut Slice<f32>, options| {
            let (inputs, outputs) = (input.len() / tokens, output.len() / tokens);
            self.algorithms.gemm_with(
                stream,
                MatrixRef::row_major(input, [tokens, inputs])?,
                MatrixRef::row_major(weights, [outputs, inputs])?.transposed(),
                MatrixMut::row_major(output, [tokens, outputs])?,
                options,
            )
        };

        let mut projected = stream.alloc(3 * x.len())?;
        let normal = self.norm(stream, x, &self.attention_gain)?;
        linear(&normal, &self.projection, &mut projected, plain)?;
        let attended = self.attention(stream, &projected, first, cache)?;
        linear(&attended, &self.mix, x, added)?;

        let mut hidden = stream.alloc(tokens * self.shape.hidden)?;
        let normal = self.norm(stream, x, &self.feed_gain)?;
        linear(&normal, &self.up, &mut hidden, gelu)?;
        linear(&hidden, &self.down, x, added)
    }

    fn norm(&self, stream: &Stream, x: &Slice<f32>, gain: &Slice<f32>) -> Result<Buffer<f32>> {
        let (tokens, width) = (x.len() / self.width(), self.width());
        let mut normal = stream.alloc(x.len())?;
        let rms_norm = self.module.kernel(kernels::rms_norm())?;
        let output = normal.as_matrix_mut(tokens, width);
        let args = (x.as_matrix(tokens, width), gain, output);
        rms_norm.launch(stream, blocks(tokens), args)?;
        Ok(normal)
    }

    fn attention(
        &self,
        stream: &Stream,
        projected: &Slice<f32>,
        first: &Slice<u32>,
        cache: &mut Slice<f32>,
    ) -> Result<Buffer<f32>> {
        let width = self.width();
        let (tokens, positions) = (projected.len() / (3 * width), cache.len() / (2 * width));
        let projected = projected.as_matrix(tokens, 3 * width);

        let append = self.module.kernel(kernels::append())?;
        let args = (projected, first, cache.as_matrix_mut(positions, 2 * width));
        append.launch(stream, append.filling(stream)?, args)?;

        let rows = tokens * self.shape.heads;
        let mut attended = stream.alloc(rows * HEAD)?;
        let attend = self.module.kernel(kernels::attend())?;
        let cache = cache.as_matrix(positions, 2 * width);
        let args = (projected, cache, first, attended.as_matrix_mut(rows, HEAD));
        attend.launch(stream, blocks(rows), args)?;
        Ok(attended)
    }
}

fn blocks(count: usize) -> LaunchConfig {
    LaunchConfig::new(count as u32, 256)
}
