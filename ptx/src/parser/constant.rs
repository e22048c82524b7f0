//! Literals, and constant expressions with C's operators.

use super::{Parser, Result, excerpt};
use crate::lexer::Kind;

/// The one predefined constant.
pub(super) const WARP_SIZE: &str = "WARP_SZ";

#[derive(Clone, Copy, Debug)]
pub(super) enum Constant {
    Int { bits: i64, unsigned: bool },
    F32(u32),
    F64(u64),
}

fn signed(bits: impl Into<i64>) -> Constant {
    Constant::Int {
        bits: bits.into(),
        unsigned: false,
    }
}

fn literal(text: &str) -> Option<Constant> {
    let (prefix, digits) = text.split_at_checked(2).unwrap_or_default();
    let (digits, radix) = match prefix {
        "0f" | "0F" if digits.len() == 8 => {
            return u32::from_str_radix(digits, 16).ok().map(Constant::F32);
        }
        "0d" | "0D" if digits.len() == 16 => {
            return u64::from_str_radix(digits, 16).ok().map(Constant::F64);
        }
        "0x" | "0X" => (digits, 16),
        "0b" | "0B" => (digits, 2),
        _ if text.contains(['.', 'e', 'E']) => {
            return Some(Constant::F64(text.parse::<f64>().ok()?.to_bits()));
        }
        _ if text.starts_with('0') => (text, 8),
        _ => (text, 10),
    };
    let bare = digits.strip_suffix('U');
    let bits = u64::from_str_radix(bare.unwrap_or(digits), radix).ok()? as i64;
    Some(Constant::Int {
        bits,
        unsigned: bare.is_some() || bits < 0,
    })
}

fn precedence(operator: &str) -> Option<u8> {
    Some(match operator {
        "*" | "/" | "%" => 10,
        "+" | "-" => 9,
        "<<" | ">>" => 8,
        "<" | "<=" | ">" | ">=" => 7,
        "==" | "!=" => 6,
        "&" => 5,
        "^" => 4,
        "|" => 3,
        "&&" => 2,
        "||" => 1,
        _ => return None,
    })
}

fn compare<T: PartialOrd>(operator: &str, a: T, b: T) -> Option<Constant> {
    Some(signed(match operator {
        "<" => a < b,
        "<=" => a <= b,
        ">" => a > b,
        ">=" => a >= b,
        "==" => a == b,
        "!=" => a != b,
        _ => return None,
    }))
}

fn apply_unary(operator: &str, value: Constant) -> Option<Constant> {
    use Constant::{F32, F64, Int};
    Some(match (operator, value) {
        ("+", _) => value,
        ("-", Int { bits, unsigned }) => Int {
            bits: bits.wrapping_neg(),
            unsigned,
        },
        ("-", F32(bits)) => F32(bits ^ (1 << 31)),
        ("-", F64(bits)) => F64(bits ^ (1 << 63)),
        ("!", Int { bits, .. }) => signed(bits == 0),
        ("~", Int { bits, .. }) => Int {
            bits: !bits,
            unsigned: true,
        },
        (".s64" | ".u64", Int { bits, .. }) => Int {
            bits,
            unsigned: operator == ".u64",
        },
        _ => return None,
    })
}

