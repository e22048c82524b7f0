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
                crate::on_both!(@call &olivine::Device::emulator().unwrap(), $name $(, $check)?);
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

mod toolkit {
    use std::{fs, path::Path, process::Command};

    #[test]
    #[ignore = "needs the CUDA toolkit"]
    fn ptxas_accepts_every_case() {
        let dir = Path::new(env!("CARGO_TARGET_TMPDIR"));
        fs::write(dir.join("cases.ptx"), &*olivine_differential_tests::PTX).unwrap();
        let arguments = [
            "--gpu-name=sm_90",
            "--opt-level=0",
            "--output-file=cases.cubin",
            "cases.ptx",
        ];
        let output = Command::new("ptxas")
            .args(arguments)
            .current_dir(dir)
            .output()
            .unwrap();
        assert!(
            output.status.success(),
            "{}",
            String::from_utf8_lossy(&output.stderr)
        );
    }
}
