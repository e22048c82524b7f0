//! A parameter that is read where the launch put it.

use core::ops::Deref;

use super::{Param, Passing, SafeParam};
use crate::DeviceCopy;
use crate::fingerprint::Fingerprint;

/// A value that the host passes as usual, and that all threads read in place from constant memory:
/// CUDA's `__grid_constant__`.
///
/// Use it for a table that is indexed at run time, which as a plain parameter each thread would
/// first copy to its stack, and for types aligned to more than 16 bytes.
#[derive(Debug)]
pub struct GridConstant<'a, T>(&'a T);

impl<T> Deref for GridConstant<'_, T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        self.0
    }
}

// SAFETY: the builder turns the pointer into the address of a by-value parameter.
unsafe impl<T: 'static> Param for GridConstant<'static, T> {
    type Element = T;
    type First = *const T;
    type Second = ();
    type Third = ();
    type Local<'a> = GridConstant<'a, T>;
    const PASSING: Passing = Passing::GridConstant;
    const SHAPE: Fingerprint = Fingerprint::named("GridConstant");

    #[inline(always)]
    unsafe fn receive(_: &(), value: *const T, (): (), (): ()) -> GridConstant<'_, T> {
        // SAFETY: the parameter lives as long as the launch.
        GridConstant(unsafe { &*value })
    }
}

// SAFETY: it gives a shared reference, and interior mutability is refused at compile time.
unsafe impl<T: DeviceCopy> SafeParam for GridConstant<'static, T> {}
