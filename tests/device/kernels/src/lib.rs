//! The kernels that test the device library. Each module has a namesake among the tests.

#![no_std]

#[cfg(feature = "library")]
pub mod arguments;
#[cfg(feature = "library")]
pub mod atomics;
#[cfg(feature = "library")]
pub mod collectives;
#[cfg(feature = "library")]
pub mod floats;
#[cfg(feature = "library")]
pub mod halves;
#[cfg(feature = "library")]
pub mod outputs;
#[cfg(feature = "library")]
pub mod panics;
#[cfg(feature = "library")]
pub mod printing;
#[cfg(feature = "library")]
pub mod raw;
#[cfg(feature = "library")]
pub mod safe;
#[cfg(feature = "library")]
pub mod shared;
pub mod variant;
