//! Shared memory that any thread of the block may update at any time.

use core::ops::Deref;

use super::Layout;
use crate::abi::SharedParam;
use crate::atomic::{Atomic, Block, Number};
use crate::thread;

/// `N` atomics in shared memory, which start at zero. Declare it as a parameter of the kernel; the
/// host passes nothing for it.
///
/// It dereferences to an array. Call [`thread::sync_threads`] before reading final values.
#[derive(Debug)]
pub struct SharedAtomics<'a, T: Number, const N: usize>(&'a [Atomic<T, Block>; N]);

impl<T: Number, const N: usize> Deref for SharedAtomics<'_, T, N> {
    type Target = [Atomic<T, Block>; N];

    #[inline(always)]
    fn deref(&self) -> &Self::Target {
        self.0
    }
}

// SAFETY: the memory is zeroed before any thread sees it, and only atomics reach it afterwards.
unsafe impl<T: Number, const N: usize> SharedParam for SharedAtomics<'static, T, N> {
    type Local<'a> = SharedAtomics<'a, T, N>;
    const DYNAMIC: bool = false;

    #[inline(always)]
    unsafe fn acquire<const NUMBER: u64>(_: &()) -> SharedAtomics<'_, T, N> {
        let memory = <[T; N]>::reserve::<NUMBER>();
        // SAFETY: the memory is this parameter's alone, and nothing has read it.
        unsafe { Layout::zero_owned(memory) };
        thread::sync_threads();
        // SAFETY: every thread has zeroed its elements, and an atomic has its number's layout.
        SharedAtomics(unsafe { &*memory.cast() })
    }
}
