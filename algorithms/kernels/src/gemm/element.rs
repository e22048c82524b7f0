//! The number types of a GEMM, and the last step that its results go through.

use olivine_device::half::{Half as _, bf16, f16};
use olivine_device::{AnyBits, DeviceCopy, fast};

mod sealed {
    pub trait Sealed {}
}

/// What a matrix can hold: `f32`, `bf16` or `f16`. Sums are always kept in `f32`.
pub trait Element: AnyBits + Copy + sealed::Sealed {
    /// The 16-bit type itself. For `f32`, which never reaches the tensor cores, any.
    #[doc(hidden)]
    type Half: olivine_device::hardware::mma::Half;

    /// The first target whose tensor cores take it.
    #[doc(hidden)]
    const TENSOR_CORES_FROM: Option<u32>;

    /// The same number.
    fn to_f32(self) -> f32;

    /// The nearest number, with ties to even.
    fn from_f32(value: f32) -> Self;
}

impl sealed::Sealed for f32 {}
impl Element for f32 {
    type Half = f16;
    const TENSOR_CORES_FROM: Option<u32> = None;

    #[inline(always)]
    fn to_f32(self) -> f32 {
        self
    }

    #[inline(always)]
    fn from_f32(value: f32) -> Self {
        value
    }
}

macro_rules! halves {
    ($($ty:ident from $sm:literal),*) => {$(
        impl sealed::Sealed for $ty {}
        impl Element for $ty {
            type Half = Self;
            const TENSOR_CORES_FROM: Option<u32> = Some($sm);

            #[inline(always)]
            fn to_f32(self) -> f32 {
                self.widen()
            }

            #[inline(always)]
            fn from_f32(value: f32) -> Self {
                Self::narrow(value)
            }
        }
    )*};
}

halves!(bf16 from 80, f16 from 75);

/// The last step of a GEMM, applied to each element before it is rounded and stored. Its fields, if
/// any, are passed to the kernel.
///
/// Threads call it at different times, so it must not use barriers or shuffles.
pub trait Epilogue: DeviceCopy + Copy {
    /// What to store at (`row`, `column`), where `value` is `alpha × A × B + beta × C + bias`.
    fn apply(&self, value: f32, row: u32, column: u32) -> f32;

    /// Whether [`apply`](Self::apply) returns every value as it is, so that it may be skipped.
    fn is_identity(&self) -> bool {
        false
    }
}

/// The built-in epilogues.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, DeviceCopy)]
#[non_exhaustive]
#[repr(u32)]
pub enum Activation {
    /// `x`.
    #[default]
    Identity,
    /// `max(x, 0)`. NaN stays NaN.
    Relu,
    /// `x / 2 × (1 + tanh(√(2/π) × (x + 0.044715 x³)))`.
    Gelu,
    /// `x / (1 + e⁻ˣ)`.
    Silu,
}

impl Epilogue for Activation {
    #[inline(always)]
    fn apply(&self, x: f32, _: u32, _: u32) -> f32 {
        if matches!(self, Self::Identity | Self::Relu) {
            return if *self == Self::Relu && x < 0.0 {
                0.0
            } else {
                x
            };
        }
        // (1 + tanh(y)) / 2 is the logistic function of 2y, so both curves share their code.
        let steepness = if *self == Self::Gelu {
            1.595_769_2 + 0.071_354_814 * x * x
        } else {
            1.0
        };
        x * fast::recip(1.0 + fast::exp(-steepness * x))
    }

    fn is_identity(&self) -> bool {
        *self == Self::Identity
    }
}
