//! Why a build can fail.

use std::{
    io,
    path::{Path, PathBuf},
};

/// Why a kernel crate could not be compiled. The message names the cause and the way out.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// An option has a value that cannot be used.
    #[error("{0}")]
    #[non_exhaustive]
    Option(String),
    /// The kernel crate cannot be found, or its manifest or dependencies cannot be read.
    #[error("{0}")]
    #[non_exhaustive]
    Crate(String),
    /// The toolchain lacks a part, such as rust-src or an LLVM library.
    #[error("{0}")]
    #[non_exhaustive]
    Toolchain(String),
    /// The code has errors: rustc's, or things that a GPU cannot do. This holds them all.
    #[error("{0}")]
    #[non_exhaustive]
    Compile(String),
    /// The compiler crashed. This is not the fault of the kernel crate.
    #[error("{0}")]
    #[non_exhaustive]
    Crash(String),
    /// A file could not be read or written, or a program could not be started.
    #[error("cannot {action} `{}`: {cause}", path.display())]
    #[non_exhaustive]
    Io {
        /// What was tried, such as "read".
        action: &'static str,
        /// The file or program.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
}

impl Error {
    /// Adds a note to the errors that the toolchain could be the cause of.
    pub(crate) fn with_note(mut self, note: &str) -> Self {
        if let Self::Toolchain(text) | Self::Compile(text) | Self::Crash(text) = &mut self {
            *text += &format!("\nnote: {note}");
        }
        self
    }
}

pub(crate) type Result<T> = std::result::Result<T, Error>;

/// Gives an I/O error the file that it is about.
pub(crate) trait IoContext<T> {
    fn cannot(self, action: &'static str, path: impl AsRef<Path>) -> Result<T>;
}

impl<T> IoContext<T> for io::Result<T> {
    fn cannot(self, action: &'static str, path: impl AsRef<Path>) -> Result<T> {
        self.map_err(|cause| Error::Io {
            action,
            path: path.as_ref().into(),
            cause,
        })
    }
}
