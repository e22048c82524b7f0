//! The back end that runs PTX on the CPU.

mod options;
mod shape;

use std::sync::Arc;

pub use options::EmulatorOptions;
pub use shape::DeviceShape;

use super::{Driver, DriverError, DriverResult, code};

/// GPU 0 of a new emulated machine.
pub(crate) fn open(_options: &EmulatorOptions) -> DriverResult<Arc<dyn Driver>> {
    Err(DriverError::new("cuInit", code::NO_DRIVER))
}
