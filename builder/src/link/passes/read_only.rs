//! Sends every load from a `&[T]` parameter through the read-only cache (`ld.global.nc`).

use std::collections::HashSet;

use crate::{
    link::{diagnostic::Outcome, kernel::Access, pointers, program::Program},
    llvm::{IrBuilder, Opcode, Ordering, Value, space},
};

pub(super) fn run(program: &mut Program) -> Outcome {
    let global = program.module.context().pointer(space::GLOBAL);
    for (kernel, function) in program.entries() {
        let accesses = kernel.facts.iter().flat_map(|facts| &facts.parameters);
        let parameters = function.parameters().into_iter().zip(accesses);
        let read_only: HashSet<Value> = parameters
            .filter(|(_, access)| **access == Access::ReadOnly)
            .map(|(parameter, _)| parameter)
            .collect();
        for load in function
            .instructions()
            .into_iter()
            .filter(|&instruction| is_plain_load(instruction))
        {
            let pointer = load.operand(0);
            let bases = pointers::bases(pointer);
            if !bases.is_empty() && bases.iter().all(|base| read_only.contains(base)) {
                // LLVM folds the cast away where it can infer the space itself.
                load.set_operand(
                    0,
                    IrBuilder::before(load).cast(Opcode::ADDR_SPACE_CAST, pointer, global),
                );
                load.set_metadata("invariant.load", &[]);
            }
        }
    }
    Ok(())
}

fn is_plain_load(instruction: Value) -> bool {
    instruction.opcode() == Opcode::LOAD
        && !instruction.is_volatile()
        && instruction.ordering() == Ordering::NOT_ATOMIC
}
