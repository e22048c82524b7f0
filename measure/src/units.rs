//! Amounts of work and spans of time, as people read and write them.

use std::time::Duration;

use serde::{Deserialize, Serialize};

/// What a workload's throughput counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Unit {
    /// Whole requests.
    Requests,
    /// Bytes moved.
    Bytes,
    /// Floating-point operations.
    Flops,
}

const PREFIXES: [&str; 6] = ["", "k", "M", "G", "T", "P"];

impl Unit {
    pub(crate) fn symbol(self) -> &'static str {
        match self {
            Self::Requests => "req",
            Self::Bytes => "B",
            Self::Flops => "FLOP",
        }
    }

    /// The divisor that suits `amount`, and the unit with its prefix.
    pub(crate) fn scale(self, amount: f64) -> (f64, String) {
        // Bandwidth is quoted in GB/s even in the thousands.
        let largest = match self {
            Self::Requests => 0,
            Self::Bytes => 3,
            Self::Flops => 5,
        };
        let step = ((amount.log10() / 3.0) as usize).min(largest);
        (
            1e3f64.powi(step as i32),
            format!("{}{}", PREFIXES[step], self.symbol()),
        )
    }

    pub(crate) fn amount(self, amount: f64) -> String {
        let (divisor, symbol) = self.scale(amount);
        format!("{} {symbol}", figure(amount / divisor))
    }

    pub(crate) fn rate(self, per_second: f64) -> String {
        format!("{}/s", self.amount(per_second))
    }
}

/// Three significant digits, or all those before the point.
pub(crate) fn figure(value: f64) -> String {
    let decimals = match value.abs() {
        size if size >= 99.95 || value.fract() == 0.0 => 0,
        size if size >= 9.995 => 1,
        size if size >= 0.9995 => 2,
        _ => 3,
    };
    format!("{value:.decimals$}")
}

pub(crate) fn micros(microseconds: f64) -> String {
    match microseconds {
        us if us < 1e3 => format!("{} µs", figure(us)),
        us if us < 1e6 => format!("{} ms", figure(us / 1e3)),
        us => format!("{} s", figure(us / 1e6)),
    }
}

/// A `Duration` as a number of milliseconds, for `#[serde(with)]`.
pub(crate) mod as_millis {
    use std::time::Duration;

    use serde::{Deserialize, Deserializer, Serializer, de};

    pub fn serialize<S: Serializer>(span: &Duration, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_f64(span.as_nanos() as f64 / 1e6)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Duration, D::Error> {
        Duration::try_from_secs_f64(f64::deserialize(deserializer)? / 1e3)
            .map_err(de::Error::custom)
    }
}

/// Splits `1.5e3 ms` into a positive number and its unit.
fn quantity(text: &str) -> Option<(f64, &str)> {
    let text = text.trim();
    let end = text.find(|c: char| !c.is_ascii_digit() && !".+-eE".contains(c));
    let (number, unit) = text.split_at(end.unwrap_or(text.len()));
    let number: f64 = number.parse().ok()?;
    (number.is_finite() && number > 0.0).then_some((number, unit.trim()))
}

/// Reads a span of time such as `50us`, `50 µs`, `1.5ms` or `2s`.
///
/// # Errors
/// A message, if the unit is missing or the span is not between a nanosecond and an hour.
#[doc(hidden)]
pub fn parse_duration(text: &str) -> Result<Duration, String> {
    let seconds = quantity(text).and_then(|(number, unit)| match unit.to_lowercase().as_str() {
        "ns" => Some(number / 1e9),
        // The micro sign, and the Greek letter that looks like it.
        "us" | "\u{b5}s" | "\u{3bc}s" => Some(number / 1e6),
        "ms" => Some(number / 1e3),
        "s" => Some(number),
        _ => None,
    });
    match seconds {
        Some(seconds) if (1e-9..=3600.0).contains(&seconds) => Ok(Duration::from_secs_f64(seconds)),
        _ => Err(format!(
            "`{}` is not a time between 1ns and 3600s; write it like 50us, 1.5ms or 2s",
            text.trim()
        )),
    }
}

/// Reads a throughput such as `500/s`, `800 GB/s` or `20 TFLOP/s`.
pub(crate) fn parse_rate(text: &str) -> Result<(f64, Unit), String> {
    let rate = quantity(text).and_then(|(number, unit)| {
        let unit = unit.to_lowercase();
        let unit = unit.strip_suffix("/s")?;
        [
            ("b", Unit::Bytes),
            ("flop", Unit::Flops),
            ("req", Unit::Requests),
            ("", Unit::Requests),
        ]
        .into_iter()
        .find_map(|(symbol, kind)| {
            let prefix = unit.strip_suffix(symbol)?;
            let step = PREFIXES
                .iter()
                .position(|known| known.eq_ignore_ascii_case(prefix))?;
            Some((number * 1e3f64.powi(step as i32), kind))
        })
    });
    rate.ok_or_else(|| {
        format!(
            "`{}` is not a throughput; write it like 500/s, 800GB/s or 20TFLOP/s",
            text.trim()
        )
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rates_take_the_usual_prefix() {
        assert_eq!(Unit::Bytes.rate(3.017e12), "3017 GB/s");
        assert_eq!(Unit::Flops.rate(6.34e13), "63.4 TFLOP/s");
        assert_eq!(Unit::Requests.rate(25_000.0), "25000 req/s");
        assert_eq!(Unit::Flops.amount(0.0), "0 FLOP");
        assert_eq!(micros(5963.0), "5.96 ms");
    }

    #[test]
    fn times_need_a_unit_and_a_sane_size() {
        for text in ["50us", " 50 µs", "50\u{3bc}s", "0.05MS", "5e4ns"] {
            assert_eq!(
                parse_duration(text),
                Ok(Duration::from_micros(50)),
                "{text}"
            );
        }
        for text in ["50", "0us", "-1s", "1e300s", "nan s", "", "µs"] {
            assert!(parse_duration(text).is_err(), "{text}");
        }
    }

    #[test]
    fn rates_are_read_in_any_case() {
        assert_eq!(parse_rate("800 gb/s"), Ok((8e11, Unit::Bytes)));
        assert_eq!(parse_rate("2TFLOP/s"), Ok((2e12, Unit::Flops)));
        assert_eq!(parse_rate("500/s"), Ok((500.0, Unit::Requests)));
        assert!(parse_rate("500").is_err());
    }
}
