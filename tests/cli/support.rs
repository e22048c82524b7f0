//! Runs the command, and checks how it ended.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

/// The PTX of `kernels/`.
pub const KERNELS_PTX: &str = include_str!(concat!(env!("OUT_DIR"), "/olivine_kernels.ptx"));

/// What a finished command left.
#[derive(Debug)]
pub struct Run {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

/// The command, ready for more arguments. `OLIVINE_BIN` names it on a machine that did not build it.
pub fn command() -> Command {
    let built = env!("CARGO_BIN_EXE_olivine");
    Command::new(std::env::var_os("OLIVINE_BIN").unwrap_or_else(|| built.into()))
}

pub fn olivine(args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Run {
    finish(command().args(args))
}

/// Runs the words of `line` in `folder`.
pub fn olivine_in(folder: impl AsRef<Path>, line: &str) -> Run {
    finish(command().current_dir(folder).args(line.split_whitespace()))
}

pub fn finish(command: &mut Command) -> Run {
    let output = command.output().unwrap();
    let run = Run {
        status: output.status.code().expect("killed by a signal"),
        stdout: String::from_utf8(output.stdout).unwrap(),
        stderr: String::from_utf8(output.stderr).unwrap(),
    };
    assert!(run.status <= 2, "{}", run.stderr);
    run
}

impl Run {
    /// Standard output of a run that succeeded.
    #[track_caller]
    pub fn text(&self) -> &str {
        assert_eq!(self.status, 0, "{}", self.stderr);
        &self.stdout
    }

    /// The one JSON value of a run that succeeded.
    #[track_caller]
    pub fn json(&self) -> serde_json::Value {
        serde_json::from_str(self.text()).unwrap()
    }

    /// The run ended with `status`, and its message has each of `words`.
    #[track_caller]
    pub fn failed(&self, status: i32, words: &[&str]) {
        assert_eq!(self.status, status, "{}{}", self.stdout, self.stderr);
        for word in words {
            assert!(
                self.stderr.contains(word),
                "`{word}` is not in:\n{}",
                self.stderr
            );
        }
    }
}

/// Writes a file under `folder`, with any folders between.
pub fn write(folder: impl AsRef<Path>, name: &str, contents: impl AsRef<[u8]>) -> PathBuf {
    let path = folder.as_ref().join(name);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(&path, contents).unwrap();
    path
}
