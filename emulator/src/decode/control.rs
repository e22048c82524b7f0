//! Decodes branches, calls and returns, which the scheduler itself runs.

use olivine_ptx::{Operand, Type};

use super::builder::{Draft, Name, Value};
use super::{Decode, Decoded, Decoder, Refusal, function};
use crate::effects::{load_store, runtime};
use crate::module::Symbol;
use crate::op::{Action, AddressSpace, FRAME, MemoryAccess};
use crate::program::{CallSite, Span};

pub(super) fn decoder(opcode: &str) -> Option<Decoder> {
    Some(match opcode {
        "bra" => branch,
        "brx" => indexed_branch,
        "call" => call,
        "ret" => |d| {
            d.take("uni");
            match d.builder.epilogue {
                Some(epilogue) => d.emit_action(Action::Branch, epilogue),
                None => d.emit_action(Action::Return, 0),
            }
        },
        "exit" => |d| d.emit_action(Action::Exit, 0),
        _ => return None,
    })
}

fn named(d: &mut Decode, index: usize) -> Result<Option<Name>, Refusal> {
    Ok(if let Operand::Name(name) = d.operand(index)? {
        d.builder.lookup(name)
    } else {
        None
    })
}

fn branch(d: &mut Decode) -> Decoded {
    d.take("uni");
    let Some(Name::Label(label)) = named(d, 0)? else {
        return Err(Refusal::invalid(format!(
            "there is no label `{}`",
            d.operand(0)?
        )));
    };
    d.emit_action(Action::Branch, label)
}

fn indexed_branch(d: &mut Decode) -> Decoded {
    d.take("idx");
    d.take("uni");
    d.input(0, Type::U32)?;
    let Some(Name::BranchTable(table)) = named(d, 1)? else {
        return Err(Refusal::invalid(format!(
            "`{}` is not a `.branchtargets` list",
            d.operand(1)?
        )));
    };
    d.emit_action(Action::BranchIndexed, table)
}

/// `call (results), callee, (arguments), prototype`, where all but the callee may be left out.
fn call(d: &mut Decode) -> Decoded {
    d.take("uni");
    let operands = (0..d.operand_count())
        .map(|index| d.operand(index))
        .collect::<Result<Vec<_>, _>>()?;
    let (results, rest) = match operands.as_slice() {
        [Operand::List(results), rest @ ..] => (results.as_slice(), rest),
        all => (&[][..], all),
    };
    let (name, arguments) = match rest {
        [Operand::Name(name), Operand::List(arguments), ..] => (name, arguments.as_slice()),
        [Operand::Name(name), ..] => (name, &[][..]),
        _ => return Err(Refusal::invalid("it names no function")),
    };
    let callee = match (d.builder.lookup(name), d.image.symbols.get(name)) {
        (None, Some(&Symbol::Function(index))) => Some(index),
        _ => None,
    };
    let declared = callee.map(|index| &d.image.syntax.functions[index]);
    let sizes = |formals: Option<&Vec<olivine_ptx::Variable>>, position: usize| {
        formals
            .and_then(|formals| formals.get(position))
            .map(|formal| formal.ty)
    };

    let frame_used = d.builder.frame_used;
    let mut site = CallSite {
        callee,
        arguments: Vec::new(),
        results: Vec::new(),
    };
    for (position, argument) in arguments.iter().enumerate() {
        let span = match d.frame_variable(argument) {
            Some(span) => span,
            None => {
                let value = d.input_value(
                    argument,
                    sizes(declared.map(|f| &f.parameters), position).unwrap_or(Type::B64),
                )?;
                let span = d.builder.reserve(8, 8)?;
                d.push_guarded(store_to_frame(value, span));
                span
            }
        };
        site.arguments.push(span);
    }
    let mut register_results = Vec::new();
    for result in results {
        let span = match d.frame_variable(result) {
            Some(span) => span,
            None => {
                let value = d.result_value(result)?;
                let span = d
                    .builder
                    .reserve(u64::from(d.builder.width(value)).div_ceil(8), 8)?;
                register_results.push(load_from_frame(value, span));
                span
            }
        };
        site.results.push(span);
    }

    let action = match callee.zip(declared) {
        Some((_, declared))
            if declared.parameters.len() != arguments.len()
                || declared.returns.len() < results.len() =>
        {
            return Err(Refusal::invalid(format!(
                "it does not match the declaration of `{name}`"
            )));
        }
        Some((index, declared)) if function::is_callable(declared) => {
            d.builder.want(index);
            Action::Call
        }
        Some(_) => {
            let missing = || {
                Refusal::new(format!(
                    "the function `{name}` is not defined in this module"
                ))
            };

            Action::Effect(runtime::function(name, arguments.len()).ok_or_else(missing)?)
        }
        None => {
            let address = d.named_input(name, Type::U64)?;
            d.draft.inputs.push(address);
            Action::Call
        }
    };
    d.builder.calls.push(site);
    d.emit_action(action, d.builder.calls.len() as u32 - 1)?;
    register_results
        .into_iter()
        .for_each(|load| d.push_guarded(load));
    d.builder.frame_used = frame_used;
    Ok(())
}

pub(super) fn load_from_frame(value: Value, span: Span) -> Draft {
    in_frame(
        Draft::new(Action::Effect(load_store::load), &[value], &[FRAME.into()]),
        span,
    )
}

pub(super) fn store_to_frame(value: Value, span: Span) -> Draft {
    in_frame(
        Draft::new(
            Action::Effect(load_store::store),
            &[],
            &[FRAME.into(), value],
        ),
        span,
    )
}

fn in_frame(mut draft: Draft, span: Span) -> Draft {
    draft.op.offset = span.offset.into();
    draft.op.access = MemoryAccess::plain(AddressSpace::Local, span.size as u8, 1);
    draft
}
