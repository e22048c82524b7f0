//! Instructions on addresses: conversions between spaces, and hints to the caches.

use olivine_ptx::Type;

use super::modifiers;
use crate::decode::{Decode, Decoded, Refusal};
use crate::fault::Outcome;
use crate::memory::window;
use crate::op::{Action, AddressSpace, Op};
use crate::program::Preset;
use crate::registers::{LANES, Mask, lanes_of, vectorised};
use crate::run::Context;
use crate::run::special::Special;

const RANK_BITS: u64 = (window::SPAN - 1) >> window::SHARED_RANK_SHIFT << window::SHARED_RANK_SHIFT;

/// `cvta`.
pub(super) fn decode_convert(d: &mut Decode) -> Decoded {
    let (to_space, space) = (d.take("to"), modifiers::space(d));
    let ty = d.take_type()?;
    d.bind(&[ty])?;
    let base = match space {
        AddressSpace::Shared => window::SHARED,
        AddressSpace::Local => window::LOCAL,
        AddressSpace::Generic | AddressSpace::Global => {
            let (result, input) = (d.draft.results[0], d.draft.inputs[0]);
            return d.emit_copy(result, input);
        }
    };
    d.input_constant(base);
    if to_space {
        // An address of another space becomes one that is out of bounds in this.
        d.emit(
            |registers, op| {
                registers.map2(op, |address: u64, base: u64| {
                    if window::contains(base, address) {
                        address - base
                    } else {
                        0
                    }
                })
            },
            0,
        )
    } else {
        d.emit(
            vectorised!(|registers, op| registers
                .map2(op, |address: u32, base: u64| base | u64::from(address))),
            0,
        )
    }
}

/// `isspacep`.
pub(super) fn decode_test(d: &mut Decode) -> Decoded {
    let spaces = [
        "global",
        "const",
        "shared",
        "shared::cta",
        "shared::cluster",
        "local",
        "param",
        "param::entry",
    ];
    let space = d
        .take_one(&spaces)
        .ok_or_else(|| Refusal::invalid("it names no state space"))?;
    d.bind(&[Type::U64])?;
    d.emit_action(Action::Effect(test), space as u32)
}

fn test(context: &mut Context<'_>, op: &Op) -> Outcome {
    let mut result: Mask = 0;
    for lane in lanes_of(context.active()) {
        let address = context.warp.registers.row(op.slots[1])[lane];
        let holds = match op.aux {
            0 | 1 => {
                let found = context
                    .tools
                    .cache
                    .find(&context.grid.device.memory, address);
                let is_constant = found.is_some_and(|found| {
                    matches!(found.purpose, crate::memory::Purpose::Constant(_))
                });
                address < window::DEVICE_END && is_constant == (op.aux == 1)
            }
            2 | 3 => {
                window::contains(window::SHARED, address)
                    && rank_of(address, context.warp.rank as u64) == context.warp.rank as u64
            }
            4 => window::contains(window::SHARED, address),
            5 => window::contains(window::LOCAL, address),
            _ => window::contains(window::PARAMETERS, address),
        };
        result |= Mask::from(holds) << lane;
    }
    context.warp.registers.set_predicate(op.slots[0], result);
    context.pass_on_undefined(op);
    Ok(())
}

/// The rank of the block that a shared address, generic or not, points into.
fn rank_of(address: u64, own_rank: u64) -> u64 {
    ((address & RANK_BITS) >> window::SHARED_RANK_SHIFT)
        .checked_sub(1)
        .unwrap_or(own_rank)
}

/// `mapa`.
pub(super) fn decode_map(d: &mut Decode) -> Decoded {
    d.take("shared::cluster");
    let ty = d.take_type()?;
    d.bind(&[ty, Type::U32])?;
    // A rank that no cluster has stays one, and is out of bounds when it is used.
    d.emit(
        |registers, op| {
            registers.each(op, &|[address, rank, ..]| {
                address & !RANK_BITS
                    | (u64::from(rank as u32).min(30) + 1) << window::SHARED_RANK_SHIFT
            })
        },
        0,
    )
}

/// `getctarank`.
pub(super) fn decode_rank(d: &mut Decode) -> Decoded {
    d.take("shared::cluster");
    let ty = d.take_type()?;
    d.bind(&[ty])?;
    let own_rank = d.preset(Preset::Special(Special::Rank));
    d.draft.inputs.push(own_rank);
    d.emit(
        |registers, op| registers.each(op, &|[address, own_rank, ..]| rank_of(address, own_rank)),
        0,
    )
}

/// Prefetches and cache policies, which change no result.
pub(super) fn decode_hint(d: &mut Decode) -> Decoded {
    d.take_all(|_| true);
    (0..d.operand_count()).try_for_each(|index| d.operand(index).map(drop))?;
    if d.opcode() != "createpolicy" {
        return Ok(());
    }
    d.result(0)?;
    d.emit(
        |registers, op| registers.set_row(op.slots[0], &[0; LANES]),
        0,
    )
}
