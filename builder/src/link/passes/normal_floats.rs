//! Drops the handling of subnormals from `rsqrt` where its argument cannot be one.
//!
//! That handling is three of its four instructions, and `epsilon + x * x + y * y` is a usual argument.

use crate::{
    link::{diagnostic::Outcome, program::Program},
    llvm::{IrBuilder, Opcode, Value},
};

const EXACT: &str = "llvm.nvvm.rsqrt.approx.f";
const FLUSHING: &str = "llvm.nvvm.rsqrt.approx.ftz.f";

const MAX_DEPTH: u32 = 8;

pub(super) fn run(program: &mut Program) -> Outcome {
    let Some(exact) = program.module.function(EXACT) else {
        return Ok(());
    };
    for call in exact.calls() {
        let argument = call.operand(0);
        if floor(argument, 0).is_some_and(|floor| floor >= f32::MIN_POSITIVE.into()) {
            let flushing = program.module.declare(FLUSHING, exact.value_type());
            call.replace_with(IrBuilder::before(call).call(flushing, &[argument]));
        }
    }
    Ok(())
}

/// A number, 0 or more, that `value` is never below. It may still be NaN.
fn floor(value: Value, depth: u32) -> Option<f64> {
    let floor_of = |index| floor(value.operand(index), depth + 1);
    let is_square = || value.operand(0) == value.operand(1);
    match value.opcode() {
        _ if depth > MAX_DEPTH => None,
        Opcode::FADD => Some(floor_of(0)?.max(floor_of(1)?)),
        Opcode::FMUL if is_square() => Some(0.0),
        Opcode::CALL if value.calls_named("llvm.fma.") && is_square() => floor_of(2),
        Opcode::CALL if value.calls_named("llvm.fabs.") => Some(0.0),
        _ => value.as_f64().filter(|&constant| constant >= 0.0),
    }
}
