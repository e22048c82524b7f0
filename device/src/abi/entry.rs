//! The typed handle of a kernel.

use core::fmt;
use core::marker::PhantomData;

use super::Meta;
use crate::fingerprint::Fingerprint;

/// Marks the [`Entry`] of a safe `fn`, which can be launched without `unsafe`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Safe {}

/// Marks the [`Entry`] of an `unsafe fn`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unsafe {}

/// A kernel's name and signature, by which the host finds it in a module and checks its arguments.
///
/// `#[kernel] fn saxpy(..)` becomes `fn saxpy() -> Entry<P>`, where `P` is the tuple of the
/// parameters that the host passes.
#[must_use = "this names a kernel and does not run it: pass it to `Module::kernel`"]
pub struct Entry<P, S = Safe> {
    name: &'static str,
    meta: Meta,
    #[cfg(target_arch = "nvptx64")]
    address: *const (),
    marker: PhantomData<fn(P, S) -> P>,
}

impl<P, S> Entry<P, S> {
    /// # Safety
    ///
    /// `meta` must describe a kernel whose parameters are `P`, and which is safe if `S` says so.
    #[doc(hidden)]
    pub const unsafe fn new(
        name: &'static str,
        meta: Meta,
        #[cfg(target_arch = "nvptx64")] address: *const (),
    ) -> Self {
        Self {
            name,
            meta,
            #[cfg(target_arch = "nvptx64")]
            address,
            marker: PhantomData,
        }
    }

    /// The name of the kernel's function.
    pub const fn name(&self) -> &'static str {
        self.name
    }

    #[doc(hidden)]
    pub const fn meta(&self) -> Meta {
        self.meta
    }

    /// The entry point, for the builder to find. It is never called through this type.
    #[cfg(target_arch = "nvptx64")]
    #[doc(hidden)]
    pub const fn address(&self) -> unsafe fn() {
        // SAFETY: it is the address of a function.
        unsafe { core::mem::transmute(self.address) }
    }
}

impl<P, S> Clone for Entry<P, S> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<P, S> Copy for Entry<P, S> {}

impl<P, S> fmt::Debug for Entry<P, S> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_tuple("Entry").field(&self.name).finish()
    }
}

/// Turns the elided lifetimes of `T` into `'static`, when written as `fn(&'static ()) -> T`.
pub trait Returns {
    /// `T`.
    type Type: ?Sized;
}

impl<T> Returns for fn(&'static ()) -> T {
    type Type = T;
}

/// Mixes a generic argument into a kernel's identity.
#[cfg(target_arch = "nvptx64")]
pub const fn mix_type<T: ?Sized>(identity: Fingerprint) -> Fingerprint {
    identity.text(core::any::type_name::<T>())
}

/// Mixes a generic argument into a kernel's identity.
#[cfg(not(target_arch = "nvptx64"))]
pub fn mix_type<T: ?Sized>(identity: Fingerprint) -> Fingerprint {
    identity.text(core::any::type_name::<T>())
}
