//! The hardware's approximations, in one to three instructions: CUDA's `__expf` and its relatives.
//!
//! They treat subnormal arguments and results as zero. On the host they are computed accurately.

use core::f32::consts::{LN_2, LOG2_E};

use super::native;

/// 2 to the power `x`.
#[inline(always)]
pub fn exp2(x: f32) -> f32 {
    native::exp2_flushing(x)
}

/// e to the power `x`. The error grows with `|x|`.
#[inline(always)]
pub fn exp(x: f32) -> f32 {
    exp2(x * LOG2_E)
}

/// The logarithm to base 2. Near 1, only the absolute error is small.
#[inline(always)]
pub fn log2(x: f32) -> f32 {
    native::log2_flushing(x)
}

/// The natural logarithm. Near 1, only the absolute error is small.
#[inline(always)]
pub fn ln(x: f32) -> f32 {
    log2(x) * LN_2
}

/// A positive `x` to the power `n`.
#[inline(always)]
pub fn powf(x: f32, n: f32) -> f32 {
    exp2(n * log2(x))
}

/// The sine. Only the absolute error is small, and it grows outside -π to π.
#[inline(always)]
pub fn sin(x: f32) -> f32 {
    native::sin_flushing(x)
}

/// The cosine. Only the absolute error is small, and it grows outside -π to π.
#[inline(always)]
pub fn cos(x: f32) -> f32 {
    native::cos_flushing(x)
}

/// The hyperbolic tangent. PTX promises only 11 bits.
#[inline(always)]
pub fn tanh(x: f32) -> f32 {
    native::tanh_coarse(x)
}

/// The square root.
#[inline(always)]
pub fn sqrt(x: f32) -> f32 {
    native::sqrt_flushing(x)
}

/// One over the square root.
#[inline(always)]
pub fn rsqrt(x: f32) -> f32 {
    native::rsqrt_flushing(x)
}

/// One over `x`.
#[inline(always)]
pub fn recip(x: f32) -> f32 {
    native::recip_flushing(x)
}

/// `x / y`. It is 0 where `|y|` exceeds 2¹²⁶.
#[inline(always)]
pub fn div(x: f32, y: f32) -> f32 {
    x * recip(y)
}
