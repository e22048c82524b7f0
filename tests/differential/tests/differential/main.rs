//! Rust gives the same bits on the host, the emulator and the GPU.

mod kernels;
mod subjects;

/// Makes a test for the emulator and one for the GPU from each function of a `Device`.
macro_rules! on_both {
    ($($(#[$attribute:meta])* $name:ident $(: $check:expr)?),* $(,)?) => {
        mod emulator {$(
            #[test]
            $(#[$attribute])*
            fn $name() {
                crate::on_both!(@call &crate::checked_emulator(), $name $(, $check)?);
            }
        )*}
        mod gpu {$(
            #[test]
            #[ignore = "needs an NVIDIA GPU"]
            $(#[$attribute])*
            fn $name() {
                crate::on_both!(@call &olivine::Device::new(0).unwrap(), $name $(, $check)?);
            }
        )*}
    };
    (@call $device:expr, $name:ident) => { super::$name($device) };
    (@call $device:expr, $name:ident, $check:expr) => { $check($device, stringify!($name)) };
}
use on_both;

fn checked_emulator() -> olivine::Device {
    olivine::Device::emulator_with(olivine::EmulatorOptions::checked()).unwrap()
}
