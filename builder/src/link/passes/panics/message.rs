//! Takes a `fmt::Arguments` apart into text, numbers and strings.
//!
//! Each step adds loads before the panic. LLVM then forwards what was stored there, which shows the
//! next step a constant: a template, or the formatting function that gives away a value's type.

use super::template::{self, Options, Piece};
use crate::{
    link::diagnostic::demangle,
    llvm::{IrBuilder, Module, Opcode, Value, llvm_functions, space},
};

llvm_functions! {
    fn LLVMFloatTypeInContext(context: crate::llvm::Context) -> crate::llvm::Type;
    fn LLVMDoubleTypeInContext(context: crate::llvm::Context) -> crate::llvm::Type;
}

/// The size of a `core::fmt::rt::Argument`: a pointer to a value, and its formatting function.
const ARGUMENT_SIZE: u64 = 16;
/// Where a formatting trait's one method is in its vtable.
const METHOD_OFFSET: u64 = 24;

/// The letter that `format!` uses for each trait.
const STYLES: [(&str, &str); 9] = [
    ("Display", ""),
    ("Debug", "?"),
    ("LowerHex", "x"),
    ("UpperHex", "X"),
    ("Binary", "b"),
    ("Octal", "o"),
    ("LowerExp", "e"),
    ("UpperExp", "E"),
    ("Pointer", "p"),
];

#[derive(Clone)]
pub(super) struct Part {
    pub kind: Kind,
    pub values: Vec<Value>,
}

#[derive(Clone)]
pub(super) enum Kind {
    Text(String),
    /// One 64-bit word, or the high and the low one of a 128-bit integer. An `f32` is an `f64`.
    Number(Hole),
    /// An address and a length.
    Str(Hole),
    /// The two words of a `fmt::Arguments`, not yet known.
    Arguments,
    /// The two words of a `fmt::rt::Argument`, not yet known.
    Argument(Options),
}

/// A place in the message that the host fills in.
#[derive(Clone)]
pub(super) struct Hole {
    pub ty: String,
    pub style: &'static str,
    pub options: Options,
}

impl Part {
    pub fn text(text: impl Into<String>) -> Self {
        Self {
            kind: Kind::Text(text.into()),
            values: Vec::new(),
        }
    }

    pub fn arguments(template: Value, arguments: Value) -> Self {
        Self {
            kind: Kind::Arguments,
            values: vec![template, arguments],
        }
    }

    /// Whether forwarding can tell nothing more about it.
    pub fn is_settled(&self) -> bool {
        matches!(self.kind, Kind::Text(_) | Kind::Number(_))
    }

    /// The parts that this one consists of, if they can be seen yet.
    pub fn expand(&self, module: Module, builder: &IrBuilder) -> Option<Vec<Self>> {
        let reader = Reader { module, builder };
        match (&self.kind, &self.values[..]) {
            (Kind::Arguments, &[template, arguments]) => reader.arguments(template, arguments),
            (Kind::Argument(options), &[first, second]) => {
                let (value, function) = match (first.is_function(), second.is_function()) {
                    (_, true) => (first, second),
                    (true, false) => (second, first),
                    (false, false) => return None,
                };
                Some(reader.argument(value, &demangle(&function.name()), options))
            }
            (Kind::Str(hole), &[start, len])
                if hole.style.is_empty() && hole.options == Options::default() =>
            {
                let bytes = reader.constant(start)?;
                let text = str::from_utf8(bytes.get(..usize::try_from(len.as_u64()?).ok()?)?);
                Some(vec![Self::text(text.ok()?)])
            }
            _ => None,
        }
    }
}

struct Reader<'a> {
    module: Module,
    builder: &'a IrBuilder,
}

