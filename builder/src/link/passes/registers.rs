//! Unrolls the loops that keep a small array out of registers.
//!
//! An array on the stack goes to registers only once every index into it is a constant. LLVM weighs
//! a loop by its size alone, and leaves a large one rolled at the price of local memory.

use std::collections::{HashMap, HashSet};

use super::unroll_budget::{self, Candidate};
use crate::{
    link::{diagnostic::Outcome, program::Program},
    llvm::{Block, Opcode, Unroll, Value},
};

/// A thread has 255 registers.
const LARGEST_ARRAY: u64 = 1024;

/// Unrolling one loop can make the indices of another array constant.
const ROUNDS: usize = 3;

const UNROLL: &str = "function(loop(loop-rotate,indvars,loop-unroll-full),sroa,early-cse,\
                      instcombine<no-verify-fixpoint>,simplifycfg)";

pub(super) fn run(program: &mut Program) -> Outcome {
    let context = program.module.context();
    let mut marked_before = usize::MAX;
    for _ in 0..ROUNDS {
        let mut marks = HashSet::new();
        for function in program.module.functions() {
            for latches in loops_to_unroll(program, function) {
                let mark = context.loop_mark(Unroll::Full);
                marks.insert(mark);
                latches
                    .into_iter()
                    .for_each(|latch| latch.set_loop_mark(Some(mark)));
            }
        }
        if marks.is_empty() {
            break;
        }
        program.run_target_passes(UNROLL)?;
        // What is left has no constant trip count. The mark would have it unrolled in part, at any size.
        for instruction in program.module.instructions() {
            if instruction
                .loop_mark()
                .is_some_and(|mark| marks.contains(&mark))
            {
                instruction.set_loop_mark(None);
            }
        }
        if std::mem::replace(&mut marked_before, marks.len()) == marks.len() {
            break;
        }
    }
    Ok(())
}

/// The branches back to the head of each loop whose counter indexes an array that could be promoted.
fn loops_to_unroll(program: &Program, function: Value) -> Vec<Vec<Value>> {
    let is_small_array = |&instruction: &Value| {
        instruction.opcode() == Opcode::ALLOCA
            && program.module.size_of(instruction.allocated_type()) <= LARGEST_ARRAY
    };
    let arrays = function.instructions().into_iter().filter(is_small_array);
    let mut heads = HashMap::<Block, u64>::new();
    for array in arrays {
        let bytes = program.module.size_of(array.allocated_type());
        for counter in counters(array).into_iter().flatten() {
            let most = heads.entry(counter.block()).or_default();
            *most = unroll_budget::iterations(counter, bytes).max(*most);
        }
    }
    if heads.is_empty() {
        return Vec::new();
    }
    let blocks = function.blocks();
    let mut latches = blocks[0].back_edges();
    let candidates = blocks.into_iter().filter_map(|head| {
        Some(Candidate {
            head,
            iterations: *heads.get(&head)?,
            latches: latches.remove(&head)?,
        })
    });
    unroll_budget::affordable(candidates.collect())
}

/// The phis that every address in `array` is computed from, unless one depends on data or escapes.
fn counters(array: Value) -> Option<Vec<Value>> {
    let (mut pointers, mut indices) = (vec![array], Vec::new());
    let mut seen = HashSet::new();
    while let Some(pointer) = pointers.pop() {
        for user in pointer.users() {
            match user.opcode() {
                Opcode::GET_ELEMENT_PTR | Opcode::PHI | Opcode::SELECT if seen.insert(user) => {
                    pointers.push(user);
                    if user.opcode() == Opcode::GET_ELEMENT_PTR {
                        indices.extend(user.operands().into_iter().skip(1));
                    }
                }
                Opcode::STORE if user.operand(0) == pointer => return None,
                Opcode::CALL if !user.callee().is_some_and(is_intrinsic) => return None,
                _ => {}
            }
        }
    }
    while let Some(index) = indices.pop() {
        if index.is_constant() || !seen.insert(index) {
            continue;
        }
        match index.opcode() {
            Opcode::CALL if is_arithmetic(index) => indices.extend(index.arguments()),
            Opcode::CALL | Opcode::LOAD => return None,
            _ if index.is_argument() => return None,
            _ => indices.extend(index.operands()),
        }
    }
    Some(
        seen.into_iter()
            .filter(|value| value.opcode() == Opcode::PHI)
            .collect(),
    )
}

fn is_intrinsic(callee: Value) -> bool {
    callee.is_function() && callee.is_intrinsic()
}

fn is_arithmetic(call: Value) -> bool {
    call.callee()
        .is_some_and(|callee| is_intrinsic(callee) && !callee.name().starts_with("llvm.nvvm."))
}
