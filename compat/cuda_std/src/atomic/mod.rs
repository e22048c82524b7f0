//! Atomic floats, and atomic operations on plain pointers.
//!
//! For atomic integers, `core::sync::atomic` works too.

pub mod intrinsics;
pub mod mid;

use core::cell::UnsafeCell;
use core::sync::atomic::Ordering;

use pastey::paste;

macro_rules! atomic_floats {
    ($($name:ident: $float:ident $bits:literal, $scope:ident $safety:tt,
        $whom:literal;)*) => {$(paste! {
        #[doc = concat!("An `", stringify!($float), "` whose operations are atomic for ", $whom, ".")]
        #[repr(transparent)]
        pub struct $name(UnsafeCell<$float>);

        // SAFETY: every access is atomic. Where the scope is a block, every access is `unsafe`.
        unsafe impl Sync for $name {}

        impl $name {
            /// A new atomic.
            pub const fn new(value: $float) -> Self {
                Self(UnsafeCell::new(value))
            }

            /// The value.
            pub fn into_inner(self) -> $float {
                self.0.into_inner()
            }

            atomic_floats!(@methods $safety,
                /// Reads the value.
                load(self, order: Ordering) -> $float {
                    $float::from_bits(mid::[<atomic_load_ $bits _ $scope>](self.0.get().cast(), order))
                }
                /// Writes the value.
                store(self, val: $float, order: Ordering) -> () {
                    mid::[<atomic_store_ $bits _ $scope>](self.0.get().cast(), order, val.to_bits())
                }
            );
            atomic_floats!(@updates $safety $float $scope: add sub and or xor);
        }
    })*};
    (@updates $safety:tt $float:ident $scope:ident: $($op:ident)*) => {paste! {
        atomic_floats!(@methods $safety, $(
            #[doc = concat!("Applies `", stringify!($op),
                "`, and returns the value before. Logic acts on the bits.")]
            [<fetch_ $op>](self, val: $float, order: Ordering) -> $float {
                mid::[<atomic_fetch_ $op _ $float _ $scope>](self.0.get(), order, val)
            }
        )*);
    }};
    (@methods safe, $(#[$doc:meta] $name:ident($self:ident, $($arg:ident: $ty:ty),*)
        -> $result:ty { $body:expr })*) => {$(
        #[$doc]
        #[inline(always)]
        pub fn $name(&$self, $($arg: $ty),*) -> $result {
            // SAFETY: the pointer is this value's, and all its accesses are atomic.
            unsafe { $body }
        }
    )*};
    (@methods unsafe, $(#[$doc:meta] $name:ident($self:ident, $($arg:ident: $ty:ty),*)
        -> $result:ty { $body:expr })*) => {$(
        #[$doc]
        ///
        /// # Safety
        /// Only threads of one block use the value meanwhile.
        #[inline(always)]
        pub unsafe fn $name(&$self, $($arg: $ty),*) -> $result {
            // SAFETY: the pointer is this value's, and the caller keeps other blocks away.
            unsafe { $body }
        }
    )*};
}

atomic_floats! {
    AtomicF32: f32 32, device safe, "every thread of the GPU";
    AtomicF64: f64 64, device safe, "every thread of the GPU";
    BlockAtomicF32: f32 32, block unsafe, "the threads of one block";
    BlockAtomicF64: f64 64, block unsafe, "the threads of one block";
    SystemAtomicF32: f32 32, system safe, "the host and every GPU";
    SystemAtomicF64: f64 64, system safe, "the host and every GPU";
}
