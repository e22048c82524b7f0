//! Measures the float methods against the host's.

use std::f64::consts::PI;

use olivine::{Module, Result, Stream};
use test_kernels::floats::{self, FAST, METHODS, Truncate, ulps};

use crate::random;

/// The largest error of one method, in units in the last place, and its arguments.
#[derive(Clone, Copy, Debug)]
pub struct Worst {
    /// The error.
    pub error: f64,
    /// Where it is.
    pub at: [f64; 2],
}

fn worst(errors: impl Iterator<Item = (f64, [f64; 2])>) -> Worst {
    let (error, at) = errors
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .expect("there are samples");
    Worst { error, at }
}

/// The host's `std`, for the methods that it has and computes to under one unit.
macro_rules! reference {
    ($name:expr, $x:ident, $y:ident, $($unary:ident)*; $($binary:ident)*; $($other:pat => $value:expr,)*) => {
        match $name {
            $(stringify!($unary) => $x.$unary(),)*
            $(stringify!($binary) => $x.$binary($y),)*
            $($other => $value,)*
        }
    };
}

fn reference(name: &str, x: f64, y: f64) -> f64 {
    reference!(name, x, y,
        floor ceil round round_ties_even trunc fract sqrt cbrt exp exp2 exp_m1 ln ln_1p log2 log10
        sin cos tan asin acos atan sinh cosh tanh recip;
        powf hypot atan2 log div_euclid rem_euclid;
        "rsqrt" => x.sqrt().recip(),
        "div" => x / y,
        "mul_add" => x.mul_add(y, x),
        "powi" => x.powi(y.truncate()),
        "sin_cos.0" => x.sin(),
        "sin_cos.1" => x.cos(),
        // `std` overflows for large arguments, or lacks these.
        "asinh" => libm::asinh(x),
        "acosh" => if x < 1.0 { f64::NAN } else { libm::acosh(x) },
        "atanh" => libm::atanh(x),
        "erf" => libm::erf(x),
        _ => libm::erfc(x),
    )
}

/// Every pair of edge values, then `count` random pairs: half of any magnitude, half moderate.
fn samples(count: usize, from_bits: impl Fn(u64) -> f64, edges: [f64; 3]) -> Vec<[f64; 2]> {
    let common = [
        0.0,
        0.5,
        1.0,
        2.5,
        3.0,
        PI,
        88.5,
        103.0,
        65536.0,
        f64::INFINITY,
        f64::NAN,
    ];
    let edges = Vec::from_iter(
        common
            .into_iter()
            .chain(edges)
            .flat_map(|edge| [edge, -edge]),
    );
    let pairs = edges
        .iter()
        .flat_map(|&x| edges.iter().map(move |&y| [x, y]));
    let moderate =
        |word: u64| (word as i32 as f64 / 2f64.powi(31)) * 2f64.powi((word >> 61) as i32 - 1);
    let random = random(1)
        .zip(random(2))
        .enumerate()
        .map(|(i, (x, y))| match i % 2 {
            0 => [from_bits(x), from_bits(y)],
            _ => [moderate(x), moderate(y)],
        });
    pairs.chain(random.take(count)).collect()
}

/// The worst error of each of [`METHODS`] for `f32`, against the host's `f64`.
pub fn single_errors(module: &Module, stream: &Stream, count: usize) -> Result<Vec<Worst>> {
    let edges = [f32::from_bits(1), 0.5f32.next_down(), f32::MAX].map(f64::from);
    let inputs = samples(count, |bits| f32::from_bits(bits as u32).into(), edges);
    let inputs = Vec::from_iter(inputs.into_iter().map(|pair| pair.map(|x| x as f32)));
    let kernel = module.kernel(floats::apply_f32())?;
    let (on_device, mut output) = (
        stream.htod_copy(&inputs)?,
        stream.alloc_zeros(inputs.len())?,
    );
    let measure = |(method, &name): (usize, &&str)| {
        kernel.launch(
            stream,
            kernel.for_len(inputs.len()),
            (method, &on_device, &mut output),
        )?;
        let errors = inputs
            .iter()
            .zip(stream.dtoh_copy(&output)?)
            .map(|(&[x, y], result)| {
                // These are defined by their `f32` steps, so the host's `f32` is the truth.
                let exact = match name {
                    "div_euclid" => x.div_euclid(y).into(),
                    "rem_euclid" => x.rem_euclid(y).into(),
                    "powi" => x.powi(y.truncate()).into(),
                    _ => reference(name, x.into(), y.into()),
                };
                (ulps(result, exact).into(), [x.into(), y.into()])
            });
        Ok(worst(errors))
    };
    METHODS.iter().enumerate().map(measure).collect()
}

/// The worst distance of each of [`METHODS`] for `f64` from the host's.
pub fn double_errors(module: &Module, stream: &Stream, count: usize) -> Result<Vec<Worst>> {
    let inputs = samples(
        count,
        f64::from_bits,
        [f64::from_bits(1), 0.5f64.next_down(), f64::MAX],
    );
    let kernel = module.kernel(floats::apply_f64())?;
    let (on_device, mut output) = (
        stream.htod_copy(&inputs)?,
        stream.alloc_zeros(inputs.len())?,
    );
    let distance = |a: f64, b: f64| match a.is_nan() && b.is_nan() {
        true => 0.0,
        false => a.to_bits().abs_diff(b.to_bits()) as f64,
    };
    let measure = |(method, &name): (usize, &&str)| {
        kernel.launch(
            stream,
            kernel.for_len(inputs.len()),
            (method, &on_device, &mut output),
        )?;
        let results = inputs.iter().zip(stream.dtoh_copy(&output)?);
        Ok(worst(results.map(|(&[x, y], result)| {
            (distance(result, reference(name, x, y)), [x, y])
        })))
    };
    METHODS.iter().enumerate().map(measure).collect()
}

/// For each of [`FAST`], its worst error in units in the last place and its worst absolute error,
/// for `x` and `y` from 2⁻⁴ to π.
pub fn fast_errors(module: &Module, stream: &Stream, count: usize) -> Result<Vec<[Worst; 2]>> {
    let within = |word: u64| (0.0625 + (PI - 0.0625) * (word as f64 / u64::MAX as f64)) as f32;
    let inputs = random(3)
        .zip(random(4))
        .map(|(x, y)| [within(x), within(y)]);
    let inputs = Vec::from_iter(inputs.take(count));
    let kernel = module.kernel(floats::apply_fast())?;
    let (on_device, mut output) = (stream.htod_copy(&inputs)?, stream.alloc_zeros(count)?);
    kernel.launch(stream, kernel.for_len(count), (&on_device, &mut output))?;
    let results = stream.dtoh_copy(&output)?;
    let measure = |(index, name): (usize, &&str)| {
        let errors: [fn(f32, f64) -> f64; 2] = [
            |result, exact| ulps(result, exact).into(),
            |result, exact| (f64::from(result) - exact).abs(),
        ];
        errors.map(|error| {
            worst(inputs.iter().zip(&results).map(|(pair, results)| {
                let [x, y] = pair.map(f64::from);
                (error(results[index], reference(name, x, y)), [x, y])
            }))
        })
    };
    Ok(FAST.iter().enumerate().map(measure).collect())
}
