//! Decides what a panic does. For now it reaches the handler, which traps.

use crate::link::{diagnostic::Outcome, program::Program};

pub(super) fn run(_program: &mut Program) -> Outcome {
    Ok(())
}
