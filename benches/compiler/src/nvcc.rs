//! Compiles the CUDA C++ side. The sources are embedded, so the benchmark runs from any folder.

use std::fs;
use std::process::Command;

use olivine::{Device, Module};

use crate::Result;

macro_rules! sources {
    ($($name:literal),*) => {
        [$(($name, include_str!(concat!("../cuda/", $name)))),*]
    };
}

const SOURCES: [(&str, &str); 7] = sources!(
    "common.cuh",
    "compute.cu",
    "grids.cu",
    "rays.cu",
    "rows.cu",
    "suite.cu",
    "twins.cu"
);

/// Runs `nvcc -O3` for `device`: to machine code for a GPU, and to PTX for the emulator.
pub fn load(device: &Device) -> Result<Module> {
    let folder = tempfile::tempdir()?;
    for (name, text) in SOURCES {
        fs::write(folder.path().join(name), text)?;
    }
    let (major, minor) = device.compute_capability();
    let status = Command::new("nvcc")
        .current_dir(&folder)
        .args([
            "-O3",
            &format!("-arch=sm_{major}{minor}"),
            "suite.cu",
            "-o",
            "suite",
        ])
        .arg(if device.is_emulated() {
            "-ptx"
        } else {
            "-cubin"
        })
        .status()
        .map_err(|error| format!("cannot run nvcc, which must be on PATH: {error}"))?;
    if !status.success() {
        return Err(format!("nvcc failed: {status}").into());
    }
    let output = folder.path().join("suite");
    if device.is_emulated() {
        return Ok(device.load_ptx(output)?);
    }
    // SAFETY: nvcc has just written this cubin.
    Ok(unsafe { device.load_binary(&fs::read(output)?)? })
}
