//! Kernels that arithmetic bounds.

use std::array;
use std::f64::consts::TAU;

use olivine_compiler_suite_kernels::compute::{CallOption, Xoshiro};
use sha2::{Digest, Sha256};

use super::blocks_of_256;
use crate::host::{close, equal, floats, tabulate, words};
use crate::suite::Launch;
use crate::{Result, Suite, Times};

pub fn nbody(suite: &Suite) -> Result<Times> {
    let n = suite.size(1 << 16, 256);
    let x = floats(1, 4 * n);
    let (input, output) = (suite.upload(&x)?, suite.output(4 * n, f32::NAN)?);
    let bodies: Vec<[f64; 4]> = x
        .as_chunks()
        .0
        .iter()
        .map(|body| body.map(f64::from))
        .collect();
    let expected = tabulate(n, |i| {
        bodies.iter().fold([0.0; 3], |total, other| {
            let apart: [f64; 3] = array::from_fn(|axis| other[axis] - bodies[i][axis]);
            let square = 0.01 + apart.iter().map(|d| d * d).sum::<f64>();
            let pull = other[3] / (square * square.sqrt());
            array::from_fn(|axis| total[axis] + apart[axis] * pull)
        })
    });
    let launch = Launch {
        kernel: "nbody",
        config: blocks_of_256(n / 256),
        rust_args: (input.device_ptr(), n, output.device_ptr(), n),
        cuda_args: (input.device_ptr(), n, output.device_ptr()),
    };
    let check = |found: &[f32]| {
        close(found, 5e-7 * n as f64, |i| {
            *expected[i / 4].get(i % 4).unwrap_or(&0.0)
        })
    };
    // SAFETY: the buffers have the sizes that the arguments and the grid imply.
    unsafe { suite.compare(launch, output, check) }
}

pub fn monte_carlo(suite: &Suite) -> Result<Times> {
    let (n, pairs) = (suite.size(1 << 20, 256), suite.size(64, 4) as u32);
    let option = CallOption {
        spot: 100.0,
        strike: 105.0,
        drift: 0.01,
        volatility: 0.2,
    };
    let output = suite.output(n, f32::NAN)?;
    let payoff = |deviate: f64| {
        let change = f64::from(option.drift) + f64::from(option.volatility) * deviate;
        (f64::from(option.spot) * change.exp() - f64::from(option.strike)).max(0.0)
    };
    let expected = tabulate(n, |i| {
        let mut random = Xoshiro::new(i as u32);
        let payoffs = (0..pairs).map(|_| {
            let radius = (-2.0 * f64::from(random.uniform()).ln()).sqrt();
            let (sine, cosine) = (TAU * f64::from(random.uniform())).sin_cos();
            payoff(radius * sine) + payoff(radius * cosine)
        });
        payoffs.sum::<f64>() / f64::from(2 * pairs)
    });
    let launch = Launch {
        kernel: "monte_carlo",
        config: blocks_of_256(n / 256),
        rust_args: (option, pairs, output.device_ptr(), n),
        cuda_args: (option, pairs, output.device_ptr(), n),
    };
    let check = |found: &[f32]| close(found, 1e-4, |i| expected[i]);
    // SAFETY: the buffers have the sizes that the arguments and the grid imply.
    unsafe { suite.compare(launch, output, check) }
}

pub fn sha256(suite: &Suite) -> Result<Times> {
    let (n, rounds) = (suite.size(1 << 20, 256), suite.size(16, 2) as u32);
    let seeds = words(1, 8 * n);
    let (input, output) = (suite.upload(&seeds)?, suite.output(8 * n, 0u32)?);
    let expected = tabulate(n, |i| {
        let seed: [u8; 32] = array::from_fn(|byte| seeds[8 * i + byte / 4].to_be_bytes()[byte % 4]);
        (0..rounds).fold(seed, |bytes, _| Sha256::digest(bytes).into())
    });
    let launch = Launch {
        kernel: "sha256",
        config: blocks_of_256(n / 256),
        rust_args: (input.device_ptr(), n, rounds, output.device_ptr(), n),
        cuda_args: (input.device_ptr(), rounds, output.device_ptr(), n),
    };
    let check = |found: &[u32]| {
        equal(found, |i| {
            u32::from_be_bytes(expected[i / 8].as_chunks().0[i % 8])
        })
    };
    // SAFETY: the buffers have the sizes that the arguments and the grid imply.
    unsafe { suite.compare(launch, output, check) }
}
