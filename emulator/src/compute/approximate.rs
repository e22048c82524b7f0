//! The `.approx` functions. The GPU's tables are not public, so these give the nearest value to the
//! true result, which is within the error that PTX allows the GPU. Special cases are the GPU's.

use olivine_ptx::Type::{self, BF16, BF16x2, F16, F16x2, F32, F64};

use super::format::{Format, Rounding, power_of_two};
use super::mode::{Flag, Mode, lanewise, per_element, require_type, take_required};
use crate::decode::{Decode, Decoded, Refusal};

struct Function {
    opcode: &'static str,
    types: &'static [Type],
    evaluate: fn(f64, f64) -> f64,
}

const FUNCTIONS: [Function; 9] = [
    Function {
        opcode: "div",
        types: &[F32],
        evaluate: divide,
    },
    Function {
        opcode: "rcp",
        types: &[F32, F64],
        evaluate: |a, _| 1.0 / a,
    },
    Function {
        opcode: "sqrt",
        types: &[F32],
        evaluate: |a, _| a.sqrt(),
    },
    Function {
        opcode: "rsqrt",
        types: &[F32, F64],
        evaluate: |a, _| 1.0 / a.sqrt(),
    },
    Function {
        opcode: "sin",
        types: &[F32],
        evaluate: |a, _| libm::sin(a),
    },
    Function {
        opcode: "cos",
        types: &[F32],
        evaluate: |a, _| libm::cos(a),
    },
    Function {
        opcode: "lg2",
        types: &[F32],
        evaluate: |a, _| libm::log2(a),
    },
    Function {
        opcode: "ex2",
        types: &[F32, F16, F16x2, BF16, BF16x2],
        evaluate: |a, _| libm::exp2(a),
    },
    Function {
        opcode: "tanh",
        types: &[F32, F16, F16x2, BF16, BF16x2],
        evaluate: |a, _| libm::tanh(a),
    },
];

/// `a * (1 / b)`, in which the reciprocal of a huge number is zero.
fn divide(a: f64, b: f64) -> f64 {
    if b.abs() > power_of_two(126) {
        a * 0f64.copysign(b)
    } else {
        a / b
    }
}

/// An opcode that has no exact form.
pub fn function(d: &mut Decode) -> Decoded {
    take_required(d, &["approx"])?;
    let ty = d.take_type()?;
    decode(d, ty)
}

/// An instruction whose `.approx` and type are taken.
pub fn decode(d: &mut Decode, ty: Type) -> Decoded {
    let index = FUNCTIONS
        .iter()
        .position(|function| function.opcode == d.opcode());
    let index = index.ok_or_else(|| Refusal::new("it has no approximate form"))?;
    let Function { opcode, types, .. } = FUNCTIONS[index];
    require_type(ty, types)?;
    let ftz = match (opcode, ty) {
        ("tanh", _) | (_, F16 | F16x2) => false,
        ("rcp", F64) | (_, BF16 | BF16x2) => take_required(d, &["ftz"]).map(|_| true)?,
        _ => d.take("ftz"),
    };
    d.bind(&[ty; 2][..1 + usize::from(opcode == "div")])?;
    d.emit(
        lanewise!(|mode, inputs| per_element(mode, inputs, evaluate)),
        Mode::new(ty)
            .with_variant(index)
            .with(Flag::Ftz, ftz)
            .pack(),
    )
}

fn evaluate(mode: Mode, [a, b, ..]: [u64; 4]) -> u64 {
    let (format, ftz) = (Format::of_checked(mode.ty), mode.has(Flag::Ftz));
    let function = FUNCTIONS[mode.variant].evaluate;
    if format == Format::F64 && ftz {
        // These forms read and write the upper word alone.
        const UPPER: u64 = !0 << 32;
        let value = function(format.read(a & UPPER, true), 0.0);
        return UPPER
            & if value.is_nan() {
                format.nan()
            } else {
                format.flush(value.to_bits(), true)
            };
    }
    format.write_flushed(
        function(format.read(a, ftz), format.read(b, ftz)),
        Rounding::Nearest,
        ftz,
    )
}
