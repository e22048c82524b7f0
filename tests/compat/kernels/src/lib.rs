//! Kernels as Rust-CUDA projects write them: `unsafe`, and with no `#![no_std]`.

#![cfg_attr(target_os = "cuda", feature(asm_experimental_arch))]
#![allow(clippy::missing_safety_doc, clippy::too_many_arguments)]

use core::mem::MaybeUninit;
use core::sync::atomic::Ordering::{AcqRel, Relaxed};

use cuda_std::atomic::{AtomicF32, SystemAtomicF64, intrinsics as named, mid};
use cuda_std::prelude::{Vec, f16, kernel, thread};
use cuda_std::ptr::{AddressSpace, is_in_address_space};
use cuda_std::warp::{self, WarpReductionOp};
use cuda_std::{
    FloatExt, GpuFloat, address_space, gpu_only, intrinsics, mem, shared, shared_array,
};

#[kernel]
pub unsafe fn add(a: &[f32], b: &[f32], sums: *mut f32) {
    let index = thread::index_1d() as usize;
    if index < a.len() {
        unsafe { *sums.add(index) = a[index] + b[index] };
    }
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct Pair {
    small: u8,
    large: u64,
}

type Words<'a> = &'a [u32];

#[kernel]
pub unsafe fn parameters<'a>(
    byte: u8,
    pair: Pair,
    _nothing: (),
    array: [u16; 3],
    wide: i128,
    words: Words<'a>,
    text: &'a str,
    one: &u32,
    out: *mut [i128],
) {
    let values = [
        byte.into(),
        i128::from(pair.small) + i128::from(pair.large),
        array.iter().map(|&each| i128::from(each)).sum(),
        wide,
        words.iter().map(|&each| i128::from(each)).sum(),
        text.chars().count() as i128,
        (*one).into(),
    ];
    unsafe { (*out).copy_from_slice(&values) };
}

#[kernel]
pub unsafe fn indices(out: *mut [u32; 6]) {
    let at = thread::index_3d();
    let x = unsafe {
        nvptx_builtins::block_idx_x() * nvptx_builtins::block_dim_x()
            + nvptx_builtins::thread_idx_x()
    };
    let even = thread::sync_threads_count((thread::thread_idx().x + 1) % 2);
    unsafe {
        *out.add(thread::index() as usize) =
            [at.x, at.y, at.z, x as u32, thread::first().into(), even]
    };
}

#[address_space(constant)]
#[unsafe(no_mangle)]
pub static mut OFFSET: u32 = 100;

#[gpu_only]
fn mirrored() -> usize {
    (thread::block_dim_x() - 1 - thread::thread_idx_x()) as usize
}

/// Reverses through static shared memory, and again through the dynamic kind.
#[kernel]
pub unsafe fn memory_spaces(out: *mut [u32; 4]) {
    #[address_space(shared)]
    static mut TILE: [MaybeUninit<u32>; 64] = [MaybeUninit::uninit(); 64];

    let (own, dynamic) = (thread::thread_idx_x(), shared::dynamic_shared_mem::<u128>());
    unsafe {
        TILE[own as usize].write(own + OFFSET);
        dynamic.add(own as usize).write(u128::from(own) << 64);
        nvptx_builtins::syncthreads();
        let spaces = u32::from(is_in_address_space(dynamic, AddressSpace::Shared))
            + 2 * u32::from(is_in_address_space(out, AddressSpace::Shared));
        let high = (*dynamic.add(mirrored()) >> 64) as u32;
        *out.add(own as usize) = [
            TILE[mirrored()].assume_init(),
            high,
            mem::dynamic_smem_size(),
            spaces,
        ];
    }
}

/// Reverses through the older form of static shared memory, of which each use is separate.
#[kernel]
pub unsafe fn shared_arrays(out: *mut [u32; 2]) {
    const LEN: usize = 64;
    let (first, second) = (shared_array![u32; LEN], shared_array![u32; LEN]);
    let own = thread::thread_idx_x();
    unsafe {
        first.add(own as usize).write(own);
        second.add(own as usize).write(10 * own);
        thread::sync_threads();
        *out.add(own as usize) = [*first.add(mirrored()), *second.add(mirrored())];
    }
}

