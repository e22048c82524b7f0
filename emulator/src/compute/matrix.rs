//! Tensor core instructions: `mma` and `movmatrix`.
//!
//! A warp holds a matrix in tiles of 8 rows. Lanes `4r` to `4r + 3` hold row `r` of a tile between
//! them, one register each. `B` is held by columns, so here it is read as its transpose.

use olivine_ptx::Type::{self, B16, B32, F16, F32, F64, S32};

use super::format::{Format, Rounding, power_of_two};
use super::mode::{extend, saturate, take_required, take_type};
use super::rounded;
use crate::decode::{Decode, Decoded, Refusal};
use crate::op::{Op, Slot};
use crate::registers::{LANES, Registers, Row};

/// What the elements of `A` or `B` are.
#[derive(Clone, Copy, PartialEq)]
enum Element {
    Float(Format),
    Integer { width: u32, signed: bool },
}

const ELEMENTS: [(&str, Element); 8] = [
    ("f16", Element::Float(Format::F16)),
    ("bf16", Element::Float(Format::BF16)),
    ("tf32", Element::Float(Format::TF32)),
    ("f64", Element::Float(Format::F64)),
    (
        "u8",
        Element::Integer {
            width: 8,
            signed: false,
        },
    ),
    (
        "s8",
        Element::Integer {
            width: 8,
            signed: true,
        },
    ),
    (
        "u4",
        Element::Integer {
            width: 4,
            signed: false,
        },
    ),
    (
        "s4",
        Element::Integer {
            width: 4,
            signed: true,
        },
    ),
];

/// Each shape's name, with its M and K. N is always 8.
const SHAPES: [(&str, usize, usize); 8] = [
    ("m8n8k4", 8, 4),
    ("m8n8k16", 8, 16),
    ("m8n8k32", 8, 32),
    ("m16n8k4", 16, 4),
    ("m16n8k8", 16, 8),
    ("m16n8k16", 16, 16),
    ("m16n8k32", 16, 32),
    ("m16n8k64", 16, 64),
];
const MAX_K: usize = 64;

const ACCUMULATORS: [Type; 4] = [F16, F32, F64, S32];

impl Element {
    fn per_register(self) -> usize {
        match self {
            Self::Float(Format::TF32 | Format::F64) => 1,
            Self::Float(_) => 2,
            Self::Integer { width, .. } => 32 / width as usize,
        }
    }

    /// An `f64` holds every element exactly.
    fn read(self, register: u64, index: usize) -> f64 {
        match self {
            Self::Float(Format::TF32) => Format::TF32.read(register >> 13, false),
            Self::Float(format) => format.read(register >> (16 * index), false),
            Self::Integer { width, signed } => {
                extend(register >> (width * index as u32), width, signed) as i32 as f64
            }
        }
    }
}

/// One form of `mma`, as indices into the tables above.
#[derive(Clone, Copy)]
struct Form {
    shape: usize,
    a: usize,
    b: usize,
    accumulator: usize,
    saturates: bool,
}

impl Form {
    fn pack(self) -> u32 {
        (self.shape
            | (self.a << 3)
            | (self.b << 6)
            | (self.accumulator << 9)
            | (usize::from(self.saturates) << 12)) as u32
    }

    fn of(op: &Op) -> Self {
        let [shape, a, b, accumulator, saturates] =
            [0, 3, 6, 9, 12].map(|shift| (op.aux >> shift) as usize & 7);
        Self {
            shape,
            a,
            b,
            accumulator,
            saturates: saturates != 0,
        }
    }

    fn exists(self) -> bool {
        let (_, m, k) = SHAPES[self.shape];
        let (a, b) = (ELEMENTS[self.a].1, ELEMENTS[self.b].1);
        let tiles_across = k / (4 * a.per_register());
        match (a, b, ACCUMULATORS[self.accumulator]) {
            (Element::Integer { width, .. }, Element::Integer { width: other, .. }, S32) => {
                width == other && (1..=m / 8).contains(&tiles_across)
            }
            _ if a != b || self.saturates => false,
            (Element::Float(Format::F64), _, accumulator) => {
                accumulator == F64 && k <= if m == 8 { 4 } else { 16 }
            }
            (Element::Float(Format::F16), _, F16) | (Element::Float(_), _, F32) => {
                m == 16 && (1..=2).contains(&tiles_across)
            }
            _ => false,
        }
    }

    /// How many registers of each lane hold `A`, `B`, and `C` or `D`.
    fn registers(self) -> [usize; 3] {
        let (_, m, k) = SHAPES[self.shape];
        let per_register = ELEMENTS[self.a].1.per_register();
        let sums_per_register = if ACCUMULATORS[self.accumulator] == F16 {
            2
        } else {
            1
        };
        [
            m * k / per_register,
            8 * k / per_register,
            m * 8 / sums_per_register,
        ]
        .map(|count| count / LANES)
    }
}

