//! Traces a pointer back to what it points into.

use std::collections::HashSet;

use crate::llvm::{Opcode, Value};

/// Every value that `pointer` may be an offset from: parameters, variables and allocas, or loads
/// and calls where the trail ends. Null and dangling pointers, which are never read, are left out.
///
/// LLVM's own search gives up after a few steps, or at a `select`.
pub(super) fn bases(pointer: Value) -> Vec<Value> {
    let mut pending = vec![pointer];
    let mut seen = HashSet::new();
    let mut bases = Vec::new();
    while let Some(value) = pending.pop() {
        if !seen.insert(value) {
            continue;
        }
        match value.opcode() {
            Opcode::GET_ELEMENT_PTR | Opcode::ADDR_SPACE_CAST | Opcode::FREEZE => {
                pending.push(value.operand(0))
            }
            Opcode::PHI => pending.extend(value.operands()),
            Opcode::SELECT => pending.extend([value.operand(1), value.operand(2)]),
            Opcode::CALL if is_masking(value) => pending.push(value.operand(0)),
            _ if is_dangling(value) => {}
            _ => bases.push(value),
        }
    }
    bases
}

fn is_masking(call: Value) -> bool {
    call.callee()
        .is_some_and(|callee| callee.is_intrinsic() && callee.name().starts_with("llvm.ptrmask."))
}

fn is_dangling(pointer: Value) -> bool {
    // Rust's dangling pointers are alignments. A larger constant may be a real address.
    const LARGEST_ALIGNMENT: u64 = 4096;
    let is_small = |address: Value| {
        address
            .as_u64()
            .is_some_and(|address| address <= LARGEST_ALIGNMENT)
    };
    pointer.is_zero()
        || pointer.is_undefined()
        || (pointer.opcode() == Opcode::INT_TO_PTR && is_small(pointer.operand(0)))
}
