//! `cp.async.bulk` between global and shared memory, without tensor maps.
//!
//! The thread that issues a copy makes it at once. So the checks find another thread that does not
//! wait for the copy, but not the issuing thread itself.

use olivine_ptx::Type;

use super::load_store::{load, staged, store};
use super::{mbarrier, modifiers};
use crate::FindingKind;
use crate::check::definedness::{self, Use};
use crate::decode::{Decode, Decoded, Refusal};
use crate::fault::Outcome;
use crate::op::{Action, AddressSpace, MemoryAccess, Op};
use crate::registers::lanes_of;
use crate::run::Context;

/// The unit of a copy's size and of its addresses' alignment.
const CHUNK_BYTES: u32 = 16;

pub(super) fn decode(d: &mut Decode) -> Decoded {
    if d.take("commit_group") {
        return Ok(());
    }
    if d.take("wait_group") {
        d.take("read");
        return d
            .constant(0)
            .map(drop)
            .ok_or_else(|| Refusal::invalid("its count is not a constant"));
    }
    if d.take_one(&["tensor", "prefetch", "multicast::cluster"])
        .is_some()
    {
        return Err(Refusal::new(
            "tensor, prefetch and multicast copies are not covered",
        ));
    }
    modifiers::cache_hints(d);
    let (target, source) = (modifiers::space(d), modifiers::space(d));
    let completion = match (target, source) {
        (AddressSpace::Shared, AddressSpace::Global | AddressSpace::Shared) => {
            "mbarrier::complete_tx::bytes"
        }
        (AddressSpace::Global, AddressSpace::Shared) => "bulk_group",
        _ => return Err(Refusal::invalid("it must copy to or from shared memory")),
    };
    if !d.take(completion) {
        return Err(Refusal::invalid(format!("it needs `.{completion}`")));
    }
    // An instruction has one constant offset, so the source's is passed as an input.
    d.input_address(1, source)?;
    d.input_constant(d.draft.op.offset as u64);
    d.input(2, Type::U32)?;
    d.input_address(0, target)?;
    d.draft.op.access = MemoryAccess::plain(target, 4, 4);
    d.emit_action(
        Action::Effect(copy),
        (source == AddressSpace::Shared).into(),
    )?;
    if target == AddressSpace::Shared {
        mbarrier::decode_bulk_completion(d, 3, 2)?;
    }
    Ok(())
}

fn copy(context: &mut Context<'_>, op: &Op) -> Outcome {
    let [source, source_offset, size, target] = [0, 1, 2, 3].map(|index| op.slots[index]);
    let space = if op.aux != 0 {
        AddressSpace::Shared
    } else {
        AddressSpace::Global
    };
    definedness::require(context, size, Use::Address)?;
    for lane in lanes_of(context.active()) {
        let size = context.warp.registers.row(size)[lane] as u32;
        if !size.is_multiple_of(CHUNK_BYTES) {
            let summary = format!(
                "misaligned bulk copy: its {size} bytes are not a multiple of {CHUNK_BYTES}"
            );
            return Err(context
                .fault(FindingKind::Misaligned, summary, lane, "copies here")
                .into());
        }
        let source_offset = context.warp.registers.row(source_offset)[lane] as i64;
        for at in (0..i64::from(size)).step_by(CHUNK_BYTES as usize) {
            let read = staged(
                MemoryAccess { space, ..op.access },
                false,
                source,
                source_offset.wrapping_add(at),
            );
            let write = staged(op.access, true, target, op.offset.wrapping_add(at));
            context.with_lanes(1 << lane, |context| {
                load(context, &read).and_then(|()| store(context, &write))
            })?;
        }
    }
    Ok(())
}
