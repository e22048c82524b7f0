//! How the driver compiles PTX.

use crate::driver::JitOptions;
use crate::{Error, Result};

/// Settings of the driver's PTX compiler, for [`Device::load_ptx_with`](crate::Device::load_ptx_with).
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct LoadOptions(JitOptions);

impl LoadOptions {
    /// The driver's defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// How hard to optimise, from 0 to the default of 4.
    pub fn optimization(mut self, level: u32) -> Self {
        self.0.optimization = Some(level);
        self
    }

    /// The most registers for a thread. What does not fit spills to local memory.
    pub fn max_registers(mut self, registers: u32) -> Self {
        self.0.max_registers = Some(registers);
        self
    }

    /// Whether to keep source lines, for profilers.
    pub fn line_info(mut self, on: bool) -> Self {
        self.0.line_info = on;
        self
    }

    /// Whether to keep what a debugger needs.
    pub fn debug_info(mut self, on: bool) -> Self {
        self.0.debug_info = on;
        self
    }

    /// Whether [`Module::log`](crate::Module::log) gives each kernel's registers and memory.
    pub fn verbose(mut self, on: bool) -> Self {
        self.0.verbose = on;
        self
    }

    pub(super) fn checked(&self) -> Result<&JitOptions> {
        match self.0.optimization {
            Some(level @ 5..) => Err(Error::invalid_input(format!(
                "there is no optimization level {level}: the levels are 0 to 4"
            ))),
            _ => Ok(&self.0),
        }
    }
}
