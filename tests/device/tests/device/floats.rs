//! The float methods stay within the errors that `docs/kernels.md` states.

#![forbid(unsafe_code)]

use olivine::{Module, Result};
use olivine_device_tests::FLOATS_PTX;
use olivine_device_tests::floats::{Worst, double_errors, fast_errors, single_errors};
use test_kernels::floats::{FAST, METHODS};

use crate::rig::{Rig, entry};

on_both_devices!(errors_are_within_their_limits);

const EXACT: [&str; 11] = [
    "floor",
    "ceil",
    "round",
    "round_ties_even",
    "trunc",
    "fract",
    "sqrt",
    "mul_add",
    "powi",
    "div_euclid",
    "rem_euclid",
];

fn errors_are_within_their_limits(rig: &Rig) -> Result<()> {
    let module = rig.device.load_ptx_text(FLOATS_PTX)?;
    single_precision(rig, &module)?;
    double_precision(rig, &module)?;
    fast_forms(rig, &module)
}

#[test]
fn the_common_functions_need_no_stack_and_cannot_panic() {
    let code = entry(FLOATS_PTX, "common_functions");
    assert!(!code.contains("olivine:") && !code.contains(".local"));
}

fn check(errors: Vec<Worst>, exact_limit: f64, limit: f64) {
    let is_over = |(name, worst): &(&&str, Worst)| {
        worst.error
            > if EXACT.contains(name) {
                exact_limit
            } else {
                limit
            }
    };
    let over = Vec::from_iter(METHODS.iter().zip(errors).filter(is_over));
    assert!(over.is_empty(), "{over:#?}");
}

fn single_precision(rig: &Rig, module: &Module) -> Result<()> {
    check(
        single_errors(module, &rig.stream, rig.scaled(1000, 1 << 16))?,
        0.5,
        4.0,
    );
    Ok(())
}

fn double_precision(rig: &Rig, module: &Module) -> Result<()> {
    check(
        double_errors(module, &rig.stream, rig.scaled(200, 1 << 16))?,
        0.0,
        4.0,
    );
    Ok(())
}

fn fast_forms(rig: &Rig, module: &Module) -> Result<()> {
    for (name, [units, absolute]) in FAST.iter().zip(fast_errors(module, &rig.stream, 1000)?) {
        let within = match *name {
            "log2" | "ln" | "sin" | "cos" => absolute.error < 1e-6,
            "tanh" => absolute.error < 5e-4,
            "powf" => units.error < 32.0,
            _ => units.error < 6.0,
        };
        assert!(within, "{name}: {units:?}, {absolute:?}");
    }
    Ok(())
}
