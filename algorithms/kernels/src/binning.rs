//! How a histogram sorts elements into bins.

use olivine_device::DeviceCopy;

/// Gives each `T` its bin. Its fields, if any, are passed to the kernel.
///
/// Threads call it at different times, so it must not use barriers or shuffles.
pub trait Binning<T>: DeviceCopy + Copy {
    /// The bin of `value`, among `bins`. If the answer is `bins` or more, the value is not counted.
    fn bin(&self, value: T, bins: u32) -> u32;
}

/// Each integer is its own bin.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, DeviceCopy)]
pub struct ByValue;

macro_rules! by_value {
    ($($ty:ident)*) => {$(
        impl Binning<$ty> for ByValue {
            #[inline(always)]
            fn bin(&self, value: $ty, _: u32) -> u32 {
                u32::try_from(i128::from(value)).unwrap_or(u32::MAX)
            }
        }
    )*};
}

by_value!(u8 u16 u32 u64 i8 i16 i32 i64);

/// Bins of equal width that cover `start..end`. Values outside, and NaN, are not counted.
///
/// The bin is `(value - start) * (bins / (end - start))`, computed in `T` and rounded down, so a
/// value within rounding of an edge between two bins may fall in either.
#[derive(Clone, Copy, Debug, PartialEq, DeviceCopy)]
#[repr(C)]
pub struct Even<T> {
    /// The lowest value of the first bin.
    pub start: T,
    /// The first value past the last bin.
    pub end: T,
}

macro_rules! even {
    ($($ty:ident)*) => {$(
        impl Binning<$ty> for Even<$ty> {
            #[inline(always)]
            fn bin(&self, value: $ty, bins: u32) -> u32 {
                // Halving is exact, and keeps the width of the widest range finite.
                let scale = bins as $ty / (self.end * 0.5 - self.start * 0.5);
                let bin = (((value * 0.5 - self.start * 0.5) * scale) as u32).min(bins.wrapping_sub(1));
                if (self.start..self.end).contains(&value) { bin } else { u32::MAX }
            }
        }
    )*};
}

even!(f32 f64);
