//! Olivine's partitions and buffers in a `cust` program, with no copy.
//!
//! `cust`'s `Context::new` and Olivine's `Device::new` both open the GPU's primary context, so
//! modules and addresses of one are valid in the other.
//!
//! ```no_run
//! # fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # let ptx = "";
//! use cust::launch;
//!
//! let _context = cust::quick_init()?;
//! let module = cust::module::Module::from_ptx(ptx, &[])?;
//!
//! let device = olivine::Device::new(0)?;
//! let stream = device.partition(&[16])?[0].stream()?;
//! let mut data = stream.alloc_zeros::<f32>(256)?;
//! olivine_cust::lend(&stream, &mut data, |stream, data| unsafe {
//!     launch!(module.fill<<<1, 256, 0, stream>>>(olivine_cust::pointer(data)))
//! })??;
//! # Ok(()) }
//! ```

use std::mem::ManuallyDrop;

use cust::memory::{DeviceBuffer, DevicePointer, DeviceSlice};
use olivine::{Buffer, Device, Error, ErrorKind, Lendable, Result, Stream};

/// Lets `cust` queue work on one of Olivine's streams, and so on its partition.
///
/// `buffers` are `&buffer`, `&mut buffer` or a tuple of them, and `work` gets their addresses: see
/// [`pointer()`]. What it queues on the stream is ordered like a launch with the same borrows.
///
/// # Errors
/// The stream is an emulator's, which `cust` cannot use.
pub fn lend<L: Lendable, R>(
    stream: &Stream,
    buffers: L,
    work: impl FnOnce(&cust::stream::Stream, L::Pointers) -> R,
) -> Result<R> {
    require_gpu(stream.device())?;
    stream.lend(buffers, |raw, pointers| {
        // SAFETY: `cust` has no constructor for this. Its stream is one `CUstream`, which the
        // sizes and the assertion check, and it is never dropped, so the handle stays ours.
        let borrowed = unsafe {
            std::mem::transmute::<*mut std::ffi::c_void, ManuallyDrop<cust::stream::Stream>>(raw)
        };
        assert_eq!(borrowed.as_inner().cast(), raw);
        work(&borrowed, pointers)
    })
}

/// An address from [`lend`], as `cust` passes it to kernels.
pub fn pointer<T: cust::memory::DeviceCopy>(address: *const T) -> DevicePointer<T> {
    DevicePointer::from_raw(address.addr() as u64)
}

/// Makes a buffer of `cust`'s one of Olivine's. `cust` frees it after Olivine's last work on it.
///
/// # Safety
/// The buffer is in `device`'s context, its elements are valid, and `cust`'s work on it is over.
pub unsafe fn adopt<T>(device: &Device, buffer: DeviceBuffer<T>) -> Result<Buffer<T>>
where
    T: cust::memory::DeviceCopy + olivine::DeviceCopy,
{
    /// `cust` frees in the current context, and the last user may be any thread.
    struct Owner<T: cust::memory::DeviceCopy>(Device, Option<DeviceBuffer<T>>);
    impl<T: cust::memory::DeviceCopy> Drop for Owner<T> {
        fn drop(&mut self) {
            // It fails only after a fault, which has ended the memory too.
            let _ = self.0.with_current(|| drop(self.1.take()));
        }
    }

    require_gpu(device)?;
    let (address, len) = (buffer.as_device_ptr().as_raw(), buffer.len());
    // SAFETY: the owner keeps the memory, and nothing else can reach it any more.
    unsafe { Buffer::from_raw_parts(device, address, len, Owner(device.clone(), Some(buffer))) }
}

/// Lets Olivine use memory of `cust`'s while `work` runs, and waits for that use to end.
///
/// # Safety
/// As for [`adopt`]. Also, no graph that captures the memory outlives the call.
pub unsafe fn borrow<T, R>(
    device: &Device,
    slice: &mut DeviceSlice<T>,
    work: impl FnOnce(&mut olivine::Slice<T>) -> R,
) -> Result<R>
where
    T: cust::memory::DeviceCopy + olivine::DeviceCopy,
{
    require_gpu(device)?;
    // SAFETY: the memory is borrowed until the buffer is freed below, which waits for its work.
    let mut buffer =
        unsafe { Buffer::from_raw_parts(device, slice.as_device_ptr().as_raw(), slice.len(), ())? };
    let result = work(&mut buffer);
    device.free(buffer)?;
    Ok(result)
}

fn require_gpu(device: &Device) -> Result<()> {
    match device.is_emulated() {
        true => Err(Error::new(
            ErrorKind::Unsupported,
            "`cust` needs a real GPU, and this device is an emulator",
        )),
        false => Ok(()),
    }
}
