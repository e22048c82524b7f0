//! Points each instruction at the line that the user wrote.
//!
//! Left alone, nearly all would point into `core`, at the inside of `+` or of an iterator.

use crate::link::{diagnostic::Outcome, program::Program, sources::Owner};

pub(super) fn run(program: &mut Program) -> Outcome {
    if program.options.line_info {
        for instruction in program.module.instructions() {
            if let Some(frame) = program.sources.frame_of(instruction, Owner::Dependency) {
                instruction.set_location(Some(frame));
            }
        }
    }
    Ok(())
}
