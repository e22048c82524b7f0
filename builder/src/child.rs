//! Runs parts of the builder in child processes.
//!
//! A library has no program of its own to start, so it starts the current one again. A constructor
//! takes that child over before its `main` runs.

use std::{
    env,
    ffi::OsString,
    path::PathBuf,
    process::{self, Command},
};

use crate::error::{IoContext, Result};

const ROLE: &str = "OLIVINE_CHILD_ROLE";
/// Other programs inherit the role, and may link this crate too. Only the one named here obeys.
const PROGRAM: &str = "OLIVINE_CHILD_PROGRAM";

/// What a child does.
#[derive(Clone, Copy)]
pub(crate) enum Role {
    /// Stands between the nested cargo and rustc.
    RustcWrapper,
    /// Runs LLVM, which ends its process on some inputs.
    Linker,
}

impl Role {
    fn name(self) -> &'static str {
        match self {
            Self::RustcWrapper => "rustc-wrapper",
            Self::Linker => "linker",
        }
    }

    /// Makes the current program play this role wherever `command` or its children start it.
    pub fn assign(self, command: &mut Command) -> Result<()> {
        // Naming the constructor keeps it in the program, whatever the linker drops.
        std::hint::black_box(&CONSTRUCTOR);
        command.env(ROLE, self.name()).env(PROGRAM, program()?);
        Ok(())
    }
}

pub(crate) fn program() -> Result<PathBuf> {
    env::current_exe().cannot("find", "the current program")
}

#[used]
#[cfg_attr(
    target_vendor = "apple",
    unsafe(link_section = "__DATA,__mod_init_func")
)]
#[cfg_attr(windows, unsafe(link_section = ".CRT$XCU"))]
#[cfg_attr(
    not(any(target_vendor = "apple", windows)),
    unsafe(link_section = ".init_array")
)]
static CONSTRUCTOR: extern "C" fn() = take_over;

extern "C" fn take_over() {
    let (Some(role), Some(meant)) = (env::var_os(ROLE), env::var_os(PROGRAM)) else {
        return;
    };
    if program().is_ok_and(|program| program != meant) {
        return;
    }
    if role == Role::RustcWrapper.name() {
        process::exit(crate::cargo::rustc_wrapper::run(arguments()));
    }
    if role == Role::Linker.name() {
        process::exit(crate::link::serve());
    }
}

/// The command line, less the program's name.
fn arguments() -> Vec<OsString> {
    // With musl, std learns the arguments only in `main`.
    #[cfg(target_os = "linux")]
    if env::args_os().len() == 0 {
        use std::os::unix::ffi::OsStringExt;
        let line = std::fs::read("/proc/self/cmdline").unwrap_or_default();
        let words = line
            .strip_suffix(&[0])
            .unwrap_or(&line)
            .split(|&byte| byte == 0);
        return words
            .skip(1)
            .map(|word| OsString::from_vec(word.into()))
            .collect();
    }
    env::args_os().skip(1).collect()
}