fn apply_binary(operator: &str, left: Constant, right: Constant) -> Option<Constant> {
    use Constant::{F64, Int};
    if let (F64(a), F64(b)) = (left, right) {
        let (a, b) = (f64::from_bits(a), f64::from_bits(b));
        let value = match operator {
            "+" => a + b,
            "-" => a - b,
            "*" => a * b,
            "/" => a / b,
            _ => return compare(operator, a, b),
        };
        return Some(F64(value.to_bits()));
    }
    let (
        Int {
            bits: a,
            unsigned: a_unsigned,
        },
        Int {
            bits: b,
            unsigned: b_unsigned,
        },
    ) = (left, right)
    else {
        return None;
    };
    let either = a_unsigned || b_unsigned;
    let (bits, unsigned) = match operator {
        "+" => (a.wrapping_add(b), either),
        "-" => (a.wrapping_sub(b), either),
        "*" => (a.wrapping_mul(b), either),
        "/" if either => ((a as u64).checked_div(b as u64)? as i64, true),
        "/" => (a.checked_div(b)?, false),
        "%" => ((a as u64).checked_rem(b as u64)? as i64, false),
        "<<" => (a.wrapping_shl(b as u32), a_unsigned),
        ">>" if a_unsigned => ((a as u64).wrapping_shr(b as u32) as i64, true),
        ">>" => (a.wrapping_shr(b as u32), false),
        "&" => (a & b, true),
        "^" => (a ^ b, true),
        "|" => (a | b, true),
        "&&" => return Some(signed(a != 0 && b != 0)),
        "||" => return Some(signed(a != 0 || b != 0)),
        _ if either => return compare(operator, a as u64, b as u64),
        _ => return compare(operator, a, b),
    };
    Some(Int { bits, unsigned })
}

impl Parser<'_> {
    /// A plain number that fits 32 bits.
    pub(super) fn number(&mut self) -> Result<u32> {
        let number = match literal(self.token.text) {
            Some(Constant::Int { bits, .. }) => u32::try_from(bits).ok(),
            _ => None,
        };
        let number = number.ok_or_else(|| self.expected("a whole number below 2^32"))?;
        self.advance()?;
        Ok(number)
    }

    pub(super) fn integer(&mut self) -> Result<i64> {
        let start = self.token;
        match self.constant()? {
            Constant::Int { bits, .. } => Ok(bits),
            _ => Err(self.error(start, "expected an integer, found a floating-point number")),
        }
    }

    pub(super) fn constant(&mut self) -> Result<Constant> {
        let condition = self.binary(1)?;
        if !self.at("?") {
            return Ok(condition);
        }
        let question = self.advance()?;
        let if_true = self.nested(Self::constant)?;
        self.expect(":")?;
        let if_false = self.nested(Self::constant)?;
        match condition {
            Constant::Int { bits, .. } => Ok(if bits != 0 { if_true } else { if_false }),
            _ => Err(self.error(question, "a condition must be an integer")),
        }
    }

    fn binary(&mut self, weakest: u8) -> Result<Constant> {
        let mut left = self.unary()?;
        while let Some(strength) =
            precedence(self.token.text).filter(|&strength| strength >= weakest)
        {
            let operator = self.advance()?;
            let right = self.nested(|parser| parser.binary(strength + 1))?;
            left = apply_binary(operator.text, left, right).ok_or_else(|| {
                let symbol = operator.text;
                self.error(operator, format!("`{symbol}` has no value here: a divisor is 0, or the operands' types do not suit it"))
            })?;
        }
        Ok(left)
    }

    fn unary(&mut self) -> Result<Constant> {
        let operator = match self.token.text {
            "+" | "-" | "!" | "~" => self.advance()?,
            "(" => {
                self.advance()?;
                if !self.at(".s64") && !self.at(".u64") {
                    let inner = self.nested(Self::constant)?;
                    self.expect(")")?;
                    return Ok(inner);
                }
                let cast = self.advance()?;
                self.expect(")")?;
                cast
            }
            WARP_SIZE => return self.advance().map(|_| signed(32)),
            _ => {
                let token = self.expect_kind(Kind::Number, "a value")?;
                return literal(token.text).ok_or_else(|| {
                    self.error(
                        token,
                        format!("{} is not a number that fits 64 bits", excerpt(token.text)),
                    )
                });
            }
        };
        let value = self.nested(Self::unary)?;
        apply_unary(operator.text, value)
            .ok_or_else(|| self.error(operator, format!("`{}` takes an integer", operator.text)))
    }
}
