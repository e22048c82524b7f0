//! `cp.async`. A copy reads when it is issued, and writes only when it is waited for, which is as
//! late as a GPU may. So a missing wait shows, with the checks or without.

use std::collections::VecDeque;

use olivine_ptx::{Operand, Type};

use super::load_store::{STAGED_ADDRESS, load, read_value, staged, store};
use super::locate::generic_address;
use super::{mbarrier, modifiers};
use crate::FindingKind;
use crate::check::definedness::{self, Cause, Undefined, Use};
use crate::decode::{Decode, Decoded, Refusal};
use crate::fault::Outcome;
use crate::op::{Action, AddressSpace, Effect, MemoryAccess, Op, STAGING};
use crate::registers::{LANES, Mask, Row, lanes_of};
use crate::run::Context;

/// A GPU holds only so many copies in flight. Past this many, the oldest lands.
const MOST_PENDING: usize = 1024;

/// A warp's copies that have not landed, oldest first.
#[derive(Default)]
pub(crate) struct Pending {
    copies: VecDeque<Copy>,
    /// How many groups each lane has committed.
    committed: [u32; LANES],
}

struct Copy {
    pc: u32,
    lanes: Mask,
    groups: [u32; LANES],
    addresses: Row,
    words: Vec<Row>,
    undefined: Vec<(usize, usize, Undefined)>,
}

impl Pending {
    pub fn clear(&mut self) {
        self.copies.clear();
    }
}

pub(super) fn decode(d: &mut Decode) -> Decoded {
    if d.take("reduce") || !d.take("async") {
        return Err(Refusal::new("only `cp.async` is covered"));
    }
    if d.take("bulk") {
        return super::bulk_copy::decode(d);
    }
    let commit: Effect = |context, _| {
        let lanes = context.active();
        lanes_of(lanes).for_each(|lane| {
            context.warp.copies.committed[lane] =
                context.warp.copies.committed[lane].wrapping_add(1)
        });
        Ok(())
    };
    match d.take_one(&["commit_group", "wait_group", "wait_all", "mbarrier"]) {
        Some(0) => d.emit_action(Action::Effect(commit), 0),
        Some(1) => {
            let recent = d
                .constant(0)
                .ok_or_else(|| Refusal::invalid("its count is not a constant"))?;
            d.emit_action(Action::Effect(wait), recent.min(1 << 30) as u32 + 1)
        }
        Some(2) => d.emit_action(Action::Effect(wait), 0),
        Some(_) => {
            d.emit_action(Action::Effect(wait), 0)?;
            mbarrier::decode_copy_arrival(d)
        }
        None => decode_copy(d),
    }
}

/// Becomes two instructions, the read and then the promise to write, with the staging rows between.
fn decode_copy(d: &mut Decode) -> Decoded {
    let has_policy = d.take("L2::cache_hint");
    modifiers::cache_hints(d);
    let size = d.constant(2).filter(|size| matches!(size, 4 | 8 | 16));
    let (Some(size), true) = (
        size,
        d.take_one(&["shared", "shared::cta"]).is_some() && d.take("global"),
    ) else {
        return Err(Refusal::invalid(
            "it must copy 4, 8 or 16 bytes from global to shared memory",
        ));
    };
    if has_policy {
        d.operand(d.operand_count() - 1)?;
    }
    d.input_address(1, AddressSpace::Global)?;
    let mut ignores = false;
    if d.operand_count() - usize::from(has_policy) > 3 {
        ignores = !matches!(d.operand(3)?, Operand::Int(_)) && d.input(3, Type::Pred).is_ok();
        if !ignores {
            d.input(3, Type::U32)?;
        }
    } else {
        d.input_constant(size);
    }
    d.draft.op.access = MemoryAccess::plain(AddressSpace::Global, 4, size as u8 / 4);
    d.emit_action(Action::Effect(read_source), ignores.into())?;
    d.input_address(0, AddressSpace::Shared)?;
    d.draft.op.access = MemoryAccess::plain(AddressSpace::Shared, 4, size as u8 / 4);
    d.emit_action(Action::Effect(promise), 0)
}

