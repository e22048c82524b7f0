//! A short cut for the two commonest accesses: a warp's lanes side by side, and all at one place.

use super::access::observer;
use super::plane::STRIPE;
use super::race::Observer;
use super::shadow::Shadow;
use crate::effects::locate::{Region, Target};
use crate::memory::{PAGE_BYTES, lock};
use crate::op::Op;
use crate::registers::Mask;
use crate::run::Context;

/// Checks and records a weak access that moves only initialised bytes, or says that it could not.
#[inline(always)]
pub(super) fn try_access(
    context: &mut Context<'_>,
    op: &Op,
    target: &Target,
    writes: bool,
) -> bool {
    if target.lanes != Mask::MAX || op.access.scope.is_some() {
        return false;
    }
    let (first, shift) = (target.offsets[0], op.access.size().trailing_zeros());
    let (mut from_stripe, mut from_first) = (first % (1 << (shift + STRIPE)), 0);
    for (lane, offset) in (0..).zip(&target.offsets) {
        from_stripe |= offset ^ (first + (lane << shift));
        from_first |= offset ^ first;
    }
    if from_stripe != 0 && (from_first != 0 || writes) {
        return false;
    }
    let Some(mut observer) = observer(context, op, writes) else {
        return false;
    };
    let mut guard;
    let (shadow, start) = match target.region {
        Region::Shared { rank, variable } => (
            &mut context.cluster.blocks[rank].shared[variable].shadow,
            first,
        ),
        Region::Global(address) => {
            let page = context
                .tools
                .cache
                .found(address)
                .and_then(|found| found.shadows.get((first / PAGE_BYTES) as usize));
            let Some(page) = page else { return false };
            guard = lock(page);
            (&mut *guard, first % PAGE_BYTES)
        }
        Region::Local | Region::Parameters => return false,
    };
    let bytes = start as usize
        ..start as usize
            + (1 << if from_stripe == 0 {
                shift + STRIPE
            } else {
                shift
            });
    if !writes
        && shadow
            .undefined_bits()
            .is_some_and(|bits| bits[bytes.clone()].iter().fold(0, |any, bits| any | bits) != 0)
    {
        return false;
    }
    if from_stripe != 0 {
        return context.warp.knowledge.is_empty()
            && read_together(shadow, &mut observer, bytes.start, shift);
    }
    observer.access = observer.access.striped();
    let recorded = shadow.try_stripe(&observer, bytes.start, shift + STRIPE);
    if recorded && writes {
        shadow.define(bytes);
    }
    recorded
}

/// Two lanes stand for all: whoever else wrote or writes these bytes is not one of the two.
fn read_together(
    shadow: &mut Shadow,
    observer: &mut Observer<'_>,
    start: usize,
    shift: u32,
) -> bool {
    let first = observer.access.thread();
    [first, first + 1].into_iter().all(|thread| {
        observer.access = observer.access.by_thread(thread);
        shadow
            .access(observer, start..start + (1 << shift), shift)
            .is_ok()
    })
}
