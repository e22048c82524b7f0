//! Numbers whose type is known only at run time.

use std::fmt;
use std::str::FromStr;

use half::{bf16, f16};
use olivine::DType;
use serde::{Serialize, Serializer};

/// The contents of a buffer.
///
/// In JSON it is an array. Integers are exact, and floats have the fewest digits that read back
/// as the same value. JSON has no infinities or NaN, so those are the strings `"inf"`, `"-inf"`
/// and `"NaN"`.
#[derive(Clone, Debug, PartialEq)]
pub struct Values {
    dtype: DType,
    bytes: Vec<u8>,
}

impl Values {
    /// `bytes` holds whole little-endian elements.
    pub(crate) fn from_bytes(dtype: DType, bytes: Vec<u8>) -> Self {
        Self { dtype, bytes }
    }

    /// Reads each item as a `dtype`, or returns the first that is not one.
    pub(super) fn parse<'a>(
        dtype: DType,
        items: impl IntoIterator<Item = &'a str>,
    ) -> Result<Self, &'a str> {
        let mut bytes = Vec::new();
        for item in items.into_iter().map(str::trim) {
            let bits = parse_bits(dtype, item).ok_or(item)?;
            bytes.extend_from_slice(&bits.to_le_bytes()[..dtype.size()]);
        }
        Ok(Self { dtype, bytes })
    }

    /// The type of the elements.
    pub fn dtype(&self) -> DType {
        self.dtype
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.bytes.len() / self.dtype.size()
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.bytes.is_empty()
    }

    /// The elements as they lie in device memory.
    pub fn as_bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// The elements, in order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = Number> {
        self.bytes.chunks_exact(self.dtype.size()).map(|element| {
            let mut word = [0; 8];
            word[..element.len()].copy_from_slice(element);
            Number::from_bits(self.dtype, u64::from_le_bytes(word))
        })
    }
}

impl Serialize for Values {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.iter())
    }
}

/// One element of [`Values`].
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Number {
    /// An element of a signed integer type.
    Signed(i64),
    /// An element of an unsigned integer type.
    Unsigned(u64),
    /// An `f32`, or an `f16` or `bf16` widened to it.
    Single(f32),
    /// An `f64`.
    Double(f64),
}

impl Number {
    fn from_bits(dtype: DType, bits: u64) -> Self {
        let unused = 64 - 8 * dtype.size();
        match dtype {
            DType::F16 => Self::Single(f16::from_bits(bits as u16).to_f32()),
            DType::BF16 => Self::Single(bf16::from_bits(bits as u16).to_f32()),
            DType::F32 => Self::Single(f32::from_bits(bits as u32)),
            DType::F64 => Self::Double(f64::from_bits(bits)),
            _ if is_signed(dtype) => Self::Signed(((bits << unused) as i64) >> unused),
            _ => Self::Unsigned(bits),
        }
    }

    /// The nearest `f64`.
    pub fn to_f64(self) -> f64 {
        match self {
            Self::Signed(value) => value as f64,
            Self::Unsigned(value) => value as f64,
            Self::Single(value) => value.into(),
            Self::Double(value) => value,
        }
    }
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Signed(value) => write!(f, "{value}"),
            Self::Unsigned(value) => write!(f, "{value}"),
            // `Debug` keeps the decimal point, and uses an exponent for very large and small values.
            Self::Single(value) => write!(f, "{value:?}"),
            Self::Double(value) => write!(f, "{value:?}"),
        }
    }
}

impl Serialize for Number {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match *self {
            _ if !self.to_f64().is_finite() => serializer.collect_str(self),
            Self::Signed(value) => serializer.serialize_i64(value),
            Self::Unsigned(value) => serializer.serialize_u64(value),
            Self::Single(value) => serializer.serialize_f32(value),
            Self::Double(value) => serializer.serialize_f64(value),
        }
    }
}

fn is_signed(dtype: DType) -> bool {
    matches!(dtype, DType::I8 | DType::I16 | DType::I32 | DType::I64)
}

/// The least and the greatest value of an integer type; `None` for a float type.
pub(super) fn integer_range(dtype: DType) -> Option<(i128, i128)> {
    let count = 1i128 << (8 * dtype.size());
    match dtype {
        DType::F16 | DType::BF16 | DType::F32 | DType::F64 => None,
        _ if is_signed(dtype) => Some((-count / 2, count / 2 - 1)),
        _ => Some((0, count - 1)),
    }
}

fn parse_bits(dtype: DType, text: &str) -> Option<u64> {
    let text = text.replace('_', "").to_ascii_lowercase();
    if let Some((least, greatest)) = integer_range(dtype) {
        let value = parse_integer(&text)?;
        return (least..=greatest).contains(&value).then_some(value as u64);
    }
    let wide = f64::from_str(&text).ok()?;
    let bits = match dtype {
        DType::F16 => f16::from_f32(narrow_to_odd(wide)).to_bits().into(),
        DType::BF16 => bf16::from_f32(narrow_to_odd(wide)).to_bits().into(),
        DType::F32 => f32::from_str(&text).ok()?.to_bits().into(),
        _ => wide.to_bits(),
    };
    let overflowed = Number::from_bits(dtype, bits).to_f64().is_infinite() && !text.contains("inf");
    (!overflowed).then_some(bits)
}

/// Narrows so that an inexact result is odd, which a second rounding cannot take for a tie.
fn narrow_to_odd(wide: f64) -> f32 {
    let nearest = wide as f32;
    if !nearest.is_finite() || f64::from(nearest) == wide || nearest.to_bits() % 2 == 1 {
        nearest
    } else if f64::from(nearest) < wide {
        nearest.next_up()
    } else {
        nearest.next_down()
    }
}

/// Reads a lower-case decimal or `0x` hexadecimal integer.
fn parse_integer(text: &str) -> Option<i128> {
    match text.split_once("0x") {
        Some((sign @ ("" | "+" | "-"), digits)) if !digits.starts_with(['+', '-']) => {
            i128::from_str_radix(&format!("{sign}{digits}"), 16).ok()
        }
        _ => text.parse().ok(),
    }
}
