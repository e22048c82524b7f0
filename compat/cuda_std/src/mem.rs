//! The device heap, and the sizes of shared memory. `Box` and `Vec` work with no set-up.

use olivine_device::ptx;

#[cfg(target_arch = "nvptx64")]
unsafe extern "C" {
    /// Allocates from the device heap, or returns null.
    pub fn malloc(size: usize) -> *mut core::ffi::c_void;
    /// Frees what `malloc` returned.
    pub fn free(ptr: *mut core::ffi::c_void);
}

/// The launch's dynamic shared memory, in bytes.
#[inline(always)]
pub fn dynamic_smem_size() -> u32 {
    olivine_device::shared::dynamic::<u8>().len() as u32
}

/// The block's static and dynamic shared memory, in bytes, as the hardware rounds it up.
#[inline(always)]
pub fn total_smem_size() -> u32 {
    let bytes: u32;
    // SAFETY: it only reads a special register.
    unsafe {
        ptx!("mov.u32 {}, %total_smem_size;", out(reg32) bytes, options(pure, nomem, nostack))
    };
    bytes
}
