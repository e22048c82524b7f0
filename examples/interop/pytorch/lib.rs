//! Rust kernels behind a C interface, which `kernels.py` calls on PyTorch's tensors.
//!
//! PyTorch's streams order the work and keep the memory, so the launches take bare addresses and
//! never wait. Each function returns 0, or 1 for a kernel's panic, or 2 for another error.

use std::cell::RefCell;
use std::collections::HashMap;
use std::ffi::{CString, c_char, c_int, c_void};
use std::sync::{Mutex, MutexGuard, PoisonError};

use olivine::{Device, ErrorKind, Function, KernelArgs, LaunchConfig, Result, Stream};

const PTX: &str = include_str!(concat!(env!("OUT_DIR"), "/interop_kernels.ptx"));

thread_local! {
    static LAST_ERROR: RefCell<CString> = RefCell::default();
}

/// The kernels on one GPU. It lasts as long as the process, as PyTorch's own streams do.
pub struct Kernels {
    device: Device,
    saxpy: Function,
    gather: Function,
    sm_ids: Function,
    /// By raw handle. Each remembers its kernels' panics until it is synchronised.
    streams: Mutex<HashMap<usize, Stream>>,
}

/// A contiguous tensor.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Tensor {
    address: u64,
    len: usize,
}

impl Tensor {
    /// PyTorch gives an empty tensor a null address, which no Rust slice may have.
    fn address(self) -> u64 {
        if self.len == 0 { 16 } else { self.address }
    }
}

impl Kernels {
    fn streams(&self) -> MutexGuard<'_, HashMap<usize, Stream>> {
        self.streams.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// # Safety
    /// `raw` is a stream of this GPU that is never destroyed, and is not being captured.
    unsafe fn stream(&self, raw: *mut c_void) -> Stream {
        // SAFETY: the caller's promise.
        let borrow = || unsafe { Stream::from_raw(&self.device, raw) };
        let mut streams = self.streams();
        streams.entry(raw.addr()).or_insert_with(borrow).clone()
    }

    /// # Safety
    /// As for [`Self::stream`] and [`Stream::launch`].
    unsafe fn launch(
        &self,
        stream: *mut c_void,
        kernel: &Function,
        config: LaunchConfig,
        args: impl KernelArgs,
    ) -> c_int {
        // SAFETY: the caller's promise.
        status(|| unsafe { self.stream(stream).launch(kernel, config, args) })
    }
}

fn status(work: impl FnOnce() -> Result<()>) -> c_int {
    let Err(error) = work() else { return 0 };
    LAST_ERROR.set(CString::new(error.to_string().replace('\0', " ")).unwrap_or_default());
    if error.kind() == ErrorKind::Panic {
        1
    } else {
        2
    }
}

/// The message of this thread's last error, until its next.
#[unsafe(no_mangle)]
pub extern "C" fn kernels_last_error() -> *const c_char {
    LAST_ERROR.with_borrow(|message| message.as_ptr())
}

/// Loads the kernels into the GPU's primary context, which PyTorch uses too.
#[unsafe(no_mangle)]
pub extern "C" fn kernels_open(ordinal: u32, out: &mut Option<&'static Kernels>) -> c_int {
    status(|| {
        let device = Device::new(ordinal)?;
        let module = device.load_ptx_text(PTX)?;
        *out = Some(Box::leak(Box::new(Kernels {
            saxpy: module.get_func("saxpy")?,
            gather: module.get_func("gather")?,
            sm_ids: module.get_func("sm_ids")?,
            streams: Mutex::default(),
            device,
        })));
        Ok(())
    })
}

/// Makes a partition of at least `sms` SMs, and lends out a stream of it for good.
#[unsafe(no_mangle)]
pub extern "C" fn kernels_partition(kernels: &Kernels, sms: u32, out: &mut *mut c_void) -> c_int {
    status(|| {
        let stream = kernels.device.partition(&[sms])?[0].stream()?;
        *out = stream.as_raw();
        kernels.streams().insert(out.addr(), stream);
        Ok(())
    })
}

/// Waits for the stream, and reports the first panic of our kernels there.
///
/// # Safety
/// `stream` is a stream of this GPU that is never destroyed, and is not being captured.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kernels_synchronize(kernels: &Kernels, stream: *mut c_void) -> c_int {
    // SAFETY: the caller's promise.
    status(|| unsafe { kernels.stream(stream) }.synchronize())
}

/// Queues `y += a * x`, for `f32`.
///
/// # Safety
/// As for [`kernels_synchronize`]. The tensors are ready in the stream's order, and do not overlap.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kernels_saxpy(
    kernels: &Kernels,
    stream: *mut c_void,
    a: f32,
    x: Tensor,
    y: Tensor,
) -> c_int {
    let args = (a, x.address(), x.len, y.address(), y.len);
    // SAFETY: the kernel is a safe one, and the caller vouches for its slices.
    unsafe { kernels.launch(stream, &kernels.saxpy, LaunchConfig::for_len(y.len), args) }
}

/// Queues `out = table[indices]`, for `f32` and indices of `i64`.
///
/// # Safety
/// As for [`kernels_saxpy`].
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kernels_gather(
    kernels: &Kernels,
    stream: *mut c_void,
    table: Tensor,
    indices: Tensor,
    out: Tensor,
) -> c_int {
    let [from, by, to] = [table, indices, out].map(Tensor::address);
    let args = (from, table.len, by, indices.len, to, out.len);
    // SAFETY: as above.
    unsafe {
        kernels.launch(
            stream,
            &kernels.gather,
            LaunchConfig::for_len(out.len),
            args,
        )
    }
}

/// Queues a block for each `u32` of `ids`, which writes its SM there.
///
/// # Safety
/// As for [`kernels_saxpy`].
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kernels_sm_ids(
    kernels: &Kernels,
    stream: *mut c_void,
    ids: Tensor,
) -> c_int {
    let config = LaunchConfig::for_len(ids.len.saturating_mul(256));
    // SAFETY: as above.
    unsafe { kernels.launch(stream, &kernels.sm_ids, config, (ids.address(), ids.len)) }
}
