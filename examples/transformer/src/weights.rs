//! The size of a block, and its weights on the host.

/// The size of a block.
#[derive(Clone, Copy, Debug)]
pub struct Shape {
    /// The number of attention heads.
    pub heads: usize,
    /// The width of the feed-forward layer.
    pub hidden: usize,
}

impl Shape {
    /// The number of values in a token.
    pub fn width(self) -> usize {
        self.heads * transformer_kernels::HEAD
    }
}

/// Matrices have a row for each output, as PyTorch's linear layers do.
#[derive(Clone, Debug)]
pub struct Weights {
    /// The size of the block.
    pub shape: Shape,
    /// The gains of the norm before attention.
    pub attention_gain: Vec<f32>,
    /// Makes a token's query, key and value.
    pub projection: Vec<f32>,
    /// Mixes the heads.
    pub mix: Vec<f32>,
    /// The gains of the norm before the feed-forward layer.
    pub feed_gain: Vec<f32>,
    /// Widens a token to `hidden`.
    pub up: Vec<f32>,
    /// Narrows it again.
    pub down: Vec<f32>,
}

impl Weights {
    /// The same seed gives the same weights.
    pub fn seeded(shape: Shape, seed: u64) -> Self {
        let (width, hidden) = (shape.width(), shape.hidden);
        let mut noise = noise(seed);
        let mut draw = |len, centre: f32, spread: f32| -> Vec<f32> {
            let values = noise.by_ref().take(len);
            values.map(|value| centre + spread * value).collect()
        };
        // At this spread a product keeps the variance of its input.
        let spread = |inputs: usize| (3.0 / inputs as f32).sqrt();
        Self {
            shape,
            attention_gain: draw(width, 1.0, 0.5),
            projection: draw(3 * width * width, 0.0, spread(width)),
            mix: draw(width * width, 0.0, spread(width)),
            feed_gain: draw(width, 1.0, 0.5),
            up: draw(hidden * width, 0.0, spread(width)),
            down: draw(width * hidden, 0.0, spread(hidden)),
        }
    }
}

/// Repeatable numbers, spread evenly from -1 to 1.
pub fn noise(mut seed: u64) -> impl Iterator<Item = f32> {
    std::iter::repeat_with(move || {
        seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (seed.cast_signed() >> 40) as f32 / (1 << 23) as f32
    })
}
