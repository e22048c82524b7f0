//! Operations among the 32 threads of a warp.
//!
//! Each takes a `mask` of the lanes that take part, and waits for them. The contract of all the
//! `unsafe` functions here is *the mask rule*: the calling lane is in `mask`, and every lane in it
//! makes the same call with the same mask.

mod shuffle;

use olivine_device::ptx;
pub use olivine_device::warp::lane as lane_id;
pub use shuffle::{
    WarpShuffleMode, WarpShuffleValue, warp_shuffle_down, warp_shuffle_idx, warp_shuffle_up,
    warp_shuffle_xor,
};

/// Waits for the lanes, and makes their earlier writes visible to each other.
///
/// # Safety
/// The [mask rule](self).
#[inline(always)]
pub unsafe fn sync_warp(mask: u32) {
    // SAFETY: the caller keeps the mask rule.
    unsafe { ptx!("bar.warp.sync {};", in(reg32) mask, options(nostack)) };
}

/// The lanes that happen to be running this call together.
#[inline(always)]
pub fn activemask() -> u32 {
    let mask: u32;
    // SAFETY: it touches no memory.
    unsafe { ptx!("activemask.b32 {};", out(reg32) mask, options(nostack)) };
    mask
}

/// The lanes whose `predicate` is true.
///
/// # Safety
/// The [mask rule](self).
#[inline(always)]
pub unsafe fn warp_vote_ballot(mask: u32, predicate: bool) -> u32 {
    let lanes: u32;
    // SAFETY: the caller keeps the mask rule.
    unsafe {
        ptx!("{{ .reg .pred %vote; setp.ne.u32 %vote, {}, 0; vote.sync.ballot.b32 {}, %vote, {}; }}",
            in(reg32) u32::from(predicate), out(reg32) lanes, in(reg32) mask, options(nostack));
    }
    lanes
}

/// Whether any lane's `predicate` is true.
///
/// # Safety
/// The [mask rule](self).
#[inline(always)]
pub unsafe fn warp_vote_any(mask: u32, predicate: bool) -> bool {
    // SAFETY: the caller keeps the mask rule.
    unsafe { warp_vote_ballot(mask, predicate) != 0 }
}

/// Whether every lane's `predicate` is true.
///
/// # Safety
/// The [mask rule](self).
#[inline(always)]
pub unsafe fn warp_vote_all(mask: u32, predicate: bool) -> bool {
    // SAFETY: the caller keeps the mask rule.
    unsafe { !warp_vote_any(mask, !predicate) }
}

/// A value that lanes can compare, by its bits.
pub trait WarpMatchValue: Sized {
    /// See [`warp_match_any`].
    ///
    /// # Safety
    /// The [mask rule](self).
    unsafe fn match_any(mask: u32, value: Self) -> u32;

    /// See [`warp_match_all`].
    ///
    /// # Safety
    /// The [mask rule](self).
    #[inline(always)]
    unsafe fn match_all(mask: u32, value: Self) -> Option<u32> {
        // SAFETY: the caller keeps the mask rule.
        let (same, present) =
            unsafe { (Self::match_any(mask, value), warp_vote_ballot(mask, true)) };
        (same == present).then_some(same)
    }
}

macro_rules! match_values {
    ($($register:ident $bits:literal: $($type:ty),*;)*) => {$($(
        impl WarpMatchValue for $type {
            #[inline(always)]
            unsafe fn match_any(mask: u32, value: Self) -> u32 {
                let lanes: u32;
                // SAFETY: the caller keeps the mask rule.
                unsafe {
                    ptx!(concat!("match.any.sync.", $bits, " {}, {}, {};"),
                        out(reg32) lanes, in($register) value, in(reg32) mask, options(nostack));
                }
                lanes
            }
        }
    )*)*};
}

match_values! {
    reg32 "b32": i32, u32, f32;
    reg64 "b64": i64, u64, f64;
}

/// The lanes whose `value` is this lane's.
///
/// # Safety
/// The [mask rule](self).
#[inline(always)]
pub unsafe fn warp_match_any<T: WarpMatchValue>(mask: u32, value: T) -> u32 {
    // SAFETY: the caller keeps the mask rule.
    unsafe { T::match_any(mask, value) }
}

/// The lanes, if they all have one `value`.
///
/// # Safety
/// The [mask rule](self).
#[inline(always)]
pub unsafe fn warp_match_all<T: WarpMatchValue>(mask: u32, value: T) -> Option<u32> {
    // SAFETY: the caller keeps the mask rule.
    unsafe { T::match_all(mask, value) }
}

/// How [`warp_reduce`] combines values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum WarpReductionOp {
    /// The sum, which wraps.
    Add,
    /// The least.
    Min,
    /// The greatest.
    Max,
    /// Bitwise and.
    And,
    /// Bitwise or.
    Or,
    /// Bitwise exclusive or.
    Xor,
}

/// A value that [`warp_reduce`] takes.
pub trait WarpReduceValue: Sized {
    /// See [`warp_reduce`].
    ///
    /// # Safety
    /// The [mask rule](self).
    unsafe fn reduce(mask: u32, value: Self, op: WarpReductionOp) -> Self;
}

macro_rules! reduce_values {
    ($($type:ty = $sign:literal),*) => {$(
        impl WarpReduceValue for $type {
            #[inline(always)]
            unsafe fn reduce(mask: u32, value: Self, op: WarpReductionOp) -> Self {
                use WarpReductionOp::{Add, And, Max, Min, Or, Xor};
                if olivine_device::sm() < 80 {
                    let lanes = (0..32).filter(|lane| mask >> lane & 1 == 1);
                    // SAFETY: the caller keeps the mask rule, so every lane makes these calls.
                    let values = lanes.map(|lane| unsafe { warp_shuffle_idx(mask, value, lane, 32).0 });
                    let combine = |a: Self, b: Self| match op {
                        Add => a.wrapping_add(b),
                        Min => a.min(b),
                        Max => a.max(b),
                        And => a & b,
                        Or => a | b,
                        Xor => a ^ b,
                    };
                    return values.reduce(combine).unwrap_or(value);
                }
                // SAFETY: the caller keeps the mask rule, and this target has the instruction.
                unsafe {
                    match op {
                        Add => reduce_values!(@redux "add.", $sign, value, mask),
                        Min => reduce_values!(@redux "min.", $sign, value, mask),
                        Max => reduce_values!(@redux "max.", $sign, value, mask),
                        And => reduce_values!(@redux "and.", "b32", value, mask),
                        Or => reduce_values!(@redux "or.", "b32", value, mask),
                        Xor => reduce_values!(@redux "xor.", "b32", value, mask),
                    }
                }
            }
        }
    )*};
    (@redux $op:literal, $kind:literal, $value:ident, $mask:ident) => {{
        let result: Self;
        ptx!(concat!("redux.sync.", $op, $kind, " {}, {}, {};"),
            out(reg32) result, in(reg32) $value, in(reg32) $mask, options(nostack));
        result
    }};
}

reduce_values!(i32 = "s32", u32 = "u32");

/// Combines the lanes' values, and gives each the result. From `sm_80` on it is one instruction.
///
/// # Safety
/// The [mask rule](self).
#[inline(always)]
pub unsafe fn warp_reduce<T: WarpReduceValue>(mask: u32, value: T, op: WarpReductionOp) -> T {
    // SAFETY: the caller keeps the mask rule.
    unsafe { T::reduce(mask, value, op) }
}