pub fn mma(d: &mut Decode) -> Decoded {
    let uncovered = || Refusal::new("this shape, layout or mix of types is not covered");
    take_required(d, &["sync"])?;
    take_required(d, &["aligned"])?;
    let shape = take_required(d, &SHAPES.map(|(name, ..)| name))?;
    let saturates = d.take("satfinite");
    let words: Vec<String> = std::iter::from_fn(|| d.take_next().map(str::to_owned)).collect();
    let words: Vec<&str> = words.iter().map(String::as_str).collect();
    let ["row", "col", result, a, b, addend] = words[..] else {
        return Err(uncovered());
    };
    let element = |word| {
        ELEMENTS
            .iter()
            .position(|&(name, _)| name == word)
            .ok_or_else(uncovered)
    };
    let accumulator = ACCUMULATORS
        .iter()
        .position(|ty| ty.name() == result)
        .ok_or_else(uncovered)?;
    let form = Form {
        shape,
        a: element(a)?,
        b: element(b)?,
        accumulator,
        saturates,
    };
    if result != addend || !form.exists() {
        return Err(uncovered());
    }
    let [a, b, c] = form.registers();
    let ty = ACCUMULATORS[accumulator];
    let factor = if ty == F64 { F64 } else { B32 };
    d.result_vector(0, c)?;
    d.input_vector(1, a, factor)?;
    d.input_vector(2, b, factor)?;
    d.input_vector(3, c, if ty == F16 { B32 } else { ty })?;
    d.emit_warp_wide(multiply_accumulate, form.pack())
}

/// Gathers a matrix whose registers go through its tiles downwards first, then across.
fn gather<const ROWS: usize>(
    r: &Registers,
    slots: &[Slot],
    element: Element,
    rows: usize,
) -> [[f64; MAX_K]; ROWS] {
    let mut matrix = [[0.0; MAX_K]; ROWS];
    let (tiles_down, count) = (rows / 8, element.per_register());
    for (tile, &slot) in slots.iter().enumerate() {
        for (lane, &register) in r.row(slot).iter().enumerate() {
            let row = &mut matrix[tile % tiles_down * 8 + lane / 4];
            let start = (tile / tiles_down * 4 + lane % 4) * count;
            for (index, value) in row[start..start + count].iter_mut().enumerate() {
                *value = element.read(register, index);
            }
        }
    }
    matrix
}

fn multiply_accumulate(r: &mut Registers, op: &Op) {
    let form = Form::of(op);
    let (_, m, k) = SHAPES[form.shape];
    let ty = ACCUMULATORS[form.accumulator];
    let (a, rest) = op.inputs().split_at(form.registers()[0]);
    let (b, c) = rest.split_at(form.registers()[1]);
    let a = gather::<16>(r, a, ELEMENTS[form.a].1, m);
    let b = gather::<8>(r, b, ELEMENTS[form.b].1, 8);
    let mut results: [Row; 4] = [[0; LANES]; 4];
    // Each lane has two neighbouring sums of each tile.
    for (sum, lane) in (0..m / 4).flat_map(|sum| (0..LANES).map(move |lane| (sum, lane))) {
        let (register, shift) = if ty == F16 {
            (sum / 2, sum % 2 * 16)
        } else {
            (sum, 0)
        };
        let (a, b) = (
            &a[sum / 2 * 8 + lane / 4][..k],
            &b[lane % 4 * 2 + sum % 2][..k],
        );
        let addend = r.row(c[register])[lane] >> shift;
        let pairs = a.iter().zip(b);
        let bits = match ELEMENTS[form.a].1 {
            Element::Float(Format::F64) => pairs
                .fold(f64::from_bits(addend), |sum, (a, b)| a.mul_add(*b, sum))
                .to_bits(),
            Element::Float(format) => fused_dot(format, a, b, Format::of_checked(ty), addend),
            Element::Integer { .. } => {
                let total =
                    pairs.map(|(a, b)| a * b).sum::<f64>() as i128 + extend(addend, 32, true);
                (if form.saturates {
                    saturate(total, 32, true)
                } else {
                    total
                }) as u64
            }
        };
        results[register][lane] |= bits << shift;
    }
    for (&slot, row) in op.results().iter().zip(&results) {
        r.set_row(slot, row);
    }
}

/// A dot product as an H100 forms it: exact products are aligned to the largest exponent among them
/// and the addend, cut to 25 bits after the point, and summed exactly.
fn fused_dot(factors: Format, a: &[f64], b: &[f64], result: Format, addend: u64) -> u64 {
    let addend = result.read(addend, false);
    let products = a
        .iter()
        .zip(b)
        .map(|(&a, &b)| (a * b, factors.exponent_of(a) + factors.exponent_of(b)));
    let terms = products
        .chain([(addend, result.exponent_of(addend))])
        .filter(|&(term, _)| term != 0.0);
    let plain: f64 = terms.clone().map(|(term, _)| term).sum();
    if !plain.is_finite() {
        return result.write(plain, Rounding::Nearest);
    }
    let largest = terms
        .clone()
        .map(|(_, exponent)| exponent)
        .max()
        .unwrap_or(0)
        .max(-133);
    let units: i64 = terms
        .map(|(term, _)| (term * power_of_two(25 - largest)) as i64)
        .sum();
    let sum =
        rounded::from_integer(result, Rounding::Nearest, units.into()) * power_of_two(largest - 25);
    let overflows = sum.abs() >= power_of_two(128);
    let bits = result.write(
        sum,
        if result == Format::F16 || overflows {
            Rounding::Nearest
        } else {
            Rounding::Zero
        },
    );
    if bits == result.sign() { 0 } else { bits }
}

pub fn movmatrix(d: &mut Decode) -> Decoded {
    for modifier in ["sync", "aligned", "m8n8", "trans"] {
        take_required(d, &[modifier])?;
    }
    take_type(d, &[B16])?;
    d.bind(&[B32])?;
    d.emit_warp_wide(
        |r, op| {
            let tile = *r.row(op.slots[1]);
            let at = |row: usize, column: usize| {
                (tile[row * 4 + column / 2] >> (column % 2 * 16)) & 0xffff
            };
            let transposed =
                |lane: usize| at(lane % 4 * 2, lane / 4) | (at(lane % 4 * 2 + 1, lane / 4) << 16);
            r.set_row(op.slots[0], &std::array::from_fn(transposed));
        },
        0,
    )
}
