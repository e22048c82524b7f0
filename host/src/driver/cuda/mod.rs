//! The back end that calls the NVIDIA driver.

use std::sync::Arc;

use super::{Driver, DriverError, DriverResult, code};

/// How many GPUs the driver sees.
pub(crate) fn device_count() -> DriverResult<u32> {
    Err(DriverError::new("cuInit", code::NO_DRIVER))
}

/// The process's one driver for that GPU.
pub(crate) fn open(_ordinal: u32) -> DriverResult<Arc<dyn Driver>> {
    Err(DriverError::new("cuInit", code::NO_DRIVER))
}
