//! The functions of NVIDIA's libdevice, by their names there without `__nv_`.
//!
//! They are computed by Olivine's float methods and `libm`, so a last digit may differ from
//! libdevice's. Those that name a rounding mode are one PTX instruction, and panic on the host.
//! As in libdevice, unsigned operands and results have signed types.
//!
//! # Safety
//! A pointer must be valid for a write. The other functions are `unsafe` only by tradition.

// The module's docs cover these functions, whose meanings are those of C and CUDA.
#![allow(missing_docs, clippy::missing_safety_doc)]

macro_rules! intrinsics {
    ($($name:ident($($arg:ident: $ty:ty),*) -> $result:ty = $body:expr;)*) => {$(
        #[inline]
        pub unsafe fn $name($($arg: $ty),*) -> $result {
            #[allow(unused_unsafe)]
            // SAFETY: the caller's pointers are valid, and nothing else here touches memory.
            unsafe { $body }
        }
    )*};
}

mod bits;
mod math;
mod rounded;
mod special;

// Some 330 names, each spelled once in its file.
pub use self::{bits::*, math::*, rounded::*};