/// Reads the source into the staging rows. What is past its length is zero.
fn read_source(context: &mut Context<'_>, op: &Op) -> Outcome {
    let (size, extent) = (op.access.size() as u32, op.slots[1]);
    definedness::require(context, extent, Use::Address)?;
    let registers = &context.warp.registers;
    let lens: [u32; LANES] = std::array::from_fn(|lane| match op.aux {
        0 => registers.row(extent)[lane] as u32,
        _ => size * (!registers.predicate(extent) >> lane & 1),
    });
    let whole = lanes_of(context.active())
        .filter(|&lane| lens[lane] == size)
        .fold(0, |mask, lane| mask | 1 << lane);
    let read = staged(op.access, false, op.slots[0], op.offset);
    context.with_lanes(whole, |context| load(context, &read))?;
    for lane in lanes_of(context.active() & !whole) {
        if lens[lane] > size {
            let summary = format!(
                "out of bounds: an asynchronous copy of {size} bytes reads {}",
                lens[lane]
            );
            return Err(context
                .fault(FindingKind::OutOfBounds, summary, lane, "copies here")
                .into());
        }
        let (start, mut words) = (generic_address(context, op, lane), [0; 4]);
        for byte in 0..lens[lane] as usize {
            words[byte / 4] |=
                read_value(context, lane, start.wrapping_add(byte as u64), 1)? << (8 * (byte % 4));
        }
        read.results()
            .iter()
            .zip(words)
            .for_each(|(&slot, word)| context.warp.registers.row_mut(slot)[lane] = word);
        context.warp.definedness.define(read.results(), 1 << lane);
    }
    Ok(())
}

fn promise(context: &mut Context<'_>, op: &Op) -> Outcome {
    let (lanes, pc) = (context.active(), context.pc);
    let write = staged(op.access, true, op.slots[0], op.offset);
    let rows = &write.inputs()[1..];
    let warp = &mut *context.warp;
    let mut copy = Copy {
        pc,
        lanes,
        groups: warp.copies.committed,
        addresses: warp
            .registers
            .row(op.slots[0])
            .map(|base| base.wrapping_add_signed(op.offset)),
        words: rows.iter().map(|&slot| *warp.registers.row(slot)).collect(),
        undefined: Vec::new(),
    };
    // From now until it is waited for, the target holds junk, and any other access to it is a race.
    for (word, &slot) in rows.iter().enumerate() {
        warp.registers.set_row(slot, &[0xCDCD_CDCD; LANES]);
        for lane in lanes_of(if context.grid.checks { lanes } else { 0 }) {
            copy.undefined.extend(
                warp.definedness
                    .get(slot, lane)
                    .map(|undefined| (word, lane, undefined)),
            );
            warp.definedness.set(
                slot,
                lane,
                Some(Undefined::new(u32::MAX.into(), Cause::Register, pc)),
            );
        }
    }
    store(context, &write)?;
    context.warp.copies.copies.push_back(copy);
    match context.warp.copies.copies.len() {
        ..=MOST_PENDING => Ok(()),
        _ => context
            .warp
            .copies
            .copies
            .pop_front()
            .map_or(Ok(()), |oldest| land(context, &oldest, oldest.lanes)),
    }
}

/// `aux` is one more than the number of recent groups that may stay pending, or 0 to wait for all.
fn wait(context: &mut Context<'_>, op: &Op) -> Outcome {
    let (mut copies, committed) = (
        std::mem::take(&mut context.warp.copies.copies),
        context.warp.copies.committed,
    );
    for copy in &mut copies {
        let is_due = |&lane: &usize| committed[lane].wrapping_sub(copy.groups[lane]) >= op.aux;
        let due = lanes_of(copy.lanes & context.active())
            .filter(is_due)
            .fold(0, |mask, lane| mask | 1 << lane);
        if due != 0 {
            land(context, copy, due)?;
            copy.lanes &= !due;
        }
    }
    copies.retain(|copy| copy.lanes != 0);
    context.warp.copies.copies = copies;
    Ok(())
}

fn land(context: &mut Context<'_>, copy: &Copy, lanes: Mask) -> Outcome {
    let write = staged(
        MemoryAccess::plain(AddressSpace::Shared, 4, copy.words.len() as u8),
        true,
        STAGED_ADDRESS,
        0,
    );
    let pc = std::mem::replace(&mut context.pc, copy.pc);
    context.with_lanes(lanes, |context| {
        let warp = &mut *context.warp;
        write
            .inputs()
            .iter()
            .zip([&copy.addresses].into_iter().chain(&copy.words))
            .for_each(|(&slot, row)| warp.registers.set_row(slot, row));
        warp.definedness.define(write.inputs(), lanes);
        for &(word, lane, undefined) in copy
            .undefined
            .iter()
            .filter(|entry| lanes >> entry.1 & 1 != 0)
        {
            warp.definedness
                .set(STAGING + word as u16, lane, Some(undefined));
        }
        store(context, &write)
    })?;
    context.pc = pc;
    Ok(())
}
