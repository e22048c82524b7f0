//! The buffers that a kernel only reads. A load from one gives the same value at any time.

use std::collections::HashMap;

use super::{
    kernel::{Access, Kernel},
    pointers,
};
use crate::llvm::{Opcode, Value};

/// One buffer. Its size in bytes is `element_size` times each of `lengths`.
#[derive(Clone)]
pub(super) struct Input {
    pub start: Value,
    pub element_size: u64,
    pub lengths: Vec<Value>,
}

/// One kernel's inputs, by the parameter that points to each.
pub(super) struct Inputs(HashMap<Value, Input>);

impl Inputs {
    pub fn of(kernel: &Kernel, function: Value) -> Self {
        let parameters = function.parameters();
        let accesses = kernel.facts.iter().flat_map(|facts| &facts.parameters);
        let inputs = accesses.enumerate().filter_map(|(index, access)| {
            let Access::ReadOnly {
                element_size,
                lengths,
            } = *access
            else {
                return None;
            };
            let input = Input {
                start: parameters[index],
                element_size,
                lengths: parameters[index + 1..][..lengths].to_vec(),
            };
            Some((input.start, input))
        });
        Self(inputs.collect())
    }

    /// If `instruction` is a load from inputs alone, those that it may read.
    pub fn read_by(&self, instruction: Value) -> Option<Vec<&Input>> {
        let is_plain_load = instruction.opcode() == Opcode::LOAD && instruction.is_plain_access();
        let bases = is_plain_load.then(|| pointers::bases(instruction.operand(0)))?;
        let inputs: Vec<_> = bases
            .iter()
            .map(|base| self.0.get(base))
            .collect::<Option<_>>()?;
        (!inputs.is_empty()).then_some(inputs)
    }
}
