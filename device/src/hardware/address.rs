//! The short addresses by which these instructions name shared memory.

use core::ops::{Add, BitXor};

/// A byte address in shared memory. Adding to it moves it by bytes, and `^` swizzles it.
///
/// It takes one register where a pointer takes two. Make one at the start of a kernel, and derive
/// the others from it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SharedAddress(pub(super) u32);

impl SharedAddress {
    /// The address of `pointer`. It is meaningless unless that points into shared memory.
    #[inline(always)]
    pub fn of<T>(pointer: *const T) -> Self {
        let address: u64;
        // SAFETY: arithmetic on the address alone.
        unsafe {
            ptx!("cvta.to.shared.u64 {}, {};", out(reg64) address, in(reg64) pointer.expose_provenance(), options(pure, nomem, nostack));
        }
        Self(address as u32)
    }

    /// The address as a number, as inline PTX wants it.
    #[inline(always)]
    pub fn get(self) -> u32 {
        self.0
    }
}

impl Add<u32> for SharedAddress {
    type Output = Self;

    #[inline(always)]
    fn add(self, bytes: u32) -> Self {
        Self(self.0.wrapping_add(bytes))
    }
}

impl BitXor<u32> for SharedAddress {
    type Output = Self;

    #[inline(always)]
    fn bitxor(self, bits: u32) -> Self {
        Self(self.0 ^ bits)
    }
}
