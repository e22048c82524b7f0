//! Hides from libNVVM the values about which it assumes what C allows and Rust does not.
//!
//! Each passes through a `mov` of inline PTX, which `ptxas` removes.
//!
//! - It takes `sext(a + 1)` for `sext(a) + 1`, though the sum may wrap. That breaks `slice::sort`,
//!   and no option stops it.
//! - It takes a flip of a float's sign bit for `neg`, which does not keep the bits of a NaN.

use crate::{
    link::diagnostic::Outcome,
    llvm::{IrBuilder, Module, Opcode, Type, TypeKind, Value},
};

pub(super) fn hide(module: Module) -> Outcome {
    // libNVVM would split vectors later, and then see through them.
    module.run_passes("function(scalarizer)", None)?;
    for instruction in module.instructions() {
        match instruction.opcode() {
            // A shift up and down again is a sign extension too.
            Opcode::SEXT | Opcode::ASHR => hide_operand(instruction, 0),
            Opcode::GET_ELEMENT_PTR => hide_narrow_indices(instruction),
            Opcode::BIT_CAST if is_float(instruction.ty()) => hide_operand(instruction, 0),
            Opcode::BIT_CAST if is_float(instruction.operand(0).ty()) => hide_result(instruction),
            _ => {}
        }
    }
    Ok(())
}

fn is_float(ty: Type) -> bool {
    matches!(ty.kind(), TypeKind::FLOAT | TypeKind::DOUBLE)
}

/// An index that is narrower than a pointer is sign-extended.
fn hide_narrow_indices(address: Value) {
    for (position, index) in (0..).zip(address.operands()) {
        if index.ty().int_width().is_some_and(|bits| bits < 64) {
            hide_operand(address, position);
        }
    }
}

fn hide_operand(instruction: Value, position: u32) {
    let operand = instruction.operand(position);
    if !operand.is_constant() {
        instruction.set_operand(position, opaque(&IrBuilder::before(instruction), operand));
    }
}

fn hide_result(cast: Value) {
    let builder = IrBuilder::before(cast);
    let bits = builder.cast(Opcode::BIT_CAST, cast.operand(0), cast.ty());
    cast.replace_with(opaque(&builder, bits));
}

/// The same integer. One that is too wide for a register, and so for an index, comes back as it is.
fn opaque(builder: &IrBuilder, value: Value) -> Value {
    let (bits, constraints) = match value.ty().int_width() {
        Some(..=16) => (16, "=h,h"),
        Some(17..=32) => (32, "=r,r"),
        Some(33..=64) => (64, "=l,l"),
        _ => return value,
    };
    // A cast to the same type gives the value itself.
    let register = builder.cast(Opcode::ZEXT, value, value.ty().context().int(bits));
    let copy = format!("mov.b{bits} $0, $1;");
    let hidden = builder.pure_assembly(register.ty(), &copy, constraints, &[register]);
    builder.cast(Opcode::TRUNC, hidden, value.ty())
}
