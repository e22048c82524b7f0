//! What GPU kernels written in Rust call.

#![no_std]
#![cfg_attr(target_arch = "nvptx64", feature(asm_experimental_arch))]

mod data;
mod fingerprint;
pub mod hardware;

pub use data::{AnyBits, DeviceCopy, Zeroable};
pub use olivine_device_macros::{AnyBits, DeviceCopy, Zeroable};

/// What the macros expand to, and what the host crate builds on. Not covered by semver.
#[doc(hidden)]
pub mod __private {
    pub use crate::fingerprint::Fingerprint;

    /// The data traits, with derives that name them through the `olivine` crate.
    pub mod for_host {
        pub use crate::data::{AnyBits, DeviceCopy, Zeroable};
        pub use olivine_device_macros::{
            HostAnyBits as AnyBits, HostDeviceCopy as DeviceCopy, HostZeroable as Zeroable,
        };
    }
}
