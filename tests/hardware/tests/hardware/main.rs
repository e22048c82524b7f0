//! The hardware API and users' own instances of the algorithms, against plain Rust.

mod ampere;
mod hopper;
mod instances;
mod tensor_maps;

use olivine::{Device, EmulatorOptions, Module};
use olivine_hardware_tests::PTX;

/// What a GPU of generation `sm` would load.
fn load(device: &Device, sm: u32) -> Module {
    device
        .load_ptx_text(&olivine_ptx::variants::select(PTX, sm))
        .unwrap()
}

fn emulator() -> Device {
    Device::emulator_with(EmulatorOptions::checked()).unwrap()
}

/// Whole numbers from -5 to 5 with no short period, whose products add up exactly.
fn small_numbers(len: usize, seed: usize) -> Vec<f32> {
    Vec::from_iter((seed..seed + len).map(|i| (i * i * 7 % 1009 % 11) as f32 - 5.0))
}

/// `a × bᵀ`, all row-major.
fn product(a: &[f32], b: &[f32], k: usize) -> Vec<f32> {
    let dot = |a: &[f32], b: &[f32]| a.iter().zip(b).map(|(a, b)| a * b).sum();
    a.chunks(k)
        .flat_map(|a| b.chunks(k).map(move |b| dot(a, b)))
        .collect()
}

/// Runs each function of a `&Device` on the emulator, and on a GPU.
macro_rules! on_both {
    ($($name:ident),*) => {
        mod emulated {
            $(#[test]
            fn $name() {
                super::$name(&crate::emulator());
            })*
        }
        mod gpu {
            $(#[test]
            #[ignore = "needs an NVIDIA GPU"]
            fn $name() {
                super::$name(&olivine::Device::try_default().unwrap());
            })*
        }
    };
}
use on_both;

mod toolkit {
    use std::process::Command;

    #[test]
    #[ignore = "needs the CUDA toolkit"]
    fn every_generation_can_assemble_what_it_would_load() {
        for (sm, target) in [
            (75, "sm_75"),
            (86, "sm_86"),
            (90, "sm_90a"),
            (100, "sm_100"),
            (120, "sm_120"),
        ] {
            let path = format!("{}/hardware-{target}.ptx", env!("CARGO_TARGET_TMPDIR"));
            std::fs::write(&path, &*olivine_ptx::variants::select(crate::PTX, sm)).unwrap();
            let arguments = [
                "-O0",
                "-arch",
                target,
                &path,
                "-o",
                &format!("{path}.cubin"),
            ];
            let output = Command::new("ptxas")
                .args(arguments)
                .output()
                .expect("ptxas is on PATH");
            assert!(
                output.status.success(),
                "{}",
                String::from_utf8_lossy(&output.stderr)
            );
        }
    }
}