impl Reader<'_> {
    fn constant(&self, pointer: Value) -> Option<Vec<u8>> {
        let is_constant = pointer.is_variable() && pointer.is_read_only();
        is_constant
            .then(|| pointer.initializer())??
            .as_bytes(self.module)
    }

    fn pointer_at(&self, base: Value, offset: u64) -> Value {
        let pointer = self.module.context().pointer(space::GENERIC);
        self.builder
            .load(pointer, self.builder.offset(base, offset))
    }

    fn integer_at(&self, base: Value, offset: u64, bits: u32) -> Value {
        self.builder.load(
            self.module.context().int(bits),
            self.builder.offset(base, offset),
        )
    }

    fn arguments(&self, template: Value, arguments: Value) -> Option<Vec<Part>> {
        if arguments.opcode() == Opcode::INT_TO_PTR {
            // A plain string, whose length is stored doubled and plus one.
            let one = self.module.context().int(64).constant(1);
            let len = self.builder.binary(Opcode::LSHR, arguments.operand(0), one);
            let hole = Hole {
                ty: "str".into(),
                style: "",
                options: Options::default(),
            };
            return Some(vec![Part {
                kind: Kind::Str(hole),
                values: vec![template, len],
            }]);
        }
        // Only with a known array is it certain that the bytes are a template, not a string.
        if arguments.opcode() != Opcode::ALLOCA && !arguments.is_variable() {
            return None;
        }
        let part = |piece| match piece {
            Piece::Text(text) => Part::text(text),
            Piece::Placeholder(index, options) => {
                let start = u64::from(index) * ARGUMENT_SIZE;
                let values = [start, start + 8].map(|offset| self.pointer_at(arguments, offset));
                Part {
                    kind: Kind::Argument(options),
                    values: values.into(),
                }
            }
        };
        Some(
            template::parse(&self.constant(template)?)?
                .into_iter()
                .map(part)
                .collect(),
        )
    }

    /// `function` reads like `<&u32 as core::fmt::Debug>::fmt`.
    fn argument(&self, value: Value, function: &str, options: &Options) -> Vec<Part> {
        let parsed = || {
            let name = function.strip_prefix('<')?.split_once(">::fmt")?.0;
            let (ty, name) = name.rsplit_once(" as core::fmt::")?;
            Some((ty, STYLES.iter().find(|(known, _)| *known == name)?.1))
        };
        match parsed() {
            Some((ty, style)) => self.value(
                value,
                Hole {
                    ty: ty.into(),
                    style,
                    options: options.clone(),
                },
            ),
            None => vec![Part::text("<a value>")],
        }
    }

    /// Reads the `hole.ty` at `address`.
    fn value(&self, address: Value, hole: Hole) -> Vec<Part> {
        let ty = hole.ty.clone();
        let part = |kind, values: &[Value]| {
            vec![Part {
                kind,
                values: values.into(),
            }]
        };
        let with_type = |ty: &str| Hole {
            ty: ty.into(),
            ..hole.clone()
        };
        if ty.starts_with('*') || hole.style == "p" && ty.starts_with('&') {
            let hole = Hole {
                style: "p",
                ..with_type("usize")
            };
            return part(Kind::Number(hole), &[self.integer_at(address, 0, 64)]);
        }
        if let Some(target) = ty.strip_prefix("&mut ").or_else(|| ty.strip_prefix('&')) {
            return match target {
                "str" => {
                    let values = [self.pointer_at(address, 0), self.integer_at(address, 8, 64)];
                    part(Kind::Str(with_type("str")), &values)
                }
                "dyn core::fmt::Debug" | "dyn core::fmt::Display" => {
                    let method = self.pointer_at(self.pointer_at(address, 8), METHOD_OFFSET);
                    part(
                        Kind::Argument(hole.options),
                        &[self.pointer_at(address, 0), method],
                    )
                }
                _ => self.value(self.pointer_at(address, 0), with_type(target)),
            };
        }
        if ty == "core::fmt::Arguments" {
            return vec![Part::arguments(
                self.pointer_at(address, 0),
                self.pointer_at(address, 8),
            )];
        }
        match self.number(address, &ty) {
            Some(words) => part(Kind::Number(hole), &words),
            None if ty == "()" => vec![Part::text(ty)],
            // Showing it would take its own formatting code.
            None => vec![Part::text(format!("<{ty}>"))],
        }
    }

    fn number(&self, address: Value, ty: &str) -> Option<Vec<Value>> {
        let context = self.module.context();
        let (extend, bits) = match ty {
            "f32" => {
                let single = self.builder.load(LLVMFloatTypeInContext(context), address);
                let double =
                    self.builder
                        .cast(Opcode::FP_EXT, single, LLVMDoubleTypeInContext(context));
                return Some(vec![self.builder.cast(
                    Opcode::BIT_CAST,
                    double,
                    context.int(64),
                )]);
            }
            "u128" | "i128" => {
                return Some([8, 0].map(|at| self.integer_at(address, at, 64)).into());
            }
            "u64" | "i64" | "usize" | "isize" | "f64" => {
                return Some(vec![self.integer_at(address, 0, 64)]);
            }
            "u8" | "bool" => (Opcode::ZEXT, 8),
            "u16" => (Opcode::ZEXT, 16),
            "u32" | "char" => (Opcode::ZEXT, 32),
            "i8" => (Opcode::SEXT, 8),
            "i16" => (Opcode::SEXT, 16),
            "i32" => (Opcode::SEXT, 32),
            _ => return None,
        };
        Some(vec![self.builder.cast(
            extend,
            self.integer_at(address, 0, bits),
            context.int(64),
        )])
    }
}
