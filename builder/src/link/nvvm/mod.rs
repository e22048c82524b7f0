//! The second back end: the same IR, through NVIDIA's libNVVM and libdevice.
//!
//! libNVVM reads today's IR only when it compiles for `compute_100` or later. For an older GPU it is
//! asked for that, and the PTX is given the older target. An instruction means the same on every
//! target that has it, so this is right exactly when `ptxas` accepts the result.

mod dialect;
mod library;

use std::fs;

use super::{diagnostic::Outcome, program::Program};
use crate::toolchain::{nvvm::NvvmFiles, ptxas};

const OLDEST_TARGET: u32 = 100;

/// The functions of libdevice have names that start so.
pub(super) const LIBDEVICE_PREFIX: &str = "__nv_";

pub(super) fn emit(program: &Program, files: &NvvmFiles) -> Outcome<String> {
    let arch = program.arch;
    let is_older = arch.number() < OLDEST_TARGET;
    let target = if is_older {
        format!("sm_{OLDEST_TARGET}")
    } else {
        arch.to_string()
    };
    // The IR says which operations may fuse. `-fma=1` would fuse the others too.
    let mut options = vec![target.replace("sm_", "-arch=compute_"), "-fma=0".into()];
    if program.options.fast_math {
        options.extend(["-prec-div=0".into(), "-prec-sqrt=0".into()]);
    }
    if program.options.line_info {
        options.push("-generate-line-info".into());
    }
    let libdevice = fs::read(&files.libdevice)
        .map_err(|error| format!("cannot read `{}`: {error}", files.libdevice.display()))?;

    let ptx = library::compile(
        &files.library,
        &dialect::translate(program.module),
        &libdevice,
        &options,
    )?;
    refuse_unknown_functions(&ptx)?;
    if is_older {
        retarget(&ptx, program, files)
    } else {
        Ok(ptx)
    }
}

/// libNVVM takes what it does not know for an external function, which no driver would load.
fn refuse_unknown_functions(ptx: &str) -> Outcome {
    let externals = ptx.lines().filter(|line| line.starts_with(".extern .func"));
    let mut names = externals.filter_map(|line| line.split_whitespace().next_back());
    match names.find(|name| name.starts_with("llvm.") || name.starts_with(LIBDEVICE_PREFIX)) {
        None => Ok(()),
        Some(name) if name.starts_with(LIBDEVICE_PREFIX) => Err(format!(
            "libdevice has no function `{name}`\n   = help: check its name"
        )),
        Some(name) => Err(format!(
            "libNVVM lacks the intrinsic `{name}`\n   = help: use the `llvm` back end"
        )),
    }
}

fn retarget(ptx: &str, program: &Program, files: &NvvmFiles) -> Outcome<String> {
    let arch = program.arch;
    let way_out =
        format!("help: build for sm_{OLDEST_TARGET} or later, or use the `llvm` back end");
    let Some(ptxas) = &files.ptxas else {
        return Err(format!(
            "libNVVM compiles Rust for sm_{OLDEST_TARGET} and later, and without `ptxas` nothing can \
             tell whether its PTX fits {arch}\nhelp: put `ptxas` on PATH or under CUDA_HOME\n{way_out}"
        ));
    };
    let with = |ptx: &str, directive: &str, value: &str| match ptx
        .split_once(&format!("\n{directive} "))
    {
        Some((before, rest)) => {
            format!(
                "{before}\n{directive} {value}{}",
                &rest[rest.find([',', '\n']).unwrap_or(0)..]
            )
        }
        None => ptx.to_owned(),
    };
    let retargeted = with(ptx, ".target", &arch.to_string());
    // The lower version loads on older drivers, if the instructions allow it.
    let version = format!("{}.{}", program.ptx_version / 10, program.ptx_version % 10);
    let lowered = with(&retargeted, ".version", &version);
    if ptxas::accepts(ptxas, &lowered, arch).is_ok() {
        return Ok(lowered);
    }
    ptxas::accepts(ptxas, &retargeted, arch)
        .map_err(|log| format!("libNVVM's PTX does not fit {arch}:\n{log}\n{way_out}"))?;
    Ok(retargeted)
}
