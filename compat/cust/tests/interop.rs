//! The published `cust`, with PTX from `cuda_builder` and partitions from Olivine.

#[test]
fn an_emulator_is_refused() -> olivine::Result<()> {
    let stream = olivine::Device::emulator()?.stream()?;
    let refusal = olivine_cust::lend(&stream, (), |_, ()| ()).unwrap_err();
    assert_eq!(refusal.kind(), olivine::ErrorKind::Unsupported);
    Ok(())
}

mod gpu {
    use std::collections::HashSet;
    use std::process::Command;

    use cust::launch;
    use cust::prelude::{DeviceBuffer, Module, Stream, StreamFlags};
    use olivine::{Device, LaunchConfig};
    use olivine_compat_tests::PTX;
    use olivine_cust::{lend, pointer};

    type Outcome = Result<(), Box<dyn std::error::Error>>;

    /// Launches `add` with `cust` alone, saying that the second slice has `second_len` elements.
    fn add_with_cust(second_len: usize) -> cust::error::CudaResult<Vec<f32>> {
        let _context = cust::quick_init()?;
        let (module, stream) = (
            Module::from_ptx(PTX, &[])?,
            Stream::new(StreamFlags::NON_BLOCKING, None)?,
        );
        let (input, sums) = (
            DeviceBuffer::from_slice(&[1.0f32, 2.5])?,
            DeviceBuffer::from_slice(&[0.0f32; 2])?,
        );
        let (from, to) = (input.as_device_ptr(), sums.as_device_ptr());
        cust::context::CurrentContext::synchronize()?;
        // SAFETY: these are the kernel's types, and no length is too large.
        unsafe { launch!(module.add<<<1, 32, 0, stream>>>(from, 2usize, from, second_len, to))? };
        stream.synchronize()?;
        sums.as_host_vec()
    }

    #[test]
    #[ignore = "needs an NVIDIA GPU"]
    fn cust_runs_our_ptx() {
        assert_eq!(add_with_cust(2), Ok(vec![2.0, 5.0]));
    }

    #[test]
    #[ignore = "needs an NVIDIA GPU"]
    fn a_panic_is_an_error_in_cust() {
        // It traps there, which would end the other tests' contexts.
        const ALONE: &str = "OLIVINE_TEST_IS_ALONE";
        if std::env::var_os(ALONE).is_some() {
            return assert_eq!(add_with_cust(1), Err(cust::error::CudaError::LaunchFailed));
        }
        let mut child = Command::new(std::env::current_exe().unwrap());
        let child = child
            .args(["--ignored", "--exact", "gpu::a_panic_is_an_error_in_cust"])
            .env(ALONE, "1");
        let printed = String::from_utf8(child.output().unwrap().stdout).unwrap();
        assert!(
            printed.contains("1 passed") && printed.contains("the len is 1"),
            "{printed}"
        );
    }

    #[test]
    #[ignore = "needs an NVIDIA GPU"]
    fn cust_launches_on_a_partition_with_our_buffers() -> Outcome {
        let _context = cust::quick_init()?;
        let (module, device) = (Module::from_ptx(PTX, &[])?, Device::new(0)?);
        let stream = device.partition(&[16])?[0].stream()?;
        let mut ids = device.alloc_zeros::<u32>(4096)?;
        // SAFETY: each block writes its own element.
        lend(&stream, &mut ids, |stream, ids| unsafe {
            launch!(module.sm_ids<<<4096, 1024, 0, stream>>>(pointer(ids)))
        })??;
        assert_eq!(
            device
                .dtoh_copy(&ids)?
                .into_iter()
                .collect::<HashSet<_>>()
                .len(),
            16
        );
        Ok(())
    }

    #[test]
    #[ignore = "needs an NVIDIA GPU"]
    fn we_launch_on_buffers_of_cust() -> Outcome {
        let _context = cust::quick_init()?;
        let device = Device::new(0)?;
        let (add, stream) = (
            device.load_ptx_text(PTX)?.get_func("add")?,
            device.stream()?,
        );
        let (input, mut sums) = (
            DeviceBuffer::from_slice(&[1.0f32, 2.5])?,
            DeviceBuffer::from_slice(&[0.0f32; 2])?,
        );
        cust::context::CurrentContext::synchronize()?;
        let address = input.as_device_ptr().as_raw();
        // SAFETY: both uploads are over, in the primary context, and these are the kernel's types.
        unsafe {
            let input = olivine_cust::adopt(&device, input)?;
            assert_eq!(input.device_ptr(), address);
            olivine_cust::borrow(&device, &mut sums, |sums| {
                stream.launch(
                    &add,
                    LaunchConfig::new(1, 32),
                    (&input, &input, sums.as_kernel_ptr()),
                )
            })??;
        }
        assert_eq!(sums.as_host_vec()?, [2.0, 5.0]);
        Ok(())
    }
}
