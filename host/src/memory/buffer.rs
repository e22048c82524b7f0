//! Owned device memory of a type known at compile time.

use std::fmt;
use std::ops::{Deref, DerefMut};

use super::slice::Typed;
use super::{Allocation, Backing, Slice, Span, byte_size, sealed};
use crate::{Device, DeviceCopy, Error, Result};

/// Elements in a GPU's memory. It dereferences to a [`Slice`].
///
/// Dropping it is safe at any time: the memory is freed after the work that uses it.
pub struct Buffer<T>(Typed<T>);

impl<T: DeviceCopy> Buffer<T> {
    /// # Safety
    /// The span is aligned for `T`, nothing else offers it, and work that is ordered after this
    /// finds `len` valid values there.
    pub(crate) unsafe fn from_span(span: Span, len: usize) -> Self {
        // SAFETY: the caller's promise.
        Self(unsafe { Typed::new(span, len) })
    }

    /// Uses another library's device memory, with no copy. We never free it. `owner` is dropped
    /// once our last work on the memory is over: pass what keeps it allocated, or `()`.
    ///
    /// # Safety
    ///
    /// `pointer` is the address of `len` valid elements on `device`. They stay allocated until
    /// `owner` is dropped, and until then other code uses them only as `&` and `&mut` of this
    /// buffer would allow. Work that it queued on them earlier is over, or is ahead on the stream
    /// that first uses the buffer.
    pub unsafe fn from_raw_parts(
        device: &Device,
        pointer: u64,
        len: usize,
        owner: impl Send + Sync + 'static,
    ) -> Result<Self> {
        let bytes = byte_size::<T>(len)?;
        let align = align_of::<T>();
        if bytes > 0 && (pointer == 0 || !pointer.is_multiple_of(align as u64)) {
            return Err(Error::invalid_input(format!(
                "the address {pointer:#x} is null, or not aligned to {align} bytes"
            )));
        }
        let allocation = match bytes {
            0 => Allocation::empty(device),
            _ => Allocation::new(device, pointer, Backing::Foreign(Box::new(owner))),
        };
        // SAFETY: the caller's promise.
        Ok(unsafe { Self::from_span(allocation.into_span(bytes), len) })
    }
}

impl<T> sealed::Owner for Buffer<T> {
    fn into_span(self, _: sealed::Token) -> Span {
        self.0.span
    }
}

impl<T> Deref for Buffer<T> {
    type Target = Slice<T>;

    #[inline]
    fn deref(&self) -> &Slice<T> {
        self.0.as_slice()
    }
}

impl<T> DerefMut for Buffer<T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut Slice<T> {
        self.0.as_mut_slice()
    }
}

impl<T: DeviceCopy> fmt::Debug for Buffer<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Buffer").field(&&**self).finish()
    }
}
