//! What reduce and scan combine elements with.

use olivine_device::DeviceCopy;

/// An associative operation on `T`, with an identity. Its fields, if any, are passed to the kernel.
///
/// A scan combines elements in their order. A reduction does not, so it also needs the operation to
/// be commutative. Both methods are plain functions of their arguments: threads call them at
/// different times, so they must not use barriers or shuffles.
pub trait Operator<T>: DeviceCopy + Copy {
    /// The value that changes nothing when combined with another.
    fn identity(&self) -> T;

    /// Combines two values, of which `left` comes first.
    fn combine(&self, left: T, right: T) -> T;
}

/// Addition. Integers wrap.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, DeviceCopy)]
pub struct Sum;

/// The smaller value. NaN is passed over.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, DeviceCopy)]
pub struct Min;

/// The larger value. NaN is passed over.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, DeviceCopy)]
pub struct Max;

macro_rules! operator {
    ($operator:ident for $ty:ty: $identity:expr, $combine:expr) => {
        impl Operator<$ty> for $operator {
            #[inline(always)]
            fn identity(&self) -> $ty {
                $identity
            }

            #[inline(always)]
            fn combine(&self, left: $ty, right: $ty) -> $ty {
                $combine(left, right)
            }
        }
    };
}

macro_rules! integers {
    ($($ty:ident)*) => {$(
        operator!(Sum for $ty: 0, $ty::wrapping_add);
        operator!(Min for $ty: $ty::MAX, Ord::min);
        operator!(Max for $ty: $ty::MIN, Ord::max);
    )*};
}

macro_rules! floats {
    ($($ty:ident)*) => {$(
        // As in `Iterator::sum`: adding +0 would turn -0 into +0.
        operator!(Sum for $ty: -0.0, core::ops::Add::add);
        operator!(Min for $ty: $ty::INFINITY, $ty::min);
        operator!(Max for $ty: $ty::NEG_INFINITY, $ty::max);
    )*};
}

integers!(u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize);
floats!(f32 f64);
