use std::fmt::{self, Display, Formatter};

/// An instruction of any opcode. It displays as PTX.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Instruction {
    /// The predicate that it runs under.
    pub guard: Option<Guard>,
    /// The opcode with its modifiers: `ld.global.L1::evict_last.f32`.
    pub mnemonic: String,
    /// Its operands, destination first.
    pub operands: Vec<Operand>,
    /// The line of its opcode.
    pub line: u32,
    /// The `.loc` in force: an index into [`Function::locations`](super::Function::locations).
    pub location: Option<u32>,
}

/// `@p` or `@!p`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Guard {
    /// The predicate register.
    pub register: String,
    /// Whether the instruction runs when it is false.
    pub negated: bool,
}

/// An operand. Constant expressions are already folded.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Operand {
    /// A register, variable, function or label, with any selector: `%r1`, `%tid.x`, `table`.
    Name(String),
    /// `!p`
    Not(String),
    /// `-r`, in video instructions.
    Negated(String),
    /// `table+8`: an address with an offset in bytes.
    Offset(String, i64),
    /// `table[2]`: an address with an offset in elements.
    Element(String, i64),
    /// An integer. One above `i64::MAX` keeps its bits.
    Int(i64),
    /// The bits of a `0f…` literal.
    F32(u32),
    /// The bits of a `0d…` or decimal literal, which is rounded to the instruction's type.
    F64(u64),
    /// `[base+offset]`, `[base]` or `[offset]`.
    Address {
        /// A register or a variable.
        base: Option<String>,
        /// Bytes to add.
        offset: i64,
    },
    /// `[handle, {x, y}]`, in texture, surface and tensor instructions.
    Coordinates(Vec<Operand>),
    /// `{a, b}`
    Vector(Vec<Operand>),
    /// `(a, b)`, in calls.
    List(Vec<Operand>),
    /// `a|p`: two destinations.
    Pair(Box<Operand>, Box<Operand>),
    /// `_`: a result that is thrown away.
    Sink,
}

impl Instruction {
    /// The mnemonic's first word: `ld` for `ld.global.f32`.
    pub fn opcode(&self) -> &str {
        self.mnemonic.split('.').next().unwrap_or_default()
    }

    /// The mnemonic's other words, without dots: `global` and `f32` for `ld.global.f32`.
    pub fn modifiers(&self) -> impl DoubleEndedIterator<Item = &str> + Clone {
        let mut words = self.mnemonic.split('.');
        words.next();
        words
    }
}

impl Display for Instruction {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        if let Some(Guard { register, negated }) = &self.guard {
            write!(f, "@{}{register} ", if *negated { "!" } else { "" })?;
        }
        let gap = if self.operands.is_empty() { "" } else { " " };
        write!(f, "{}{gap}{};", self.mnemonic, Commas(&self.operands))
    }
}

impl Display for Operand {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Name(name) => f.write_str(name),
            Self::Not(name) => write!(f, "!{name}"),
            Self::Negated(name) => write!(f, "-{name}"),
            Self::Offset(name, offset) => write!(f, "{name}+{offset}"),
            Self::Element(name, index) => write!(f, "{name}[{index}]"),
            Self::Int(value) => write!(f, "{value}"),
            Self::F32(bits) => write!(f, "0f{bits:08X}"),
            Self::F64(bits) => write!(f, "0d{bits:016X}"),
            Self::Address { base, offset } => match (base, offset) {
                (Some(base), 0) => write!(f, "[{base}]"),
                (Some(base), _) => write!(f, "[{base}+{offset}]"),
                (None, _) => write!(f, "[{offset}]"),
            },
            Self::Coordinates(items) => write!(f, "[{}]", Commas(items)),
            Self::Vector(items) => write!(f, "{{{}}}", Commas(items)),
            Self::List(items) => write!(f, "({})", Commas(items)),
            Self::Pair(first, second) => write!(f, "{first}|{second}"),
            Self::Sink => f.write_str("_"),
        }
    }
}

struct Commas<'a>(&'a [Operand]);

impl Display for Commas<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        for (index, operand) in self.0.iter().enumerate() {
            write!(f, "{}{operand}", if index == 0 { "" } else { ", " })?;
        }
        Ok(())
    }
}
