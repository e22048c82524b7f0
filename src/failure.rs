//! Why a command failed, and the exit status that says whose fault it is.

use std::fmt::Display;
use std::process::ExitCode;

/// A message for standard error, and an exit status.
#[derive(Debug)]
pub struct Failure {
    message: String,
    status: u8,
}

impl Failure {
    /// A kernel or its result is at fault: a panic, a race, a wrong answer.
    pub fn kernel(message: impl Display) -> Self {
        Self {
            message: message.to_string(),
            status: 1,
        }
    }

    /// The input is at fault: flags, files, compile errors, an impossible split.
    pub fn input(message: impl Display) -> Self {
        Self {
            message: message.to_string(),
            status: 2,
        }
    }

    /// Prints the message.
    pub fn report(self) -> ExitCode {
        let message = self.message.trim_end();
        // Diagnostics from rustc and from the checker come with a heading of their own.
        if message.starts_with("error") || message.starts_with("warning") {
            eprintln!("{message}");
        } else {
            eprintln!("error: {message}");
        }
        ExitCode::from(self.status)
    }
}

impl From<olivine::Error> for Failure {
    fn from(error: olivine::Error) -> Self {
        if error.is_kernel_fault() {
            Self::kernel(error)
        } else {
            Self::input(error)
        }
    }
}

impl From<olivine_measure::Error> for Failure {
    fn from(error: olivine_measure::Error) -> Self {
        if error.is_kernel_fault() {
            Self::kernel(error)
        } else {
            Self::input(error)
        }
    }
}

impl From<olivine_build::Error> for Failure {
    fn from(error: olivine_build::Error) -> Self {
        Self::input(error)
    }
}
