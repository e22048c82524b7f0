//! `ldmatrix` and `stmatrix`: 8×8 matrices of 16-bit elements, spread over a warp.
//!
//! Lane `8m + r` gives the address of row `r` of matrix `m`. In that matrix's register, lane `l`
//! holds elements `2(l % 4)` and the next of row `l / 4`; with `.trans`, of that column.

use olivine_ptx::Type;

use super::load_store::{load, staged, store};
use super::modifiers;
use crate::check::definedness::Undefined;
use crate::check::{divergence, ordering};
use crate::decode::{Decode, Decoded, Refusal};
use crate::fault::Outcome;
use crate::op::{Action, MemoryAccess, Op, STAGING, Slot};
use crate::registers::{LANES, Mask};
use crate::run::Context;

pub(super) fn decode(d: &mut Decode) -> Decoded {
    let (transposes, space) = (d.take("trans"), modifiers::space(d));
    let count = d.take_one(&["x1", "x2", "x4"]).map(|index| 1 << index);
    let (Some(count), true) = (
        count,
        d.take("sync") && d.take("aligned") && d.take("m8n8") && d.take("b16"),
    ) else {
        return Err(Refusal::new("only `.m8n8` with `.b16` is covered"));
    };
    let loads = d.opcode() == "ldmatrix";
    let space = d.input_address(loads.into(), space)?;
    if loads {
        d.result_vector(0, count)?
    } else {
        d.input_vector(1, count, Type::B32)?
    }
    d.input_constant(Mask::MAX.into());
    d.draft.op.access = MemoryAccess::plain(space, 4, 4);
    d.emit_action(
        Action::WarpEffect(if loads { load_matrices } else { store_matrices }),
        transposes.into(),
    )
}

/// One element: a row of the register file, a lane, and which half of the word.
type Element = (Slot, usize, usize);

/// Where an element of a matrix is in the staged rows of memory, and where in its register.
fn places(op: &Op, matrix: usize, register: Slot) -> impl Iterator<Item = (Element, Element)> {
    let transposes = op.aux != 0;
    (0..2 * LANES).map(move |index| {
        let (row, column) = if transposes {
            (index % 8, index / 8)
        } else {
            (index / 8, index % 8)
        };
        (
            (STAGING + column as Slot / 2, 8 * matrix + row, column % 2),
            (register, index / 2, index % 2),
        )
    })
}

fn move_element(
    context: &mut Context<'_>,
    (to, to_lane, to_half): Element,
    (from, from_lane, from_half): Element,
) {
    let place = |old: u64, new: u64| {
        old & 0xFFFF_0000 >> (16 * to_half) | (new >> (16 * from_half) & 0xFFFF) << (16 * to_half)
    };
    let value = context.warp.registers.row(from)[from_lane];
    let word = &mut context.warp.registers.row_mut(to)[to_lane];
    *word = place(*word, value);
    let definedness = &mut context.warp.definedness;
    let (old, new) = (
        definedness.get(to, to_lane),
        definedness.get(from, from_lane),
    );
    if let Some(either) = new.or(old) {
        let bits = |undefined: Option<Undefined>| undefined.map_or(0, |undefined| undefined.bits);
        definedness.set(
            to,
            to_lane,
            either.spread().masked(place(bits(old), bits(new))),
        );
    }
}

fn row_lanes(matrices: usize) -> Mask {
    Mask::MAX >> (LANES - 8 * matrices)
}

/// The whole warp makes the access, so its lanes meet before and after it.
pub(super) fn as_one_access(
    context: &mut Context<'_>,
    lanes: Mask,
    access: impl FnOnce(&mut Context<'_>) -> Outcome,
) -> Outcome {
    divergence::check_whole_warp(context)?;
    ordering::meet_in_warp(context, Mask::MAX);
    context.with_lanes(lanes, access)?;
    ordering::meet_in_warp(context, Mask::MAX);
    Ok(())
}

fn load_matrices(context: &mut Context<'_>, op: &Op) -> Outcome {
    let rows = staged(op.access, false, op.inputs()[0], op.offset);
    as_one_access(context, row_lanes(op.results.into()), |context| {
        load(context, &rows)
    })?;
    for (matrix, &register) in op.results().iter().enumerate() {
        places(op, matrix, register)
            .for_each(|(memory, register)| move_element(context, register, memory));
    }
    Ok(())
}

fn store_matrices(context: &mut Context<'_>, op: &Op) -> Outcome {
    let registers = &op.inputs()[1..op.inputs().len() - 1];
    for (matrix, &register) in registers.iter().enumerate() {
        places(op, matrix, register)
            .for_each(|(memory, register)| move_element(context, memory, register));
    }
    let rows = staged(op.access, true, op.inputs()[0], op.offset);
    as_one_access(context, row_lanes(registers.len()), |context| {
        store(context, &rows)
    })
}
