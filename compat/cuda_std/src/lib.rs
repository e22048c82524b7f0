//! The interface of Rust-CUDA's `cuda_std`, on `olivine-device` and stable Rust.
//!
//! ```
//! use cuda_std::prelude::*;
//!
//! #[kernel]
//! pub unsafe fn double(input: &[f32], output: *mut f32) {
//!     let index = thread::index_1d() as usize;
//!     if index < input.len() {
//!         unsafe { *output.add(index) = 2.0 * input[index] };
//!     }
//! }
//! ```
//!
//! On the host, what needs a GPU thread panics, and the rest works.

#![no_std]

extern crate alloc;

pub mod atomic;
mod entry;
pub mod float;
mod float_ext;
pub mod intrinsics;
pub mod mem;
pub mod misc;
pub mod ptr;
pub mod thread;
pub mod warp;

#[doc(no_inline)]
pub use core::{assert_eq, assert_ne};

pub use float::GpuFloat;
pub use float_ext::FloatExt;
pub use half::{bf16, f16};
pub use olivine_cuda_std_macros::{address_space, externally_visible, gpu_only, kernel};
pub use olivine_device::{print, println};
#[cfg(feature = "vek")]
pub use vek;
pub use {glam, half};

/// Dynamic shared memory. For the static kind, see [`address_space`].
pub mod shared {
    /// The start of the launch's dynamic shared memory. `T` is aligned to at most 16 bytes.
    #[inline(always)]
    pub fn dynamic_shared_mem<T>() -> *mut T {
        olivine_device::shared::dynamic::<u8>().cast()
    }
}

/// The C library's output, which [`print!`] is built on.
pub mod io {
    #[cfg(target_arch = "nvptx64")]
    unsafe extern "C" {
        /// CUDA's `vprintf`.
        pub fn vprintf(format: *const u8, arguments: *const core::ffi::c_void) -> i32;
    }
}

/// What most kernels need.
pub mod prelude {
    pub use alloc::borrow::ToOwned;
    pub use alloc::boxed::Box;
    pub use alloc::format;
    pub use alloc::rc::Rc;
    pub use alloc::string::{String, ToString};
    pub use alloc::vec::Vec;

    pub use crate::{assert_eq, assert_ne, f16, kernel, print, println, thread};
}

/// What `#[kernel]` expands to. Not covered by semver.
#[doc(hidden)]
pub mod __private {
    pub use olivine_device as device;

    pub use crate::entry::{ByValue, Carried, Kind, Passed};
}
