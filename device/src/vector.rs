//! Short vectors that move in one instruction, and the 8-bit dot product.
//!
//! Each type is aligned to its size, so a load or store of one is a single wide access. Arithmetic
//! is per lane.

use core::ops::{Add, AddAssign, Deref, DerefMut, Mul, MulAssign, Sub, SubAssign};

use crate::{AnyBits, DeviceCopy, Zeroable};

macro_rules! operators {
    ($name:ident $lane:ident: $($trait:ident $method:ident $assign:ident $assign_method:ident),*) => {$(
        impl $trait for $name {
            type Output = Self;
            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                Self(core::array::from_fn(|i| self.0[i].$method(other.0[i])))
            }
        }
        impl $trait<$lane> for $name {
            type Output = Self;
            #[inline(always)]
            fn $method(self, other: $lane) -> Self {
                self.$method(Self::splat(other))
            }
        }
        impl $trait<$name> for $lane {
            type Output = $name;
            #[inline(always)]
            fn $method(self, other: $name) -> $name {
                $name::splat(self).$method(other)
            }
        }
        impl $assign for $name {
            #[inline(always)]
            fn $assign_method(&mut self, other: Self) {
                *self = (*self).$method(other);
            }
        }
    )*};
}

macro_rules! vectors {
    ($($name:ident = [$lane:ident; $lanes:literal], align $align:literal;)*) => {$(
        #[doc = concat!($lanes, " `", stringify!($lane), "`s, aligned to ", $align, " bytes.")]
        #[derive(Clone, Copy, Debug, Default, PartialEq, DeviceCopy, Zeroable, AnyBits)]
        #[repr(C, align($align))]
        pub struct $name(pub [$lane; $lanes]);

        impl $name {
            /// A vector with `value` in every lane.
            #[inline(always)]
            pub const fn splat(value: $lane) -> Self {
                Self([value; $lanes])
            }

            /// Splits `values` into an unaligned head, as many whole vectors as fit, and a tail.
            #[inline(always)]
            pub fn split(values: &[$lane]) -> (&[$lane], &[Self], &[$lane]) {
                // SAFETY: a vector is its lanes and nothing else.
                unsafe { values.align_to() }
            }
        }

        impl From<[$lane; $lanes]> for $name {
            #[inline(always)]
            fn from(lanes: [$lane; $lanes]) -> Self {
                Self(lanes)
            }
        }

        impl From<$name> for [$lane; $lanes] {
            #[inline(always)]
            fn from(vector: $name) -> Self {
                vector.0
            }
        }

        impl Deref for $name {
            type Target = [$lane; $lanes];
            #[inline(always)]
            fn deref(&self) -> &Self::Target {
                &self.0
            }
        }

        impl DerefMut for $name {
            #[inline(always)]
            fn deref_mut(&mut self) -> &mut Self::Target {
                &mut self.0
            }
        }

        operators!($name $lane:
            Add add AddAssign add_assign, Sub sub SubAssign sub_assign, Mul mul MulAssign mul_assign);
    )*};
}

vectors! {
    F32x2 = [f32; 2], align 8;
    F32x4 = [f32; 4], align 16;
    F64x2 = [f64; 2], align 16;
    I8x4 = [i8; 4], align 4;
    I32x2 = [i32; 2], align 8;
    I32x4 = [i32; 4], align 16;
    U8x4 = [u8; 4], align 4;
    U32x2 = [u32; 2], align 8;
    U32x4 = [u32; 4], align 16;
    U64x2 = [u64; 2], align 16;
}

intrinsic! {
    fn dp4a_signed(a: u32, b: u32, sum: i32) -> i32 = "llvm.nvvm.idp4a.s.s";
    fn dp4a_unsigned(a: u32, b: u32, sum: u32) -> u32 = "llvm.nvvm.idp4a.u.u";
}

impl I8x4 {
    /// `sum` plus the dot product of the two vectors, wrapping, in one instruction.
    #[inline(always)]
    pub fn dp4a(self, other: Self, sum: i32) -> i32 {
        if cfg!(target_arch = "nvptx64") {
            let bits = |vector: Self| u32::from_le_bytes(vector.0.map(i8::cast_unsigned));
            dp4a_signed(bits(self), bits(other), sum)
        } else {
            (0..4).fold(sum, |sum, i| {
                sum.wrapping_add(i32::from(self[i]) * i32::from(other[i]))
            })
        }
    }
}

impl U8x4 {
    /// `sum` plus the dot product of the two vectors, wrapping, in one instruction.
    #[inline(always)]
    pub fn dp4a(self, other: Self, sum: u32) -> u32 {
        if cfg!(target_arch = "nvptx64") {
            dp4a_unsigned(u32::from_le_bytes(self.0), u32::from_le_bytes(other.0), sum)
        } else {
            (0..4).fold(sum, |sum, i| {
                sum.wrapping_add(u32::from(self[i]) * u32::from(other[i]))
            })
        }
    }
}
