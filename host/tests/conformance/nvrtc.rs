//! CUDA C++ through NVRTC. The toolkit's tests run its PTX on the emulator.

use olivine::nvrtc::Compiler;
use olivine::{Device, ErrorKind, LaunchConfig, Result, f16};

const SCALE: &str = r#"
#include "offset.h"
template <class T> __global__ void scale(T* data, unsigned long long len) {
    if (threadIdx.x < len) data[threadIdx.x] = data[threadIdx.x] * T(FACTOR) + T(offset);
}
"#;

fn text_with_templates_macros_and_headers_runs(device: &Device) -> Result<()> {
    let compiled = Compiler::for_device(device)
        .define("FACTOR", 3)
        .header(
            "offset.h",
            "#include <cuda_fp16.h>\nconstexpr int offset = 1;",
        )
        .instantiate("scale<int>")
        .instantiate("scale<__half>")
        .compile(SCALE)?;
    let (major, minor) = device.compute_capability();
    assert!(
        compiled
            .ptx()
            .contains(&format!(".target sm_{major}{minor}"))
    );
    assert_eq!(compiled.kernel_name("scale<float>"), None);

    let module = device.load_ptx_text(compiled.ptx())?;
    let kernel = |name| module.get_func(compiled.kernel_name(name).unwrap());
    let mut integers = device.htod_copy(&[1, -2])?;
    let mut halves = device.htod_copy(&[f16::from_f32(0.5)])?;
    let (stream, config) = (device.stream()?, LaunchConfig::new(1, 32));
    // SAFETY: each kernel takes one slice of its type, and checks its index.
    unsafe {
        stream.launch(&kernel("scale<int>")?, config, (&mut integers,))?;
        stream.launch(&kernel("scale<__half>")?, config, (&mut halves,))?;
    }
    assert_eq!(device.dtoh_copy(&integers)?, [4, -5]);
    assert_eq!(device.dtoh_copy(&halves)?, [f16::from_f32(2.5)]);
    Ok(())
}

#[test]
fn a_missing_file_is_named() {
    let error = Compiler::new().compile_file("absent.cu").unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Io);
    assert!(error.to_string().starts_with("absent.cu: "), "{error}");
}

mod toolkit {
    use super::*;

    #[test]
    #[ignore = "needs the CUDA toolkit"]
    fn text_runs_on_the_emulator() -> Result<()> {
        assert!(olivine::nvrtc::version()? >= (11, 2));
        text_with_templates_macros_and_headers_runs(&Device::emulator()?)
    }

    #[test]
    #[ignore = "needs the CUDA toolkit"]
    fn files_read_alike_however_they_were_saved() -> Result<()> {
        let folder = tempfile::Builder::new()
            .prefix("my kernels")
            .tempdir()
            .unwrap();
        let path = folder.path().join("scale.cu");
        std::fs::write(
            folder.path().join("offset.h"),
            "constexpr int offset = 1;\r\n",
        )
        .unwrap();
        let compiler = Compiler::new()
            .define("FACTOR", 3)
            .instantiate("scale<int>");
        let windows = format!("\u{feff}// größe\n{SCALE}").replace('\n', "\r\n");
        let utf16 = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
        let latin1 = [b"// gr\xf6\xdfe\n", SCALE.as_bytes(), b"\0"].concat();
        let mut outputs = Vec::new();
        for bytes in [SCALE.into(), windows.into_bytes(), utf16, latin1] {
            std::fs::write(&path, bytes).unwrap();
            outputs.push(compiler.compile_file(&path)?.ptx().to_owned());
        }
        assert!(outputs[0].contains(".entry _Z5scaleIiE"));
        assert!(outputs.iter().all(|ptx| *ptx == outputs[0]));
        Ok(())
    }

    #[test]
    #[ignore = "needs the CUDA toolkit"]
    fn bad_input_comes_back_with_the_log() -> Result<()> {
        let plain = Compiler::new;
        for (compiler, source, kind, words) in [
            (
                plain(),
                "\n__global__ void f() { oops; }",
                ErrorKind::InvalidModule,
                "source.cu(2): error",
            ),
            (
                plain(),
                "#include \"absent.h\"",
                ErrorKind::InvalidModule,
                "absent.h",
            ),
            (
                plain().instantiate("absent<int>"),
                "",
                ErrorKind::InvalidModule,
                "absent",
            ),
            (
                plain().option("--nonsense"),
                "",
                ErrorKind::InvalidInput,
                "--nonsense",
            ),
            (plain(), "a\0b", ErrorKind::InvalidInput, "NUL at byte 1"),
        ] {
            let error = compiler.compile(source).unwrap_err();
            assert!(
                error.kind() == kind && error.to_string().contains(words),
                "{error:?}"
            );
        }
        let warned = plain().compile("__global__ void f() { int unused; }")?;
        assert!(warned.log().contains("unused"), "{}", warned.log());
        Ok(())
    }
}

mod gpu {
    use super::*;

    #[test]
    #[ignore = "needs an NVIDIA GPU"]
    fn text_runs() {
        crate::harness::on_gpu(text_with_templates_macros_and_headers_runs);
    }
}
