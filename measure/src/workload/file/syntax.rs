//! The workload file as it is written. Each value keeps its place, for errors.

use std::collections::BTreeMap;
use std::fmt;

use serde::Deserialize;
use serde::de::{self, Deserializer, SeqAccess, Visitor};
use toml::Spanned;

pub(super) type Text = Spanned<String>;

#[derive(Deserialize)]
pub(super) struct Version {
    pub format: Option<Spanned<u32>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct File {
    #[serde(rename = "format")]
    _format: Option<u32>,
    pub workload: Vec<Workload>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Workload {
    pub name: Text,
    pub ptx: Option<Text>,
    pub bytes: Option<Spanned<Count>>,
    pub flops: Option<Spanned<Count>>,
    pub period: Option<Text>,
    #[serde(default)]
    pub graph: bool,
    #[serde(default)]
    pub buffers: BTreeMap<String, Text>,
    #[serde(default)]
    pub upload: Vec<Text>,
    #[serde(default)]
    pub launch: Vec<Launch>,
    #[serde(default)]
    pub download: Vec<Text>,
    #[serde(default)]
    pub expect: BTreeMap<String, Text>,
    pub tolerance: Option<Spanned<f64>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Launch {
    pub kernel: Text,
    pub ptx: Option<Text>,
    pub grid: Shape,
    pub block: Shape,
    #[serde(default)]
    pub shared: u32,
    pub cluster: Option<Shape>,
    #[serde(default)]
    pub cooperative: bool,
    #[serde(default)]
    pub args: Vec<Text>,
}

/// A product of whole numbers that may include the partition's size: `1024` or `"4 * sms"`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Count {
    factor: u64,
    per_sm: bool,
}

impl Count {
    const ONE: Self = Self {
        factor: 1,
        per_sm: false,
    };

    pub fn on(self, sms: u32) -> u64 {
        self.factor
            .saturating_mul(if self.per_sm { sms.into() } else { 1 })
    }

    fn parse(text: &str) -> Option<Self> {
        text.split('*')
            .map(str::trim)
            .try_fold(Self::ONE, |count, term| {
                if term.eq_ignore_ascii_case("sms") {
                    return (!count.per_sm).then_some(Self {
                        per_sm: true,
                        ..count
                    });
                }
                let factor = count
                    .factor
                    .checked_mul(term.replace('_', "").parse().ok()?)?;
                (factor > 0).then_some(Self { factor, ..count })
            })
    }
}

struct CountVisitor;

impl Visitor<'_> for CountVisitor {
    type Value = Count;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a whole number above 0, or a product such as \"4 * sms\"")
    }

    fn visit_i64<E: de::Error>(self, value: i64) -> Result<Count, E> {
        Count::parse(&value.to_string())
            .ok_or_else(|| E::invalid_value(de::Unexpected::Signed(value), &self))
    }

    /// `2e9` is a float to TOML.
    fn visit_f64<E: de::Error>(self, value: f64) -> Result<Count, E> {
        Count::parse(&value.to_string())
            .ok_or_else(|| E::invalid_value(de::Unexpected::Float(value), &self))
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Count, E> {
        Count::parse(text).ok_or_else(|| E::invalid_value(de::Unexpected::Str(text), &self))
    }
}

impl<'de> Deserialize<'de> for Count {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(CountVisitor)
    }
}

/// A count, or a list of up to three.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Shape([Count; 3]);

impl Shape {
    /// A side too large for any device stays so, and the launch refuses it.
    pub fn on(self, sms: u32) -> [u32; 3] {
        self.0
            .map(|side| side.on(sms).try_into().unwrap_or(u32::MAX))
    }
}

struct ShapeVisitor;

fn line(length: Count) -> Shape {
    Shape([length, Count::ONE, Count::ONE])
}

impl<'de> Visitor<'de> for ShapeVisitor {
    type Value = Shape;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(
            "a whole number, a product such as \"4 * sms\", or a list of one to three of them",
        )
    }

    fn visit_i64<E: de::Error>(self, value: i64) -> Result<Shape, E> {
        CountVisitor.visit_i64(value).map(line)
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Shape, E> {
        CountVisitor.visit_str(text).map(line)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Shape, A::Error> {
        let mut sides = Vec::new();
        while let Some(side) = items.next_element()? {
            sides.push(side);
        }
        if !(1..=3).contains(&sides.len()) {
            return Err(de::Error::invalid_length(sides.len(), &self));
        }
        Ok(Shape(std::array::from_fn(|axis| {
            sides.get(axis).copied().unwrap_or(Count::ONE)
        })))
    }
}

impl<'de> Deserialize<'de> for Shape {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(ShapeVisitor)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn grid(value: &str) -> Option<[u32; 3]> {
        let launch: Launch =
            toml::from_str(&format!("kernel = 'k'\nblock = 1\ngrid = {value}")).ok()?;
        Some(launch.grid.on(16))
    }

    #[test]
    fn a_grid_may_scale_with_the_partition() {
        assert_eq!(grid("1_024"), Some([1024, 1, 1]));
        assert_eq!(grid("'2 * SMs*3'"), Some([96, 1, 1]));
        assert_eq!(grid("[4, 'sms']"), Some([4, 16, 1]));
        for bad in [
            "0",
            "-1",
            "1.5",
            "'sms * sms'",
            "'4 * sm'",
            "''",
            "[]",
            "[1, 1, 1, 1]",
            "'9999999999 * 9999999999'",
        ] {
            assert_eq!(grid(bad), None, "{bad}");
        }
    }
}
