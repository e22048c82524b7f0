//! Puts `(m & a) | (!m & b)` back together, which the GPU does in one instruction.
//!
//! The halves share no bit, so LLVM scatters them among the terms of any sum that they are part of.
//! SHA-2, SHA-1 and MD5 have one such sum in each round.

use crate::{
    link::{diagnostic::Outcome, program::Program},
    llvm::{IrBuilder, Opcode, Value},
};

/// The search for a pair is quadratic, and a round of a hash has under ten terms.
const MOST_TERMS: usize = 16;

pub(super) fn run(program: &mut Program) -> Outcome {
    let mut changed = false;
    for sum in program.module.instructions() {
        if sum.opcode() != Opcode::ADD || is_partial_sum(sum) {
            continue;
        }
        let Some(mut terms) = terms(sum) else {
            continue;
        };
        let mut pairs = (0..terms.len()).flat_map(|i| (0..i).map(move |j| (i, j)));
        let Some((later, earlier)) =
            pairs.find(|&(i, j)| are_halves(terms[i], terms[j]) || are_halves(terms[j], terms[i]))
        else {
            continue;
        };
        let builder = IrBuilder::before(sum);
        terms[later] = builder.binary(Opcode::OR, terms[later], terms[earlier]);
        terms.remove(earlier);
        let add = |total, term| builder.binary(Opcode::ADD, total, term);
        sum.replace_uses_with(terms[1..].iter().copied().fold(terms[0], add));
        changed = true;
    }
    if changed {
        program.module.run_passes("function(dce)", None)
    } else {
        Ok(())
    }
}

fn is_partial_sum(value: Value) -> bool {
    value.opcode() == Opcode::ADD
        && value.is_instruction()
        && matches!(value.users()[..], [user] if user.opcode() == Opcode::ADD && user.block() == value.block())
}

/// From left to right.
fn terms(sum: Value) -> Option<Vec<Value>> {
    let (mut pending, mut terms) = (vec![sum.operand(1), sum.operand(0)], Vec::new());
    while let Some(value) = pending.pop() {
        if is_partial_sum(value) {
            pending.extend([value.operand(1), value.operand(0)]);
        } else {
            terms.push(value);
        }
        if pending.len() + terms.len() > MOST_TERMS {
            return None;
        }
    }
    Some(terms)
}

/// Whether these are `m & a` and `!m & b`.
fn are_halves(set: Value, clear: Value) -> bool {
    let inverts_mask = |value: Value| {
        value.opcode() == Opcode::XOR
            && value.operand(1) == value.ty().all_ones()
            && set.operands().contains(&value.operand(0))
    };
    set.opcode() == Opcode::AND
        && clear.opcode() == Opcode::AND
        && clear.operands().into_iter().any(inverts_mask)
}
