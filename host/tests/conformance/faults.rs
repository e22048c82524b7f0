//! A kernel's fault reaches every way of waiting, and no data is handed out after it.

use std::sync::mpsc;
use std::time::Duration;

use crate::harness::*;
use crate::streams::block_on;

fn a_fault_reaches_every_waiter(device: Device) -> Result<()> {
    let (kernels, stream) = (Kernels::load(&device)?, device.stream()?);
    let (store, data) = (kernels.get("store"), device.htod_copy(&[1u32])?);
    let mut pinned = device.alloc_pinned::<u32>(1)?;
    let gate = Gate::close(&kernels, &stream)?;
    // SAFETY: it is not, in a way that the hardware catches: nothing is mapped at this address.
    unsafe { stream.launch(&store, LaunchConfig::new(1, 1), (8u64,))? };
    stream.copy(&data, &mut pinned)?;
    let (event, completion, (sender, told)) =
        (stream.record()?, stream.completion(), mpsc::channel());
    stream.on_complete(move |outcome| sender.send(outcome).unwrap())?;
    drop(gate);

    let mut outcomes = vec![
        told.recv().unwrap(),
        block_on(completion),
        event.synchronize(),
        stream.synchronize(),
        stream.synchronize_timeout(Duration::MAX),
        stream.is_idle().map(drop),
        device.dtoh_copy(&data).map(drop),
    ];
    drop(stream);
    outcomes.extend([pinned.read().map(drop), device.close()]);
    for outcome in outcomes {
        assert!(assert_refused(outcome, ErrorKind::Fault, &[]).is_kernel_fault());
    }
    Ok(())
}

#[test]
fn on_the_emulator() -> Result<()> {
    (0..4).try_for_each(|seed| {
        a_fault_reaches_every_waiter(Device::emulator_with(EmulatorOptions::new().seed(seed))?)
    })
}

mod gpu {
    use super::*;

    #[test]
    #[ignore = "needs an NVIDIA GPU"]
    fn on_a_real_one() {
        in_own_process(|| a_fault_reaches_every_waiter(Device::try_default().unwrap()).unwrap());
    }
}
