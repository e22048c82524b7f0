//! Operands of any instruction.

use super::constant::{Constant, WARP_SIZE};
use super::{Parser, Result};
use crate::Operand;
use crate::lexer::Kind;

impl Parser<'_> {
    pub(super) fn operand(&mut self) -> Result<Operand> {
        let first = self.single_operand()?;
        if !self.eat("|")? {
            return Ok(first);
        }
        self.count_node()?;
        Ok(Operand::Pair(
            Box::new(first),
            Box::new(self.single_operand()?),
        ))
    }

    fn single_operand(&mut self) -> Result<Operand> {
        if self.eat("_")? {
            Ok(Operand::Sink)
        } else if self.at_name() {
            self.named_operand()
        } else if self.eat("{")? {
            Ok(Operand::Vector(self.operands("}")?))
        } else if self.at("[") {
            self.address()
        } else if self.at("(") {
            self.parenthesised()
        } else if self.at("!") || self.at("-") {
            self.prefixed()
        } else {
            Ok(self.constant()?.into())
        }
    }

    fn operands(&mut self, close: &str) -> Result<Vec<Operand>> {
        self.nested(|parser| parser.list(close, Self::operand))
    }

    pub(super) fn at_name(&self) -> bool {
        self.token.kind == Kind::Word && !self.at(WARP_SIZE)
    }

    fn selected_name(&mut self) -> Result<String> {
        let word = self.advance()?;
        self.with_suffixes(word.text)
    }

    fn named_operand(&mut self) -> Result<Operand> {
        let name = self.selected_name()?;
        if self.eat("[")? {
            let index = self.integer()?;
            self.expect("]")?;
            return Ok(Operand::Element(name, index));
        }
        Ok(match self.displacement()? {
            Some(offset) => Operand::Offset(name, offset),
            None => Operand::Name(name),
        })
    }

    /// The `+8`, `+-8` or `-8` after a name.
    pub(super) fn displacement(&mut self) -> Result<Option<i64>> {
        if self.at("+") || self.at("-") {
            self.integer().map(Some)
        } else {
            Ok(None)
        }
    }

    fn address(&mut self) -> Result<Operand> {
        let open = self.advance()?;
        let mut items = self.operands("]")?;
        if items.len() > 1 {
            return Ok(Operand::Coordinates(items));
        }
        let (base, offset) = match items.pop() {
            Some(Operand::Name(base)) => (Some(base), 0),
            Some(Operand::Offset(base, offset)) => (Some(base), offset),
            Some(Operand::Int(offset)) => (None, offset),
            _ => {
                return Err(self.error(
                    open,
                    "an address is `[name]`, `[name+offset]` or `[offset]`",
                ));
            }
        };
        // A promise about where the address points, which changes nothing.
        self.eat(".unified")?;
        Ok(Operand::Address { base, offset })
    }

    /// A call's arguments, or an expression that starts with a parenthesis.
    fn parenthesised(&mut self) -> Result<Operand> {
        let mut ahead = self.lexer.clone();
        let inner = ahead.next()?;
        let is_list = inner.text == ")"
            || (inner.kind == Kind::Word && inner.text != WARP_SIZE)
            || (inner.kind != Kind::Dotted && self.in_call);
        if is_list {
            self.advance()?;
            Ok(Operand::List(self.operands(")")?))
        } else {
            Ok(self.constant()?.into())
        }
    }

    /// `!` or `-` before a register, or an expression that starts with one of them.
    fn prefixed(&mut self) -> Result<Operand> {
        let inner = self.lexer.clone().next()?;
        if inner.kind != Kind::Word || inner.text == WARP_SIZE {
            return Ok(self.constant()?.into());
        }
        let is_not = self.advance()?.text == "!";
        let name = self.selected_name()?;
        Ok(if is_not {
            Operand::Not(name)
        } else {
            Operand::Negated(name)
        })
    }
}

impl From<Constant> for Operand {
    fn from(constant: Constant) -> Self {
        match constant {
            Constant::Int { bits, .. } => Self::Int(bits),
            Constant::F32(bits) => Self::F32(bits),
            Constant::F64(bits) => Self::F64(bits),
        }
    }
}
