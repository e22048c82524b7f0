//! The `--device` flag.

use std::str::FromStr;

use olivine::Device;

use crate::failure::Failure;

/// The flag of every command that uses a device.
#[derive(clap::Args, Clone, Debug)]
pub struct DeviceArgs {
    /// A GPU's ordinal, the CPU emulator, or `auto`: the first GPU if there is one, else the emulator
    #[arg(long, value_name = "auto|emulator|N", default_value = "auto")]
    device: Choice,
}

#[derive(Clone, Copy, Debug)]
enum Choice {
    Auto,
    Emulator,
    Ordinal(u32),
}

impl FromStr for Choice {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.trim().to_ascii_lowercase().as_str() {
            "auto" => Ok(Self::Auto),
            "emulator" => Ok(Self::Emulator),
            ordinal => ordinal
                .parse()
                .map(Self::Ordinal)
                .map_err(|_| "use `auto`, `emulator`, or a GPU's ordinal from `olivine info`"),
        }
    }
}

impl DeviceArgs {
    /// Opens the device. For `auto` it says on standard error what it chose.
    pub fn open(&self) -> Result<Device, Failure> {
        if let Some(device) = self.named()? {
            return Ok(device);
        }
        let device = Device::auto()?;
        if device.is_emulated() {
            eprintln!("Using the emulator, as no GPU was found (`olivine info` says why).");
        } else {
            eprintln!("Using GPU {}: {}.", device.ordinal(), device.name());
        }
        Ok(device)
    }

    /// Opens the device, unless the flag is `auto`.
    pub fn named(&self) -> Result<Option<Device>, Failure> {
        Ok(match self.device {
            Choice::Auto => None,
            Choice::Emulator => Some(Device::emulator()?),
            Choice::Ordinal(ordinal) => Some(Device::new(ordinal)?),
        })
    }
}
