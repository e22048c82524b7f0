//! The C math library, in both precisions, and the fast `f32` approximations.

// A cast between `F` and `f64` does nothing in one of the two precisions.
#![allow(clippy::unnecessary_cast)]

use core::f32::consts::{LOG2_10, LOG10_2};

use olivine_device::{Float, fast};
use pastey::paste;

use super::special;

/// Defines `name` for `f64` and `namef` for `f32`. In a body, `F` is the float and `Libm` its library.
macro_rules! in_both_precisions {
    ($($name:ident($($arg:ident: $ty:ty),*) -> $result:ty = $body:expr;)*) => {paste! {
        mod double {
            use super::{Float, special};
            type F = f64;
            type Libm = libm::Libm<F>;
            intrinsics!($($name($($arg: $ty),*) -> $result = $body;)*);
        }

        mod single {
            use super::{Float, special};
            type F = f32;
            type Libm = libm::Libm<F>;
            intrinsics!($([<$name f>]($($arg: $ty),*) -> $result = $body;)*);
        }

        pub use double::{$($name),*};
        pub use single::{$([<$name f>]),*};
    }};
}

in_both_precisions! {
    sin(x: F) -> F = Float::sin(x);
    cos(x: F) -> F = Float::cos(x);
    tan(x: F) -> F = Float::tan(x);
    sincos(x: F, sine: *mut F, cosine: *mut F) -> () = (*sine, *cosine) = Float::sin_cos(x);
    sinpi(x: F) -> F = special::sin_cos_pi(x as f64).0 as F;
    cospi(x: F) -> F = special::sin_cos_pi(x as f64).1 as F;
    sincospi(x: F, sine: *mut F, cosine: *mut F) -> () = {
        let both = special::sin_cos_pi(x as f64);
        (*sine, *cosine) = (both.0 as F, both.1 as F);
    };
    asin(x: F) -> F = Float::asin(x);
    acos(x: F) -> F = Float::acos(x);
    atan(x: F) -> F = Float::atan(x);
    atan2(y: F, x: F) -> F = Float::atan2(y, x);
    sinh(x: F) -> F = Float::sinh(x);
    cosh(x: F) -> F = Float::cosh(x);
    tanh(x: F) -> F = Float::tanh(x);
    asinh(x: F) -> F = Float::asinh(x);
    acosh(x: F) -> F = Float::acosh(x);
    atanh(x: F) -> F = Float::atanh(x);

    exp(x: F) -> F = Float::exp(x);
    exp2(x: F) -> F = Float::exp2(x);
    exp10(x: F) -> F = Libm::exp10(x);
    expm1(x: F) -> F = Float::exp_m1(x);
    log(x: F) -> F = Float::ln(x);
    log2(x: F) -> F = Float::log2(x);
    log10(x: F) -> F = Float::log10(x);
    log1p(x: F) -> F = Float::ln_1p(x);
    pow(x: F, y: F) -> F = Float::powf(x, y);
    powi(x: F, n: i32) -> F = Float::powi(x, n);
    sqrt(x: F) -> F = Float::sqrt(x);
    rsqrt(x: F) -> F = Float::rsqrt(x);
    cbrt(x: F) -> F = Float::cbrt(x);
    rcbrt(x: F) -> F = 1.0 / Float::cbrt(x);
    hypot(x: F, y: F) -> F = Float::hypot(x, y);

    erf(x: F) -> F = Float::erf(x);
    erfc(x: F) -> F = Float::erfc(x);
    erfcx(x: F) -> F = special::erfcx(x as f64) as F;
    erfinv(x: F) -> F = special::erfinv(x as f64) as F;
    erfcinv(x: F) -> F = special::erfcinv(x as f64) as F;
    normcdf(x: F) -> F = special::normcdf(x as f64) as F;
    normcdfinv(x: F) -> F = special::normcdfinv(x as f64) as F;
    tgamma(x: F) -> F = Libm::tgamma(x);
    lgamma(x: F) -> F = Libm::lgamma(x);
    j0(x: F) -> F = Libm::j0(x);
    j1(x: F) -> F = Libm::j1(x);
    jn(n: i32, x: F) -> F = if n < 0 { F::NAN } else { Libm::jn(n, x) };
    y0(x: F) -> F = Libm::y0(x);
    y1(x: F) -> F = Libm::y1(x);
    yn(n: i32, x: F) -> F = if n < 0 { F::NAN } else { Libm::yn(n, x) };

    floor(x: F) -> F = Float::floor(x);
    ceil(x: F) -> F = Float::ceil(x);
    trunc(x: F) -> F = Float::trunc(x);
    round(x: F) -> F = Float::round(x);
    rint(x: F) -> F = Float::round_ties_even(x);
    nearbyint(x: F) -> F = Float::round_ties_even(x);
    llround(x: F) -> i64 = Float::round(x) as i64;
    llrint(x: F) -> i64 = Float::round_ties_even(x) as i64;
    modf(x: F, whole: *mut F) -> F = {
        let fraction;
        (fraction, *whole) = Libm::modf(x);
        fraction
    };
    fmod(x: F, y: F) -> F = x % y;
    remainder(x: F, y: F) -> F = Libm::remainder(x, y);
    remquo(x: F, y: F, quotient: *mut i32) -> F = {
        let remainder;
        (remainder, *quotient) = Libm::remquo(x, y);
        remainder
    };

    fma(x: F, y: F, z: F) -> F = Float::mul_add(x, y, z);
    fabs(x: F) -> F = x.abs();
    copysign(x: F, y: F) -> F = x.copysign(y);
    fmin(x: F, y: F) -> F = x.min(y);
    fmax(x: F, y: F) -> F = x.max(y);
    fdim(x: F, y: F) -> F = Libm::fdim(x, y);
    nextafter(x: F, y: F) -> F = Libm::nextafter(x, y);
    nan(_tag: *mut i8) -> F = F::NAN;
    ldexp(x: F, n: i32) -> F = Libm::scalbn(x, n);
    scalbn(x: F, n: i32) -> F = Libm::scalbn(x, n);
    ilogb(x: F) -> i32 = Libm::ilogb(x);
    logb(x: F) -> F = match x {
        0.0 => F::NEG_INFINITY,
        _ if x.is_finite() => Libm::ilogb(x) as F,
        _ => x.abs(),
    };
    frexp(x: F, exponent: *mut i32) -> F = {
        let fraction;
        (fraction, *exponent) = Libm::frexp(x);
        fraction
    };
}

intrinsics! {
    fast_sinf(x: f32) -> f32 = fast::sin(x);
    fast_cosf(x: f32) -> f32 = fast::cos(x);
    fast_tanf(x: f32) -> f32 = fast::div(fast::sin(x), fast::cos(x));
    fast_sincosf(x: f32, sine: *mut f32, cosine: *mut f32) -> () = (*sine, *cosine)
        = (fast::sin(x), fast::cos(x));
    fast_expf(x: f32) -> f32 = fast::exp(x);
    fast_exp10f(x: f32) -> f32 = fast::exp2(x * LOG2_10);
    fast_logf(x: f32) -> f32 = fast::ln(x);
    fast_log2f(x: f32) -> f32 = fast::log2(x);
    fast_log10f(x: f32) -> f32 = fast::log2(x) * LOG10_2;
    fast_powf(x: f32, y: f32) -> f32 = fast::powf(x, y);
    fast_fdividef(x: f32, y: f32) -> f32 = fast::div(x, y);
    saturatef(x: f32) -> f32 = crate::FloatExt::saturate(x);
    frsqrt_rn(x: f32) -> f32 = Float::rsqrt(f64::from(x)) as f32;
}
