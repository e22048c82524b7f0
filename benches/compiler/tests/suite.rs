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

fn entry(name: &str) -> &'static str {
    let (_, rest) = PTX.split_once(&format!(".entry {name}(")).unwrap();
    rest.split_once("\n}\n").unwrap().0
}

/// With no GPU to time them, these stand in for the kernels' speed.
#[test]
fn the_ptx_has_the_instructions_that_make_it_fast() {
    for (kernel, instruction, at_least) in [
        ("saxpy4", "ld.global.nc.v", 1),
        ("reduce", "ld.global.nc.v", 1),
        ("gemm", "fma.rn.f32", 32),
        ("gemm_reg", "fma.rn.f32", 512),
        ("gemm_reg", "ld.shared.v", 16),
        ("hist", ".shared.add.u32", 4),
        ("convolution", "fma.rn.f32", 49),
        ("softmax", "ld.global.nc", 16),
        ("gemv_bf16", "ld.global.nc.v", 2),
        ("gemv_int8", "dp4a", 8),
        ("nbody", "rsqrt.approx.ftz", 8),
        ("spmv", "ld.global.nc", 12),
        ("stencil_3d", "ld.global.nc", 20),
        ("attention", "ld.global.nc.v", 4),
    ] {
        let count = entry(kernel).matches(instruction).count();
        assert!(
            count >= at_least,
            "`{kernel}` has {count} of `{instruction}`"
        );
    }
}

mod toolkit {
    use olivine_build::{Arch, Backend, Builder};

    use super::*;

    fn build(backend: Backend) -> olivine_build::Artifact {
        let kernels = concat!(env!("CARGO_MANIFEST_DIR"), "/kernels");
        Builder::new(kernels)
            .arch(Arch::SM_90)
            .backend(backend)
            .build()
            .unwrap()
    }

    #[test]
    #[ignore = "needs the CUDA toolkit"]
    fn no_kernel_has_a_stack_or_spills() {
        let kernels = build(Backend::Llvm).resources().unwrap();
        for case in CASES {
            let kernel = kernels
                .iter()
                .find(|kernel| kernel.name == case.name)
                .unwrap();
            assert_eq!(
                (kernel.local_bytes, kernel.spill_bytes),
                (Some(0), Some(0)),
                "{}",
                case.name
            );
        }
    }

    #[test]
    #[ignore = "needs the CUDA toolkit"]
    fn the_rust_side_is_right_through_libnvvm() {
        let (device, artifact) = (checker(), build(Backend::Nvvm));
        assert!(artifact.ptx().contains("\n.target sm_90\n"));
        verify(
            &device,
            vec![device.load_ptx_text(artifact.ptx()).unwrap()],
            None,
        );
    }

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
