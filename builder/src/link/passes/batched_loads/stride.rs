//! How far an address moves from one iteration to the next.

use super::chain::Chain;
use crate::llvm::{Module, Opcode, Value};

/// What each iteration adds to a pointer or a 64-bit integer, if that is a constant. It may wrap.
pub(super) fn of(module: Module, chain: &Chain, value: Value) -> Option<u64> {
    if value.opcode() == Opcode::PHI && value.block() == chain.head {
        let next = value.incoming_from(chain.latch);
        let [first, added] = next.operands()[..] else {
            return None;
        };
        let is_counter = first == value && is_wide(value);
        return added
            .as_u64()?
            .checked_mul(scale(module, next).filter(|_| is_counter)?);
    }
    if !chain.computes(value) {
        return Some(0);
    }
    let [first, second] = value.operands()[..] else {
        return None;
    };
    let stride = |operand| of(module, chain, operand).filter(|_| is_wide(operand));
    match value.opcode() {
        Opcode::MUL => Some(stride(first)?.wrapping_mul(second.as_u64()?)),
        Opcode::SHL => stride(first)?.checked_shl(second.as_u64()?.try_into().ok()?),
        _ => {
            let scale = scale(module, value)?;
            Some(stride(first)?.wrapping_add(stride(second)?.wrapping_mul(scale)))
        }
    }
}

/// If this adds a multiple of its second operand to its first, that multiple.
fn scale(module: Module, instruction: Value) -> Option<u64> {
    match instruction.opcode() {
        Opcode::ADD => Some(1),
        Opcode::GET_ELEMENT_PTR if is_wide(instruction.operand(1)) => {
            Some(module.size_of(instruction.indexed_type()))
        }
        _ => None,
    }
}

fn is_wide(value: Value) -> bool {
    value.ty().int_width() == Some(64) || value.ty().address_space().is_some()
}
