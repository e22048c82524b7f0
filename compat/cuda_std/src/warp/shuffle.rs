//! Reading another lane's value.

use half::{bf16, f16};
use olivine_device::ptx;

/// How a shuffle finds its source lane.
#[doc(hidden)]
#[derive(Clone, Copy, Debug)]
#[repr(u32)]
pub enum WarpShuffleMode {
    Idx,
    Up,
    Down,
    Xor,
}

/// A value that lanes can exchange. Each 32 bits of it take one instruction.
pub trait WarpShuffleValue: Sized {
    /// The source lane's value, and whether there was such a lane.
    ///
    /// # Safety
    /// The [mask rule](super).
    unsafe fn shuffle(
        mode: WarpShuffleMode,
        mask: u32,
        value: Self,
        b: u32,
        width: u32,
    ) -> (Self, bool);
}

/// # Safety
/// The mask rule.
#[inline(always)]
unsafe fn shuffle_word(
    mode: WarpShuffleMode,
    mask: u32,
    word: u32,
    b: u32,
    width: u32,
) -> (u32, bool) {
    assert!(
        width.is_power_of_two() && width <= 32,
        "a shuffle's width is a power of 2, up to 32"
    );
    // The low bits are the lane at which the source is clamped: the first going up, else the last.
    let clamp = if matches!(mode, WarpShuffleMode::Up) {
        0
    } else {
        31
    };
    let control = (32 - width) << 8 | clamp;
    macro_rules! shuffle {
        ($mode:literal) => {{
            let (result, valid): (u32, u32);
            ptx!(concat!("{{ .reg .pred %valid; shfl.sync.", $mode,
                ".b32 {}|%valid, {}, {}, {}, {}; selp.u32 {}, 1, 0, %valid; }}"),
                out(reg32) result, in(reg32) word, in(reg32) b, in(reg32) control, in(reg32) mask,
                out(reg32) valid, options(nostack));
            (result, valid != 0)
        }};
    }
    // SAFETY: the caller keeps the mask rule.
    unsafe {
        match mode {
            WarpShuffleMode::Idx => shuffle!("idx"),
            WarpShuffleMode::Up => shuffle!("up"),
            WarpShuffleMode::Down => shuffle!("down"),
            WarpShuffleMode::Xor => shuffle!("bfly"),
        }
    }
}

macro_rules! shuffle_values {
    ($($bits:ty: $($type:ty),*;)*) => {$($(
        impl WarpShuffleValue for $type {
            #[inline(always)]
            unsafe fn shuffle(mode: WarpShuffleMode, mask: u32, value: Self, b: u32, width: u32)
                -> (Self, bool) {
                let own = u128::from(<$bits>::from_le_bytes(value.to_le_bytes()));
                let (mut theirs, mut valid) = (0, false);
                for word in 0..<$bits>::BITS.div_ceil(32) {
                    // SAFETY: the caller keeps the mask rule.
                    let got = unsafe { shuffle_word(mode, mask, (own >> (32 * word)) as u32, b,
                        width) };
                    theirs |= u128::from(got.0) << (32 * word);
                    valid = got.1;
                }
                (Self::from_le_bytes((theirs as $bits).to_le_bytes()), valid)
            }
        }
    )*)*};
}

shuffle_values! {
    u8: u8, i8;
    u16: u16, i16, f16, bf16;
    u32: u32, i32, f32;
    u64: u64, i64, f64;
    u128: u128, i128;
}

macro_rules! shuffles {
    ($($(#[$doc:meta])* $name:ident($operand:ident) = $mode:ident;)*) => {$(
        $(#[$doc])*
        ///
        /// The warp acts as sections of `width` lanes. A lane whose source is past the end of its
        /// section, or going up is before the start, gets its own value and `false`.
        ///
        /// # Panics
        /// If `width` is not a power of 2 up to 32.
        ///
        /// # Safety
        /// The [mask rule](super).
        #[inline(always)]
        pub unsafe fn $name<T: WarpShuffleValue>(mask: u32, value: T, $operand: u32, width: u32)
            -> (T, bool) {
            // SAFETY: the caller keeps the mask rule.
            unsafe { T::shuffle(WarpShuffleMode::$mode, mask, value, $operand, width) }
        }
    )*};
}

shuffles! {
    /// The `value` of lane `idx` of the section.
    warp_shuffle_idx(idx) = Idx;
    /// The `value` of the lane that is `delta` lower.
    warp_shuffle_up(delta) = Up;
    /// The `value` of the lane that is `delta` higher.
    warp_shuffle_down(delta) = Down;
    /// The `value` of the lane whose number differs in the bits of `lane_mask`.
    warp_shuffle_xor(lane_mask) = Xor;
}
