//! Reading a value's bytes, padding included.

/// Fills `to` from `from`. Bytes that were uninitialised there get some fixed value.
///
/// # Safety
/// `from` is readable for `to.len()` bytes, which do not overlap `to`.
#[inline]
pub(crate) unsafe fn copy_frozen(from: *const u8, to: &mut [u8]) {
    let (len, to) = (to.len(), to.as_mut_ptr());
    // SAFETY: the caller's promise. Padding makes some of `to` uninitialised, until the assembly:
    // the compiler must assume that it wrote them all.
    unsafe {
        to.copy_from_nonoverlapping(from, len);
        #[cfg(not(miri))]
        std::arch::asm!("/* {0} */", in(reg) to, options(nostack, preserves_flags));
    }
}
