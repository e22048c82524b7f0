//! Shared memory. For a static there, see [`address_space`](crate::address_space).

/// The start of the launch's dynamic shared memory. `T` is aligned to at most 16 bytes.
#[inline(always)]
pub fn dynamic_shared_mem<T>() -> *mut T {
    olivine_device::shared::dynamic::<u8>().cast()
}

/// `shared_array![T; N]` is a `*mut T` to `N` uninitialised elements of the block's shared memory.
///
/// Each place where it is written has its own. It is how projects from before 2026 declare them.
#[macro_export]
macro_rules! shared_array {
    ($element:ty; $len:expr) => {{
        #[$crate::address_space(shared)]
        static mut __SHARED_ARRAY: ::core::mem::MaybeUninit<[$element; $len]> =
            ::core::mem::MaybeUninit::uninit();
        (&raw mut __SHARED_ARRAY).cast::<$element>()
    }};
}
