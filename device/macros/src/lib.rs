//! The procedural macros of `olivine-device`. Use them through that crate.

mod derive;

use proc_macro::TokenStream;
use quote::quote;

use derive::Derived;

/// Derives `DeviceCopy` for a struct, enum or union whose fields all have it.
#[proc_macro_derive(DeviceCopy)]
pub fn device_copy(item: TokenStream) -> TokenStream {
    derive_in_kernel_crate(Derived::DeviceCopy, item)
}

/// Derives `Zeroable` for a struct or union whose fields all have it, or for an enum with an
/// integer `repr` whose variant number 0 has only such fields.
#[proc_macro_derive(Zeroable)]
pub fn zeroable(item: TokenStream) -> TokenStream {
    derive_in_kernel_crate(Derived::Zeroable, item)
}

/// Derives `AnyBits` for a struct or union whose fields all have it.
#[proc_macro_derive(AnyBits)]
pub fn any_bits(item: TokenStream) -> TokenStream {
    derive_in_kernel_crate(Derived::AnyBits, item)
}

/// Derives `DeviceCopy` for a struct, enum or union whose fields all have it.
#[proc_macro_derive(HostDeviceCopy)]
pub fn host_device_copy(item: TokenStream) -> TokenStream {
    derive_in_host_crate(Derived::DeviceCopy, item)
}

/// Derives `Zeroable` for a struct or union whose fields all have it, or for an enum with an
/// integer `repr` whose variant number 0 has only such fields.
#[proc_macro_derive(HostZeroable)]
pub fn host_zeroable(item: TokenStream) -> TokenStream {
    derive_in_host_crate(Derived::Zeroable, item)
}

/// Derives `AnyBits` for a struct or union whose fields all have it.
#[proc_macro_derive(HostAnyBits)]
pub fn host_any_bits(item: TokenStream) -> TokenStream {
    derive_in_host_crate(Derived::AnyBits, item)
}

fn derive_in_kernel_crate(derived: Derived, item: TokenStream) -> TokenStream {
    finish(derive::expand(
        derived,
        &quote!(::olivine_device),
        item.into(),
    ))
}

fn derive_in_host_crate(derived: Derived, item: TokenStream) -> TokenStream {
    finish(derive::expand(
        derived,
        &quote!(::olivine::__device),
        item.into(),
    ))
}

fn finish(expansion: syn::Result<proc_macro2::TokenStream>) -> TokenStream {
    expansion
        .unwrap_or_else(syn::Error::into_compile_error)
        .into()
}
