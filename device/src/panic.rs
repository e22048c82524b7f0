//! What a thread does when it panics.

/// The builder sends every panic here.
#[cfg(target_arch = "nvptx64")]
#[unsafe(no_mangle)]
fn __olivine_panic(_: &core::panic::PanicInfo<'_>) -> ! {
    // SAFETY: it does not return.
    unsafe { ptx!("trap;", options(noreturn, nostack)) }
}
