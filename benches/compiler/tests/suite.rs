//! Every kernel of the suite gives the host's answer, with the checker on.

use olivine::{Device, EmulatorOptions};
use olivine_compiler_suite::{CASES, PTX, Scale, Suite, nvcc};

fn verify(device: &Device, rust: Vec<olivine::Module>, nvcc: Option<olivine::Module>) {
    let suite = Suite::new(device, rust, nvcc, Scale::Small).unwrap();
    for case in CASES {
        (case.run)(&suite).unwrap_or_else(|error| panic!("{}: {error}", case.name));
    }
}

fn checker() -> Device {
    Device::emulator_with(EmulatorOptions::checked()).unwrap()
}

#[test]
fn the_rust_side_is_right() {
    let device = checker();
    verify(&device, vec![device.load_ptx_text(PTX).unwrap()], None);
}

mod toolkit {
    use super::*;

    #[test]
    #[ignore = "needs the CUDA toolkit"]
    fn the_cuda_side_is_right() {
        let device = checker();
        verify(&device, Vec::new(), Some(nvcc::load(&device).unwrap()));
    }
}

mod gpu {
    use super::*;

    #[test]
    #[ignore = "needs an NVIDIA GPU"]
    fn the_rust_side_is_right() {
        let device = Device::try_default().unwrap();
        verify(&device, vec![device.load_ptx_text(PTX).unwrap()], None);
    }
}
