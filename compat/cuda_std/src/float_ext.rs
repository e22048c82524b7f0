//! Float methods that CUDA has and `std` does not.

use crate::float::sealed::Sealed;
use crate::intrinsics;

macro_rules! float_ext {
    ($($(#[$doc:meta])* $name:ident($($arg:ident),*) -> $result:ty
        = $single:ident $double:ident $operands:tt;)*) => {
        /// Special functions of `f32` and `f64`.
        pub trait FloatExt: Sized + Sealed {
            $($(#[$doc])*
            fn $name(self $(, $arg: i32)*) -> $result;)*

            /// A fraction of magnitude 0.5 up to 1, and the power of 2 that scales it back.
            fn frexp(self) -> (Self, i32);
            /// The value held between 0 and 1. NaN gives 0.
            fn saturate(self) -> Self;
            /// The sine and the cosine of π times the value.
            fn sincospi(self) -> (Self, Self);
        }

        float_ext!(@impl f32, libm::frexpf, $($name($($arg),*) -> $result = $single $operands;)*);
        float_ext!(@impl f64, libm::frexp, $($name($($arg),*) -> $result = $double $operands;)*);
    };
    (@impl $float:ty, $frexp:path, $($name:ident($($arg:ident),*) -> $result:ty
        = $function:ident ($this:ident: $($operand:ident),*);)*) => {
        impl FloatExt for $float {
            $(#[inline]
            fn $name(self $(, $arg: i32)*) -> $result {
                let $this = self;
                // SAFETY: it takes no pointer.
                unsafe { intrinsics::$function($($operand),*) }
            })*

            #[inline]
            fn frexp(self) -> (Self, i32) {
                $frexp(self)
            }

            #[inline]
            fn saturate(self) -> Self {
                if self > 0.0 { self.min(1.0) } else { 0.0 }
            }

            #[inline]
            fn sincospi(self) -> (Self, Self) {
                (self.sinpi(), self.cospi())
            }
        }
    };
}

float_ext! {
    /// The sine of π times the value.
    sinpi() -> Self = sinpif sinpi (x: x);
    /// The cosine of π times the value.
    cospi() -> Self = cospif cospi (x: x);
    /// `erf`.
    error_function() -> Self = erff erf (x: x);
    /// `erfc`, which is `1 - erf` without its loss of digits.
    complementary_error_function() -> Self = erfcf erfc (x: x);
    /// The inverse of `erfc`.
    inv_complementary_error_function() -> Self = erfcinvf erfcinv (x: x);
    /// `exp(x * x) * erfc(x)`.
    scaled_complementary_error_function() -> Self = erfcxf erfcx (x: x);
    /// The standard normal distribution function.
    norm_cdf() -> Self = normcdff normcdf (x: x);
    /// The inverse of [`Self::norm_cdf`].
    inv_norm_cdf() -> Self = normcdfinvf normcdfinv (x: x);
    /// The gamma function.
    gamma() -> Self = tgammaf tgamma (x: x);
    /// The logarithm of the gamma function's magnitude.
    log_gamma() -> Self = lgammaf lgamma (x: x);
    /// `ln(1 + x)`.
    log1p() -> Self = log1pf log1p (x: x);
    /// One over the cube root.
    rcbrt() -> Self = rcbrtf rcbrt (x: x);
    /// The power of 2 of the leading bit.
    unbiased_exp() -> i32 = ilogbf ilogb (x: x);
    /// The value times 2 to the power `exp`.
    ldexp(exp) -> Self = ldexpf ldexp (x: x, exp);
    /// The same as [`Self::ldexp`].
    scale_by_n(exp) -> Self = scalbnf scalbn (x: x, exp);
    /// The Bessel function of the first kind, of order 0.
    j0() -> Self = j0f j0 (x: x);
    /// The Bessel function of the first kind, of order 1.
    j1() -> Self = j1f j1 (x: x);
    /// The Bessel function of the first kind.
    jn(order) -> Self = jnf jn (x: order, x);
    /// The Bessel function of the second kind, of order 0.
    y0() -> Self = y0f y0 (x: x);
    /// The Bessel function of the second kind, of order 1.
    y1() -> Self = y1f y1 (x: x);
    /// The Bessel function of the second kind.
    yn(order) -> Self = ynf yn (x: order, x);
}
