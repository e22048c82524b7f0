//! Sends every load from a `&[T]` parameter through the read-only cache (`ld.global.nc`).

use crate::{
    link::{diagnostic::Outcome, inputs::Inputs, program::Program},
    llvm::{IrBuilder, Opcode, space},
};

pub(super) fn run(program: &mut Program) -> Outcome {
    let global = program.module.context().pointer(space::GLOBAL);
    for (kernel, function) in program.entries() {
        let inputs = Inputs::of(kernel, function);
        for load in function.instructions() {
            if inputs.read_by(load).is_some() {
                // LLVM folds the cast away where it can infer the space itself.
                let builder = IrBuilder::before(load);
                load.set_operand(
                    0,
                    builder.cast(Opcode::ADDR_SPACE_CAST, load.operand(0), global),
                );
                load.set_metadata("invariant.load", &[]);
            }
        }
    }
    Ok(())
}
