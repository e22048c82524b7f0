//! Correctly rounded arithmetic in every format and rounding mode.
//!
//! For `f64` these give the rounded result. For a narrower format they give an `f64` that
//! [`Format::write`] rounds as it would the exact result.

use rustc_apfloat::ieee::Double;
use rustc_apfloat::{Float, Round, StatusAnd};

use super::format::{Format, Rounding, power_of_two};

fn soft(value: f64) -> Double {
    Double::from_bits(value.to_bits().into())
}

fn hard(result: StatusAnd<Double>) -> f64 {
    f64::from_bits(result.value.to_bits() as u64)
}

impl From<Rounding> for Round {
    fn from(rounding: Rounding) -> Self {
        match rounding {
            Rounding::Nearest => Self::NearestTiesToEven,
            Rounding::Zero => Self::TowardZero,
            Rounding::Down => Self::TowardNegative,
            Rounding::Up => Self::TowardPositive,
        }
    }
}

pub fn add(format: Format, rounding: Rounding, a: f64, b: f64) -> f64 {
    if format == Format::F64 {
        return hard(soft(a).add_r(soft(b), rounding.into()));
    }
    let sum = a + b;
    if sum == 0.0 && rounding == Rounding::Down {
        return -(-a - b);
    }
    // An inexact sum gets an odd last bit, so that it is never taken for exact or for a tie.
    let b_kept = sum - a;
    let lost = (a - (sum - b_kept)) + (b - b_kept);
    match sum.to_bits() & 1 {
        0 if lost > 0.0 => sum.next_up(),
        0 if lost < 0.0 => sum.next_down(),
        _ => sum,
    }
}

pub fn multiply(format: Format, rounding: Rounding, a: f64, b: f64) -> f64 {
    if format == Format::F64 {
        hard(soft(a).mul_r(soft(b), rounding.into()))
    } else {
        a * b
    }
}

pub fn multiply_add(format: Format, rounding: Rounding, a: f64, b: f64, c: f64) -> f64 {
    if format == Format::F64 {
        hard(soft(a).mul_add_r(soft(b), soft(c), rounding.into()))
    } else {
        add(format, rounding, a * b, c)
    }
}

/// An inexact quotient of narrow numbers is too far from any narrow number, or tie between two,
/// for `f64` to round onto it. The same holds for square roots.
pub fn divide(format: Format, rounding: Rounding, a: f64, b: f64) -> f64 {
    if format == Format::F64 {
        hard(soft(a).div_r(soft(b), rounding.into()))
    } else {
        a / b
    }
}

pub fn square_root(format: Format, rounding: Rounding, a: f64) -> f64 {
    let root = a.sqrt();
    if format != Format::F64 || !root.is_normal() {
        return root;
    }
    // Scaled so that the residue cannot underflow.
    let scale = if a < 1.0 { power_of_two(200) } else { 1.0 };
    let excess = (root * scale).mul_add(root * scale, -a * scale * scale);
    match rounding {
        Rounding::Zero | Rounding::Down if excess > 0.0 => root.next_down(),
        Rounding::Up if excess < 0.0 => root.next_up(),
        _ => root,
    }
}

pub fn from_integer(format: Format, rounding: Rounding, value: i128) -> f64 {
    if value == 0 {
        return 0.0;
    }
    let low = value & 0xffff_ffff;
    add(format, rounding, (value - low) as f64, low as f64)
}
