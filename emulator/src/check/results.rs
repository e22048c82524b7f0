//! Decides whether uninitialised bytes that were stored to global memory are a result, or padding.
//!
//! Padding, and the unused part of an enum, is stored along with the rest of its value. So a store
//! is let pass if the same thread also left initialised bytes in or beside it.

use super::definedness::{self, Undefined, Use};
use super::describe;
use super::race::Access;
use crate::effects::locate::{Region, Target};
use crate::effects::low_bytes;
use crate::fault::Outcome;
use crate::memory::{Allocation, PAGE_BYTES, lock};
use crate::op::Op;
use crate::registers::{Mask, lanes_of};
use crate::run::{Context, Grid};

/// The stores that one cluster keeps to look at.
const MOST_SUSPECTS: usize = 4096;
/// The widest gap between the fields of one value.
const GAP_BYTES: u64 = 16;
/// The largest value.
const VALUE_BYTES: u64 = 4096;

/// The furthest that padding in shared memory is from the written part of its value.
const REACH_BYTES: usize = 128;

/// Whether nothing is initialised anywhere near an offset.
pub(super) fn is_remote(undefined: &[u8], offset: usize) -> bool {
    let near = offset.saturating_sub(REACH_BYTES)..undefined.len().min(offset + REACH_BYTES);
    undefined[near].iter().fold(0xFF, |all, bits| all & bits) == 0xFF
}

/// A store that may turn out to be a fault, once its thread has made all its others.
pub(crate) struct Suspect {
    address: u64,
    size: u64,
    access: Access,
    undefined: Undefined,
}

pub(super) fn suspect(context: &mut Context<'_>, op: &Op, target: &Target, lanes: Mask) {
    let Region::Global(address) = target.region else {
        return;
    };
    let Some(base) = context
        .tools
        .cache
        .found(address)
        .map(|allocation| allocation.base)
    else {
        return;
    };
    let (agent, element) = (context.block().agent, usize::from(op.access.element));
    for lane in lanes_of(lanes).take(MOST_SUSPECTS - context.cluster.suspects.len()) {
        let of_input = |&slot| {
            context
                .warp
                .definedness
                .get(slot, lane)
                .and_then(|undefined| undefined.masked(low_bytes(element)))
        };
        let elements = || op.inputs()[1..].iter().map(of_input);
        let bytes = || {
            elements().flat_map(|found| {
                found
                    .map_or(0, |undefined| undefined.bits)
                    .to_le_bytes()
                    .into_iter()
                    .take(element)
            })
        };
        // Padding comes in whole bytes. Part of a byte is the trace of a computation.
        let is_mixed =
            |undefined: Undefined| undefined.computed && undefined.bits != low_bytes(element);
        let looks_padded = !elements().flatten().any(is_mixed)
            && bytes().any(|bits| bits == 0)
            && bytes().all(|bits| bits == 0 || bits == 0xFF);
        let remote = elements().flatten().find(|undefined| undefined.remote);
        if let Some(undefined) = remote.or(elements().flatten().next().filter(|_| !looks_padded)) {
            let access =
                Access::new(agent, 0, context.pc, true, None).by_thread(context.warp.thread(lane));
            context.cluster.suspects.push(Suspect {
                address: base + target.offsets[lane],
                size: op.access.size() as u64,
                access,
                undefined,
            });
        }
    }
}

/// Judges a finished cluster's suspects.
pub(crate) fn settle(grid: &Grid<'_>, suspects: &mut Vec<Suspect>) -> Outcome {
    if grid.has_panicked() {
        suspects.clear();
    }
    for Suspect {
        address,
        size,
        access,
        undefined,
    } in suspects.drain(..)
    {
        let Ok((allocation, offset)) = grid.device.memory.range(address, size) else {
            continue;
        };
        let is_overwritten =
            (offset..offset + size).all(|at| inspect(&allocation, at, access) != Some(false));
        let before = (offset.saturating_sub(VALUE_BYTES)..offset).rev();
        let after = offset + size..allocation.len.min(offset + size + VALUE_BYTES);
        let is_padding = !undefined.remote
            && (has_neighbour(&allocation, before, access)
                || has_neighbour(&allocation, after, access));
        if !is_overwritten && !is_padding {
            let thread = grid
                .plan
                .shape
                .name_thread(access.agent - grid.first_agent(), access.thread());
            let fault = definedness::fault(
                grid,
                access.pc().unwrap_or(0),
                &thread,
                undefined,
                Use::Result,
            );
            return Err(fault
                .note(format!(
                    "it is stored at {}",
                    describe::place(grid, Region::Global(address), offset)
                ))
                .into());
        }
    }
    Ok(())
}

/// Whether a byte is initialised, if the thread of `access` was the last to write it.
fn inspect(allocation: &Allocation, offset: u64, access: Access) -> Option<bool> {
    let mut shadow = lock(allocation.shadows.get((offset / PAGE_BYTES) as usize)?);
    let offset = (offset % PAGE_BYTES) as usize;
    shadow
        .last_written_by(offset, access)
        .then(|| shadow.undefined_bits().is_none_or(|bits| bits[offset] == 0))
}

/// Whether the thread's run of stores, followed along `offsets`, has an initialised byte.
fn has_neighbour(
    allocation: &Allocation,
    offsets: impl Iterator<Item = u64>,
    access: Access,
) -> bool {
    let mut gap = 0;
    for offset in offsets {
        match inspect(allocation, offset, access) {
            Some(true) => return true,
            Some(false) => gap = 0,
            None if gap == GAP_BYTES => break,
            None => gap += 1,
        }
    }
    false
}
