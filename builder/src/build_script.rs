//! Talks to the cargo that runs us as a build script.

use std::{
    env,
    io::Write,
    path::{Path, PathBuf},
};

use crate::{Artifact, cargo::Inputs};

/// The variables that change what a build gives. Cargo watches `RUSTFLAGS` and rustc itself.
const WATCHED_VARIABLES: &[&str] = &["OLIVINE_DUMP", "OLIVINE_LLVM", "OLIVINE_LLVM_ARGS"];

/// The package whose build script is running.
pub(crate) struct BuildScript {
    pub package: String,
    pub manifest_dir: PathBuf,
    pub out_dir: PathBuf,
}

impl BuildScript {
    pub fn current() -> Option<Self> {
        // `cargo run` and `cargo test` set the others too.
        env::var_os("NUM_JOBS")?;
        Some(Self {
            package: env::var("CARGO_PKG_NAME").ok()?,
            manifest_dir: env::var_os("CARGO_MANIFEST_DIR")?.into(),
            out_dir: env::var_os("OUT_DIR")?.into(),
        })
    }

    /// One folder for all build scripts and profiles of the outer build, so that procedural macros
    /// and dependencies are compiled once. `cargo clean` removes it.
    pub fn work_dir(&self) -> PathBuf {
        let build = self
            .out_dir
            .ancestors()
            .take(4)
            .find(|dir| dir.ends_with("build"));
        let target = build.and_then(Path::parent).and_then(Path::parent);
        target.unwrap_or(&self.out_dir).join("olivine")
    }

    pub fn report(&self, inputs: &Inputs, artifact: &Artifact) {
        for file in &inputs.files {
            println!("cargo::rerun-if-changed={}", file.display());
        }
        let variables = inputs.variables.iter().map(String::as_str);
        for variable in variables.chain(WATCHED_VARIABLES.iter().copied()) {
            println!("cargo::rerun-if-env-changed={variable}");
        }
        for warning in artifact.warnings() {
            for line in warning.trim_start_matches("warning: ").lines() {
                println!("cargo::warning={line}");
            }
        }
    }
}

/// Says what a slow step is doing.
pub(crate) fn progress(message: &str) {
    eprintln!("olivine: {message}");
    // Cargo shows a build script's output only after a failure, so go round it.
    if BuildScript::current().is_none() {
        return;
    }
    let terminal = if cfg!(windows) { "CONOUT$" } else { "/dev/tty" };
    // On a terminal, cargo's progress bar is wiped first.
    let (path, wipe) = cargos_pipe().map_or((terminal.into(), "\r\x1b[K"), |pipe| (pipe, ""));
    if let Ok(mut screen) = std::fs::File::options().write(true).open(path) {
        let _ = screen.write_all(format!("{wipe}     Olivine {message}\n").as_bytes());
    }
}

/// Cargo's standard error where it is a pipe, as in an editor or CI, which have no terminal. In a
/// file, cargo would write over our line.
#[cfg(target_os = "linux")]
fn cargos_pipe() -> Option<PathBuf> {
    use std::os::unix::{fs::FileTypeExt, process::parent_id};
    let stderr = PathBuf::from(format!("/proc/{}/fd/2", parent_id()));
    let is_pipe = stderr.metadata().ok()?.file_type().is_fifo();
    is_pipe.then_some(stderr)
}

#[cfg(not(target_os = "linux"))]
fn cargos_pipe() -> Option<PathBuf> {
    None
}
