//! Programs that would be unsound, and so must not compile. Each names the error that it expects.
//!
//! Not every bit pattern is a `bool`:
//! ```compile_fail,E0277
//! fn f(device: olivine::Device) { let _ = device.alloc::<bool>(1); }
//! ```
//! Zero is not a `NonZero`:
//! ```compile_fail,E0277
//! fn f(device: olivine::Device) { let _ = device.alloc_zeros::<std::num::NonZeroU8>(1); }
//! ```
//! Bytes cannot be read back as a type that has invalid values:
//! ```compile_fail,E0277
//! fn f(device: olivine::Device, b: olivine::DynBuffer) { let _ = device.sync_reclaim_r::<bool>(b); }
//! ```
//! A host address means nothing on the device:
//! ```compile_fail,E0277
//! fn f(device: olivine::Device) { let _ = device.htod_copy(&["text"]); }
//! ```
//! A shared view cannot be written:
//! ```compile_fail,E0277
//! fn f(device: olivine::Device, mut view: olivine::View<u8>) {
//!     let _ = device.htod_copy_into(&[0u8], &mut view);
//! }
//! ```
//! A borrowed range cannot be swapped into an owner:
//! ```compile_fail,E0277
//! fn f(a: &mut olivine::Slice<u8>, b: &mut olivine::Slice<u8>) { std::mem::swap(a, b) }
//! ```
//! A view for writing keeps its exact element type, as `&mut [T]` does:
//! ```compile_fail
//! fn f<'v, 'a>(view: olivine::ViewMut<'v, &'static u8>) -> olivine::ViewMut<'v, &'a u8> { view }
//! ```
//! The host's view ends before the GPU may write:
//! ```compile_fail,E0502
//! fn f(device: olivine::Device, mut host: olivine::HostBuffer<u8>) {
//!     let view = host.read().unwrap();
//!     let _ = device.memset_zeros(&mut host);
//!     let _ = view[0];
//! }
//! ```
//! A bare pointer is a mutable borrow:
//! ```compile_fail,E0502
//! fn f(mut buffer: olivine::Buffer<u8>) { drop((&buffer, buffer.as_kernel_ptr())) }
//! ```
//! Shared bytes cannot be both read-only and atomic:
//! ```compile_fail,E0080
//! let buffer = olivine::Device::emulator().unwrap().alloc::<u32>(1).unwrap();
//! let _ = buffer.cast::<std::sync::atomic::AtomicU32>();
//! ```
