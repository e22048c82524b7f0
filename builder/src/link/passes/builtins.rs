//! Calls `compiler_builtins` for the operations that the NVPTX back end lacks or gets wrong.
//!
//! Other back ends make these calls themselves. This one aborts on 128-bit conversions and most
//! math intrinsics, and computes `x % y` as `x - trunc(x / y) * y`, which is far from exact.

use crate::llvm::{IrBuilder, Module, Opcode, Type, TypeKind, Value};

/// Intrinsics that are the C function of the same name.
const MATH_FUNCTIONS: &[&str] = &[
    "acos", "asin", "atan", "atan2", "cos", "cosh", "exp", "exp2", "log", "log10", "log2", "pow",
    "sin", "sinh", "tan", "tanh",
];

pub(in crate::link) fn call_for_missing_operations(module: Module) {
    for instruction in module.instructions() {
        let Some(name) = builtin_for(instruction) else {
            continue;
        };
        let arguments = if instruction.callee().is_some() {
            instruction.arguments()
        } else {
            instruction.operands()
        };
        let signature = instruction
            .ty()
            .function(&Vec::from_iter(arguments.iter().map(|value| value.ty())));
        let builtin = module.declare(&name, signature);
        // A crate may define `fmod` as `x % y`.
        if instruction.function() != builtin {
            let call = IrBuilder::before(instruction).call_as(signature, builtin, &arguments);
            instruction.replace_with(call);
        }
    }
}

fn builtin_for(instruction: Value) -> Option<String> {
    let from = || instruction.operand(0).ty();
    match instruction.opcode() {
        Opcode::FREM => math_function("fmod", instruction.ty()),
        Opcode::UI_TO_FP => conversion("__floatunti", from(), instruction.ty(), ""),
        Opcode::SI_TO_FP => conversion("__floatti", from(), instruction.ty(), ""),
        Opcode::FP_TO_UI => conversion("__fixuns", instruction.ty(), from(), "ti"),
        Opcode::FP_TO_SI => conversion("__fix", instruction.ty(), from(), "ti"),
        Opcode::CALL => {
            let intrinsic = instruction
                .callee()
                .filter(|callee| callee.is_intrinsic())?
                .name();
            match intrinsic.split('.').nth(1)? {
                // The builtins saturate, and turn NaN to 0, as `as` does.
                "fptoui" => conversion("__fixuns", instruction.ty(), from(), "ti"),
                "fptosi" => conversion("__fix", instruction.ty(), from(), "ti"),
                "powi" => Some(format!("__powi{}2", float_mode(instruction.ty())?)),
                name if MATH_FUNCTIONS.contains(&name) => math_function(name, instruction.ty()),
                _ => None,
            }
        }
        _ => None,
    }
}

fn conversion(prefix: &str, integer: Type, float: Type, suffix: &str) -> Option<String> {
    let mode = float_mode(float).filter(|_| integer.int_width() == Some(128))?;
    Some(format!("{prefix}{mode}{suffix}"))
}

/// GCC's name for the type, which the builtins keep.
fn float_mode(ty: Type) -> Option<&'static str> {
    match ty.kind() {
        TypeKind::FLOAT => Some("sf"),
        TypeKind::DOUBLE => Some("df"),
        _ => None,
    }
}

fn math_function(name: &str, ty: Type) -> Option<String> {
    Some(format!(
        "{name}{}",
        if float_mode(ty)? == "sf" { "f" } else { "" }
    ))
}