#[kernel]
pub unsafe fn warps(out: *mut [i64; 13]) {
    let (lane, all) = (warp::lane_id(), u32::MAX);
    let signed = lane as i32 - 5;
    unsafe {
        let (up, valid) = warp::warp_shuffle_up(all, lane, 3, 16);
        *out.add(lane as usize) = [
            up.into(),
            valid.into(),
            (warp::warp_shuffle_down(all, -i128::from(lane) << 70, 1, 32).0 >> 70) as i64,
            warp::warp_shuffle_xor(all, f16::from_bits(lane as u16), 5, 32)
                .0
                .to_bits()
                .into(),
            warp::warp_shuffle_idx(all, f64::from(lane), 2, 8).0 as i64,
            warp::warp_vote_ballot(all, lane.is_multiple_of(3)).into(),
            warp::warp_vote_all(all, lane < 31).into(),
            warp::warp_vote_any(all, lane == 31).into(),
            warp::warp_match_any(all, (lane / 16) as f32 * 0.25).into(),
            warp::warp_match_all(all, 7u64).map_or(-1, i64::from),
            warp::warp_reduce(all, signed, WarpReductionOp::Add).into(),
            warp::warp_reduce(
                if lane < 8 { 0xff } else { !0xff },
                signed,
                WarpReductionOp::Min,
            )
            .into(),
            cfg!(target_feature = "compute_80").into(),
        ];
    }
}

#[kernel]
pub unsafe fn atomics(single: &AtomicF32, double: &SystemAtomicF64, words: *mut u32) {
    let index = thread::index_1d();
    single.fetch_add(0.5, Relaxed);
    double.fetch_sub(2.0, AcqRel);
    thread::grid_fence();
    unsafe {
        mid::atomic_fetch_max_u32_device(words, Relaxed, index);
        named::atomic_fetch_or_relaxed_u32_device(words.add(1), 1 << (index % 8));
        if mid::atomic_compare_and_swap_u32_device(words.add(2), 0, 9, AcqRel) == 0 {
            named::atomic_fetch_inc_release_u32_device(words.add(3));
        }
    }
}

#[kernel]
pub unsafe fn math(x: f32, out: *mut [f32; 12]) {
    unsafe {
        *out = [
            GpuFloat::sqrt(x),
            GpuFloat::powf(x, 1.5),
            x.sinpi(),
            (x / 10.0).inv_norm_cdf().norm_cdf(),
            x.ldexp(3),
            intrinsics::fast_expf(x),
            intrinsics::fadd_ru(x, 1e-20),
            intrinsics::fadd_rd(x, -1e-20),
            intrinsics::float2int_ru(x) as f32,
            intrinsics::uint2float_rz(-1),
            intrinsics::byte_perm(x as i32, 0x0500, 0x7750) as f32,
            intrinsics::umulhi(-1, x as i32) as f32,
        ];
    }
}

#[kernel]
pub unsafe fn prints(count: u32) {
    let squares: Vec<u32> = (1..=count).map(|each| each * each).collect();
    cuda_std::println!("100%d of {squares:?}");
    unsafe { cuda_std::io::vprintf(c"%u in all\n".as_ptr().cast(), (&raw const count).cast()) };
    cuda_std::assert_eq!(squares.len(), 3);
}

#[gpu_only]
fn sm_id() -> u32 {
    let id;
    unsafe { core::arch::asm!("mov.u32 {}, %smid;", out(reg32) id) };
    id
}

#[kernel]
pub unsafe fn sm_ids(ids: *mut u32) {
    if thread::thread_idx_x() == 0 {
        unsafe { *ids.add(thread::block_idx_x() as usize) = sm_id() };
    }
}
