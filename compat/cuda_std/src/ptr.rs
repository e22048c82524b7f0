//! The address spaces behind generic pointers.

use olivine_device::ptx;

/// A kind of GPU memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AddressSpace {
    /// Buffers and statics.
    Global,
    /// A block's own memory.
    Shared,
    /// Read-only memory with a cache of its own.
    Constant,
    /// A thread's stack.
    Local,
}

/// Runs the instruction whose text has the name of `$space` between `$before` and `$after`.
macro_rules! in_space {
    ($space:expr, $before:literal, $after:literal, $($operands:tt)*) => {
        match $space {
            AddressSpace::Global => ptx!(concat!($before, "global", $after), $($operands)*),
            AddressSpace::Shared => ptx!(concat!($before, "shared", $after), $($operands)*),
            AddressSpace::Constant => ptx!(concat!($before, "const", $after), $($operands)*),
            AddressSpace::Local => ptx!(concat!($before, "local", $after), $($operands)*),
        }
    };
}

/// Whether `ptr` points into that space.
///
/// # Safety
/// `ptr` is an ordinary, generic pointer.
#[inline(always)]
pub unsafe fn is_in_address_space<T>(ptr: *const T, address_space: AddressSpace) -> bool {
    let inside: u32;
    // SAFETY: it only looks at the address.
    unsafe {
        in_space!(address_space, "{{ .reg .pred %inside; isspacep.",
            " %inside, {}; selp.u32 {}, 1, 0, %inside; }}",
            in(reg64) ptr, out(reg32) inside, options(nostack));
    }
    inside != 0
}

/// The address of `ptr` within its space, for inline PTX. Rust code must not follow the result.
///
/// # Safety
/// `ptr` points into that space.
#[inline(always)]
pub unsafe fn convert_generic_to_specific_address_space<T>(
    ptr: *const T,
    address_space: AddressSpace,
) -> *const T {
    let specific: *const T;
    // SAFETY: it only converts the address.
    unsafe {
        in_space!(address_space, "cvta.to.", ".u64 {}, {};", out(reg64) specific, in(reg64) ptr,
            options(nostack))
    };
    specific
}

/// The generic pointer for an address within a space.
///
/// # Safety
/// `ptr` is an address within that space.
#[inline(always)]
pub unsafe fn convert_specific_address_space_to_generic<T>(
    ptr: *const T,
    address_space: AddressSpace,
) -> *const T {
    let generic: *const T;
    // SAFETY: it only converts the address.
    unsafe {
        in_space!(address_space, "cvta.", ".u64 {}, {};", out(reg64) generic, in(reg64) ptr,
            options(nostack))
    };
    generic
}
