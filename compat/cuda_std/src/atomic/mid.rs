//! Atomic operations on pointers, named `atomic_OPERATION_TYPE_SCOPE`, with an [`Ordering`].
//!
//! Each is atomic for the threads of its scope: `block`, `device` or `system`. An update returns
//! the value before it.
//!
//! # Safety
//! The pointer is valid and aligned, and whatever accesses it meanwhile is atomic and in the scope.

// The module's docs cover each of these generated functions.
#![allow(missing_docs, clippy::missing_safety_doc)]

use core::sync::atomic::Ordering;

use olivine_device::atomic::{Atomic, Block, Device, System, fence};
use pastey::paste;

macro_rules! unsafe_fn {
    ($name:ident($($params:tt)*) -> $result:ty = $body:expr) => {
        #[inline(always)]
        pub unsafe fn $name($($params)*) -> $result {
            // SAFETY: the caller keeps the module's contract.
            unsafe { $body }
        }
    };
}
pub(super) use unsafe_fn;

macro_rules! scope {
    ($scope:ident $marker:ident) => {paste! {
        /// A fence for this scope. A relaxed one does nothing.
        #[inline(always)]
        pub fn [<$scope _thread_fence>](ordering: Ordering) {
            if ordering != Ordering::Relaxed {
                fence::<$marker>(ordering);
            }
        }

        scope!(@words $scope $marker: u32 32, u64 64);
        scope!(@numbers $scope $marker: u32 u32, i32 u32, f32 u32, u64 u64, i64 u64, f64 u64);
        scope!(@updates $scope $marker [min = fetch_min, max = fetch_max] u32 i32 u64 i64);
    }};
    (@words $scope:ident $marker:ident: $($type:ident $bits:literal),*) => {$(paste! {
        unsafe_fn!([<atomic_load_ $bits _ $scope>](ptr: *mut $type, ordering: Ordering) -> $type =
            Atomic::<_, $marker>::from_ptr(ptr).load(ordering));
        unsafe_fn!([<atomic_store_ $bits _ $scope>](ptr: *mut $type, ordering: Ordering,
            val: $type) -> () =
            Atomic::<_, $marker>::from_ptr(ptr).store(val, ordering));
    })*};
    (@numbers $scope:ident $marker:ident: $($type:ident $word:ident),*) => {$(paste! {
        scope!(@updates $scope $marker [add = fetch_add, sub = fetch_sub, exch = swap] $type);
        scope!(@logic $scope $marker $type $word: and or xor);
        unsafe_fn!([<atomic_compare_and_swap_ $type _ $scope>](
            ptr: *mut $type, current: $type, new: $type, ordering: Ordering
        ) -> $type = {
            let atomic = Atomic::<_, $marker>::from_ptr(ptr);
            let (Ok(before) | Err(before)) = atomic.compare_exchange(current, new, ordering,
                when_unequal(ordering));
            before
        });
    })*};
    (@updates $scope:ident $marker:ident $operations:tt $($type:ident)*) => {
        $(scope!(@update $scope $marker $type $operations);)*
    };
    (@update $scope:ident $marker:ident $type:ident [$($op:ident = $method:ident),*]) => {$(paste! {
        unsafe_fn!([<atomic_fetch_ $op _ $type _ $scope>](ptr: *mut $type, ordering: Ordering,
            val: $type) -> $type =
            Atomic::<_, $marker>::from_ptr(ptr).$method(val, ordering));
    })*};
    (@logic $scope:ident $marker:ident $type:ident $word:ident: $($op:ident)*) => {$(paste! {
        unsafe_fn!([<atomic_fetch_ $op _ $type _ $scope>](ptr: *mut $type, ordering: Ordering,
            val: $type) -> $type = {
            let bits = $word::from_ne_bytes(val.to_ne_bytes());
            let before = Atomic::<$word, $marker>::from_ptr(ptr.cast()).[<fetch_ $op>](bits, ordering);
            $type::from_ne_bytes(before.to_ne_bytes())
        });
    })*};
}

scope!(block Block);
scope!(device Device);
scope!(system System);

/// A comparison that fails writes nothing, so it cannot release.
#[inline(always)]
fn when_unequal(ordering: Ordering) -> Ordering {
    match ordering {
        Ordering::Release => Ordering::Relaxed,
        Ordering::AcqRel => Ordering::Acquire,
        other => other,
    }
}
