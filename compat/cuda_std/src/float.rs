//! The float methods of `std`, which `core` lacks.

use olivine_device::Float;

pub(crate) mod sealed {
    pub trait Sealed {}
    impl Sealed for f32 {}
    impl Sealed for f64 {}
}

macro_rules! gpu_float {
    ($($from:ident { $($name:ident($($arg:ident: $ty:ty),*) -> $result:ty;)* })*) => {
        /// The methods of the same names in `std`.
        pub trait GpuFloat: Copy + PartialOrd + sealed::Sealed {$($(
            #[doc = concat!("As `std`'s `", stringify!($name), "`.")]
            #[must_use]
            fn $name(self $(, $arg: $ty)*) -> $result;
        )*)*}

        impl GpuFloat for f32 {$($(gpu_float!(@method $from $name($($arg: $ty),*) -> $result);)*)*}
        impl GpuFloat for f64 {$($(gpu_float!(@method $from $name($($arg: $ty),*) -> $result);)*)*}
    };
    (@method $from:ident $name:ident($($arg:ident: $ty:ty),*) -> $result:ty) => {
        #[inline(always)]
        fn $name(self $(, $arg: $ty)*) -> $result {
            $from::$name(self $(, $arg)*)
        }
    };
}

gpu_float! {
    Self {
        abs() -> Self; signum() -> Self; copysign(sign: Self) -> Self;
    }
    Float {
        floor() -> Self; ceil() -> Self; round() -> Self; trunc() -> Self; fract() -> Self;
        mul_add(a: Self, b: Self) -> Self;
        div_euclid(rhs: Self) -> Self; rem_euclid(rhs: Self) -> Self;
        powi(n: i32) -> Self; powf(n: Self) -> Self;
        sqrt() -> Self; cbrt() -> Self; hypot(other: Self) -> Self;
        exp() -> Self; exp2() -> Self; exp_m1() -> Self;
        ln() -> Self; ln_1p() -> Self; log(base: Self) -> Self; log2() -> Self; log10() -> Self;
        sin() -> Self; cos() -> Self; tan() -> Self; sin_cos() -> (Self, Self);
        asin() -> Self; acos() -> Self; atan() -> Self; atan2(other: Self) -> Self;
        sinh() -> Self; cosh() -> Self; tanh() -> Self;
        asinh() -> Self; acosh() -> Self; atanh() -> Self;
    }
}
