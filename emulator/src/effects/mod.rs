//! The instructions that reach beyond a thread's registers, a file for each family.

mod address;
pub(crate) mod async_copy;
pub(crate) mod atomic;
mod bulk_copy;
mod dense;
pub(crate) mod load_store;
pub(crate) mod locate;
mod matrix;
mod mbarrier;
mod modifiers;
mod printf;
pub(crate) mod runtime;
mod thread;
pub(crate) mod warp;
mod wmma;

use crate::decode::Decoder;
use crate::run::barrier;

pub(crate) fn decoder(opcode: &str) -> Option<Decoder> {
    Some(match opcode {
        "ld" | "ldu" => load_store::decode_load,
        "st" => load_store::decode_store,
        "atom" | "red" => atomic::decode,
        "fence" | "membar" => atomic::decode_fence,
        "cvta" => address::decode_convert,
        "isspacep" => address::decode_test,
        "mapa" => address::decode_map,
        "getctarank" => address::decode_rank,
        "prefetch" | "prefetchu" | "applypriority" | "createpolicy" => address::decode_hint,
        "bar" | "barrier" => barrier::decode,
        "mbarrier" => mbarrier::decode,
        "cp" => async_copy::decode,
        "ldmatrix" | "stmatrix" => matrix::decode,
        "wmma" => wmma::decode,
        "shfl" => warp::decode_shuffle,
        "vote" => warp::decode_vote,
        "match" => warp::decode_match,
        "redux" => warp::decode_reduce,
        "elect" => warp::decode_elect,
        "activemask" => warp::decode_active_mask,
        "trap" | "brkpt" => thread::decode_trap,
        "nanosleep" => thread::decode_sleep,
        "alloca" | "stacksave" | "stackrestore" => thread::decode_stack,
        "griddepcontrol" | "setmaxnreg" | "pmevent" => thread::decode_hint,
        _ => return None,
    })
}

/// Extends the low `bytes` bytes by their sign.
#[inline(always)]
pub(crate) fn sign_extend(bits: u64, bytes: usize) -> u64 {
    let shift = 64 - 8 * bytes;
    ((bits << shift) as i64 >> shift) as u64
}

/// The mask of the low `bytes` bytes.
#[inline(always)]
pub(crate) fn low_bytes(bytes: usize) -> u64 {
    u64::MAX >> (64 - 8 * bytes)
}
