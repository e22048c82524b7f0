//! Launch GPU kernels on green-context partitions of an NVIDIA GPU, or on an emulator.

mod driver;
mod error;
pub mod nvrtc;
mod panics;
pub mod partition;
pub mod typed;

pub use error::{Error, ErrorKind, Result};
