//! Allocating and copying with no stream in hand: each call uses the default stream.

use super::Device;
use crate::memory::{
    AnyBuffer, Buffer, DType, Destination, DynBuffer, Element, Slice, Source, TOKEN,
};
use crate::{AnyBits, DeviceCopy, Result, Rows, Zeroable};

/// How much memory a GPU has, in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct MemoryInfo {
    /// What no process holds.
    pub free: usize,
    /// What this device's pool holds for its next allocations. See [`Device::trim_memory`].
    pub cached: usize,
    /// All of it.
    pub total: usize,
    /// The host's memory that the device keeps pinned for its next [`Device::alloc_pinned`].
    pub cached_pinned: usize,
}

impl Device {
    /// Allocates `len` elements whose values are unspecified.
    pub fn alloc<T: AnyBits>(&self, len: usize) -> Result<Buffer<T>> {
        self.default_stream().alloc(len)
    }

    /// Allocates `len` elements that are zero for whichever stream uses them first.
    pub fn alloc_zeros<T: Zeroable>(&self, len: usize) -> Result<Buffer<T>> {
        self.default_stream().alloc_zeros(len)
    }

    /// Like [`Device::alloc`], for a type that is chosen at run time.
    pub fn alloc_r(&self, dtype: DType, len: usize) -> Result<DynBuffer> {
        self.default_stream().alloc_r(dtype, len)
    }

    /// Like [`Device::alloc_zeros`], for a type that is chosen at run time.
    pub fn alloc_zeros_r(&self, dtype: DType, len: usize) -> Result<DynBuffer> {
        self.default_stream().alloc_zeros_r(dtype, len)
    }

    /// Copies `host` into a new buffer, and waits for the copy.
    pub fn htod_copy<T: DeviceCopy>(&self, host: &[T]) -> Result<Buffer<T>> {
        self.default_stream().htod_copy(host)
    }

    /// Copies `host` over a buffer of the same length, and waits for the copy.
    pub fn htod_copy_into<T: DeviceCopy>(
        &self,
        host: &[T],
        buffer: &mut (impl Destination<T> + ?Sized),
    ) -> Result<()> {
        self.default_stream().htod_copy_into(host, buffer)
    }

    /// Like [`Device::htod_copy`], from the little-endian bytes of elements of type `dtype`.
    pub fn htod_bytes(&self, dtype: DType, bytes: &[u8]) -> Result<DynBuffer> {
        self.default_stream().htod_bytes(dtype, bytes)
    }

    /// Waits for whatever writes the buffer, on any stream, and copies it to the host.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::Panic`](crate::ErrorKind::Panic) if the data depends on a launch that panicked.
    pub fn dtoh_copy<T: DeviceCopy>(&self, buffer: &(impl Source<T> + ?Sized)) -> Result<Vec<T>> {
        self.default_stream().dtoh_copy(buffer)
    }

    /// Like [`Device::dtoh_copy`], into a slice of the same length.
    pub fn dtoh_copy_into<T: DeviceCopy>(
        &self,
        buffer: &(impl Source<T> + ?Sized),
        host: &mut [T],
    ) -> Result<()> {
        self.default_stream().dtoh_copy_into(buffer, host)
    }

    /// Like [`Device::dtoh_copy`], giving the elements' little-endian bytes.
    pub fn dtoh_bytes(&self, buffer: &DynBuffer) -> Result<Vec<u8>> {
        self.default_stream().dtoh_bytes(buffer)
    }

    /// Queues a copy of `from`, which may be of any kind, into a new buffer on this device.
    pub fn dtod_copy<T: DeviceCopy>(&self, from: &Slice<T>) -> Result<Buffer<T>> {
        self.default_stream().dtod_copy(from)
    }

    /// Queues a copy of a rectangle between two row-major matrices.
    pub fn copy_2d<T: DeviceCopy>(
        &self,
        from: &Slice<T>,
        to: &mut Slice<T>,
        rows: Rows,
    ) -> Result<()> {
        self.default_stream().copy_2d(from, to, rows)
    }

    /// Queues a copy between two buffers of the same length. See [`Stream::copy`](crate::Stream::copy).
    pub fn copy<T: DeviceCopy>(&self, from: &Slice<T>, to: &mut Slice<T>) -> Result<()> {
        self.default_stream().copy(from, to)
    }

    /// Copies a buffer to the host, and frees it.
    pub fn sync_reclaim<T: DeviceCopy>(&self, buffer: Buffer<T>) -> Result<Vec<T>> {
        self.dtoh_copy(&buffer)
    }

    /// Like [`Device::sync_reclaim`], for a buffer whose [`DType`] must be that of `T`.
    pub fn sync_reclaim_r<T: Element>(&self, buffer: DynBuffer) -> Result<Vec<T>> {
        self.dtoh_copy(&buffer)
    }

    /// Queues zeroing of a buffer.
    pub fn memset_zeros<T: Zeroable>(&self, buffer: &mut Slice<T>) -> Result<()> {
        self.default_stream().memset_zeros(buffer)
    }

    /// Like [`Device::memset_zeros`], for a buffer whose type is chosen at run time.
    pub fn memset_zeros_r(&self, buffer: &mut DynBuffer) -> Result<()> {
        self.default_stream().memset_zeros_r(buffer)
    }

    /// Queues setting every element to `value`.
    pub fn fill<T: DeviceCopy>(&self, buffer: &mut Slice<T>, value: T) -> Result<()> {
        self.default_stream().fill(buffer, value)
    }

    /// Drops a buffer of any kind, and returns the error that `Drop` would keep for later. As with
    /// `Drop`, work in flight and graphs that use the buffer are safe.
    pub fn free(&self, buffer: impl AnyBuffer) -> Result<()> {
        buffer.into_span(TOKEN).free()
    }

    /// How much memory is free.
    pub fn memory_info(&self) -> Result<MemoryInfo> {
        let (free, total) = self.driver().memory_info(self.context_handle())?;
        let cached = self.pool().map_or(Ok(0), |pool| pool.unused())?;
        Ok(MemoryInfo {
            free,
            cached,
            total,
            cached_pinned: self.pinned_cache().bytes(),
        })
    }

    /// Waits for all streams, then gives unused device and pinned memory back to the system. It is
    /// otherwise kept, so that allocating stays fast and freeing stalls no one.
    pub fn trim_memory(&self) -> Result<()> {
        self.pinned_cache().shrink_to(0)?;
        self.trim_pool()
    }

    pub(crate) fn trim_pool(&self) -> Result<()> {
        let Some(pool) = self.pool() else {
            return Ok(());
        };
        self.context().drain()?;
        if self.collect_freed() {
            self.context().drain()?;
        }
        pool.trim()
    }

    /// Frees dropped buffers whose last uses have ended. Returns whether there were any.
    pub(crate) fn collect_freed(&self) -> bool {
        self.pool()
            .is_some_and(|pool| pool.collect(self.default_core().handle()))
    }
}
