//! Making padding bytes safe to read.

/// Gives some fixed value to the uninitialised bytes of the allocation that `bytes` points into.
/// The compiler must assume that the assembly wrote them, though it does nothing.
#[inline]
pub(crate) fn freeze(bytes: *mut u8) {
    // SAFETY: it is empty.
    #[cfg(not(miri))]
    unsafe {
        std::arch::asm!("/* {0} */", in(reg) bytes, options(nostack, preserves_flags));
    }
    #[cfg(miri)]
    let _ = bytes;
}

/// Fills `to` from `from`, whose bytes need not be initialised.
///
/// # Safety
/// `from` is readable for `to.len()` bytes, which do not overlap `to`.
#[inline]
pub(crate) unsafe fn copy_frozen(from: *const u8, to: &mut [u8]) {
    let (len, to) = (to.len(), to.as_mut_ptr());
    // SAFETY: the caller's promise, and `to` is frozen before anything reads it.
    unsafe { to.copy_from_nonoverlapping(from, len) };
    freeze(to);
}
