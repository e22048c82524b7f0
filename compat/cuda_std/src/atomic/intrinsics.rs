//! The operations of [`mid`] with the ordering in their names:
//! `atomic_OPERATION_ORDERING_TYPE_SCOPE`. A `volatile` one is relaxed.
//!
//! # Safety
//! As for [`mid`]. The fences need nothing.

// The module's docs cover each of these generated functions.
#![allow(missing_docs, clippy::missing_safety_doc)]

use core::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release, SeqCst};

use pastey::paste;

use super::mid::{self, unsafe_fn};

macro_rules! scope {
    ($scope:ident) => {
        scope!(@fences $scope: membar SeqCst, fence_sc SeqCst, fence_acqrel AcqRel);
        scope!(@loads $scope: relaxed Relaxed, acquire Acquire, volatile Relaxed);
        scope!(@stores $scope: relaxed Relaxed, release Release, volatile Relaxed);
        scope!(@orderings $scope: relaxed Relaxed, acquire Acquire, release Release,
            acqrel AcqRel, volatile Relaxed);
    };
    (@fences $scope:ident: $($name:ident $ordering:ident),*) => {$(paste! {
        #[inline(always)]
        pub unsafe fn [<$name _ $scope>]() {
            mid::[<$scope _thread_fence>]($ordering);
        }
    })*};
    (@loads $scope:ident: $($word:ident $ordering:ident),*) => {$(paste! {
        unsafe_fn!([<atomic_load_ $word _32_ $scope>](ptr: *const u32) -> u32 =
            mid::[<atomic_load_32_ $scope>](ptr.cast_mut(), $ordering));
        unsafe_fn!([<atomic_load_ $word _64_ $scope>](ptr: *const u64) -> u64 =
            mid::[<atomic_load_64_ $scope>](ptr.cast_mut(), $ordering));
    })*};
    (@stores $scope:ident: $($word:ident $ordering:ident),*) => {$(paste! {
        unsafe_fn!([<atomic_store_ $word _32_ $scope>](ptr: *mut u32, val: u32) -> () =
            mid::[<atomic_store_32_ $scope>](ptr, $ordering, val));
        unsafe_fn!([<atomic_store_ $word _64_ $scope>](ptr: *mut u64, val: u64) -> () =
            mid::[<atomic_store_64_ $scope>](ptr, $ordering, val));
    })*};
    (@orderings $scope:ident: $($word:ident $ordering:ident),*) => {$(
        scope!(@numbers $scope $word $ordering: u32 i32 f32 u64 i64 f64);
        scope!(@integers $scope $word $ordering: u32 i32 u64 i64);
    )*};
    (@numbers $scope:ident $word:ident $ordering:ident: $($type:ident)*) => {$(paste! {
        scope!(@updates $scope $word $ordering $type: add sub exch and or xor);
        unsafe_fn!([<atomic_fetch_cas_ $word _ $type _ $scope>](ptr: *mut $type, current: $type,
            new: $type) -> $type =
            mid::[<atomic_compare_and_swap_ $type _ $scope>](ptr, current, new, $ordering));
    })*};
    (@integers $scope:ident $word:ident $ordering:ident: $($type:ident)*) => {$(paste! {
        scope!(@updates $scope $word $ordering $type: min max);
        unsafe_fn!([<atomic_fetch_inc_ $word _ $type _ $scope>](ptr: *mut $type) -> $type =
            mid::[<atomic_fetch_add_ $type _ $scope>](ptr, $ordering, 1));
        unsafe_fn!([<atomic_fetch_dec_ $word _ $type _ $scope>](ptr: *mut $type) -> $type =
            mid::[<atomic_fetch_sub_ $type _ $scope>](ptr, $ordering, 1));
    })*};
    (@updates $scope:ident $word:ident $ordering:ident $type:ident: $($op:ident)*) => {$(paste! {
        unsafe_fn!([<atomic_fetch_ $op _ $word _ $type _ $scope>](ptr: *mut $type, val: $type)
            -> $type =
            mid::[<atomic_fetch_ $op _ $type _ $scope>](ptr, $ordering, val));
    })*};
}

scope!(block);
scope!(device);
scope!(system);
