//! Names the state space in the device crate's atomics, which are inline PTX on generic pointers.
//!
//! LLVM cannot see into them, and ptxas does not work it out: a generic atomic on shared memory is
//! several times slower than the native one.

use crate::{
    link::{diagnostic::Outcome, pointers, program::Program},
    llvm::{IrBuilder, Opcode, Text, Value, llvm_functions, space},
};

llvm_functions! {
    fn LLVMGetInlineAsmConstraintString(assembly: Value, len: &mut usize) -> Text;
}

pub(super) fn run(program: &mut Program) -> Outcome {
    for function in program.module.functions() {
        let with_text = |call: Value| Some((call, call.callee()?.as_assembly()?));
        let calls = Vec::from_iter(function.instructions().into_iter().filter_map(with_text));
        // Only an atomic that reads can be the start of an acquire.
        let has_fence = calls.iter().any(|(_, text)| text.starts_with("fence"));
        for (call, text) in calls {
            specialise(call, &text, !has_fence);
        }
    }
    Ok(())
}

fn specialise(call: Value, text: &str, may_drop_result: bool) -> Option<()> {
    let (start, rest) = split_after_scope(text)?;
    let mut arguments = call.arguments();
    let (space, name) = space_of(*arguments.first()?)?;

    let (context, builder) = (call.ty().context(), IrBuilder::before(call));
    let pointer = builder.cast(
        Opcode::ADDR_SPACE_CAST,
        arguments[0],
        context.pointer(space),
    );
    arguments[0] = builder.cast(Opcode::PTR_TO_INT, pointer, context.int(64));
    let mut len = 0;
    let constraints = LLVMGetInlineAsmConstraintString(call.callee()?, &mut len).with_len(len);
    let text = format!("{start}.{name}.{rest}");

    if let Some(text) = as_reduction(&text).filter(|_| may_drop_result && !call.is_used()) {
        builder.assembly(
            context.void(),
            &text,
            constraints.split_once(',')?.1,
            &arguments,
        );
        call.erase();
    } else {
        call.replace_with(builder.assembly(call.ty(), &text, &constraints, &arguments));
    }
    Some(())
}

/// The form of an `atom` that returns nothing, and so does not wait for the memory's answer.
fn as_reduction(text: &str) -> Option<String> {
    let modifiers = text
        .strip_prefix("atom")?
        .strip_suffix(" ${0}, [${1}], ${2};")?;
    (!modifiers.contains("exch")).then(|| format!("red{modifiers} [${{0}}], ${{1}};"))
}

/// Splits one generic instruction whose first input is its address, as in
/// `atom.relaxed.gpu` and `add.u32 ${0}, [${1}], ${2};`.
fn split_after_scope(text: &str) -> Option<(&str, &str)> {
    let fields = Vec::from_iter(text.splitn(4, '.'));
    let [
        opcode @ ("atom" | "ld" | "st"),
        "relaxed",
        "cta" | "gpu" | "sys",
        rest,
    ] = fields[..]
    else {
        return None;
    };
    let address = if opcode == "st" { "${0}" } else { "${1}" };
    let is_plain = rest.contains(&format!("[{address}]"))
        && rest.matches(address).count() == 1
        && rest.find(';') == Some(rest.len() - 1)
        && !["global", "shared"]
            .iter()
            .any(|space| rest.contains(space));
    is_plain.then(|| (&text[..text.len() - rest.len() - 1], rest))
}

fn space_of(pointer: Value) -> Option<(u32, &'static str)> {
    let is_shared = |base: &Value| base.ty().address_space() == Some(space::SHARED);
    let is_global = |&base: &Value| match base.is_argument() {
        true => {
            let kernel = base.parameter_of();
            let index = kernel.parameters().iter().position(|&other| other == base);
            kernel.is_kernel() && index.is_some_and(|index| kernel.by_value_type(index).is_none())
        }
        false => base.is_variable() && base.ty().address_space() <= Some(space::GLOBAL),
    };
    if pointer.ty().address_space() != Some(space::GENERIC) {
        return None;
    }
    match pointers::bases(pointer) {
        bases if bases.iter().all(is_global) => Some((space::GLOBAL, "global")),
        bases if bases.iter().all(is_shared) => Some((space::SHARED, "shared")),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::split_after_scope;

    #[test]
    fn only_a_lone_generic_instruction_is_rewritten() {
        let split = split_after_scope("atom.relaxed.cta.add.u32 ${0}, [${1}], ${2};");
        assert_eq!(
            split,
            Some(("atom.relaxed.cta", "add.u32 ${0}, [${1}], ${2};"))
        );
        for text in [
            "ld.relaxed.gpu.global.u32 ${0}, [${1}];",
            "st.relaxed.gpu.u32 [${1}], ${0};",
            "ld.relaxed.gpu.u32 ${0}, [${1}]; prefetch.L2 [${2}];",
        ] {
            assert_eq!(split_after_scope(text), None);
        }
    }
}
