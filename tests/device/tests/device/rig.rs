//! Runs one test on both devices.

use std::process::{Command, Output};
use std::sync::{Mutex, PoisonError};

use olivine::{
    Buffer, Device, DeviceCopy, EmulatorOptions, Kernel, KernelPanic, Module, Result, Stream,
    Zeroable,
};
use olivine_device::Entry;
use olivine_device_tests::PTX;

/// Makes a test on each device from each listed `fn(&Rig) -> Result<()>`.
macro_rules! on_both_devices {
    ($($test:ident),* $(; only on a gpu: $($large:ident),*)?) => {
        mod emulator {
            $(#[test]
            fn $test() {
                $crate::rig::run(false, super::$test);
            })*
        }

        mod gpu {
            on_both_devices!(@gpu $($test)* $($($large)*)?);
        }
    };
    (@gpu $($test:ident)*) => {$(
        #[test]
        #[ignore = "needs an NVIDIA GPU"]
        fn $test() {
            $crate::rig::run(true, super::$test);
        }
    )*};
}

pub struct Rig {
    pub device: Device,
    pub module: Module,
    pub stream: Stream,
}

/// Tests take turns with one device, since loading the module takes longer than most of them. One
/// that fails does not hand its device on.
pub fn run(on_gpu: bool, test: fn(&Rig) -> Result<()>) {
    static RIGS: [Mutex<Option<Rig>>; 2] = [const { Mutex::new(None) }; 2];
    let mut slot = RIGS[usize::from(on_gpu)]
        .lock()
        .unwrap_or_else(PoisonError::into_inner);
    let result = slot
        .take()
        .map_or_else(|| Rig::new(on_gpu), Ok)
        .and_then(|rig| {
            test(&rig)?;
            rig.device.synchronize()?;
            Ok(rig)
        });
    *slot = Some(result.unwrap_or_else(|error| panic!("{error}")));
}

impl Rig {
    fn new(on_gpu: bool) -> Result<Self> {
        let device = match on_gpu {
            true => Device::new(0)?,
            false => Device::emulator_with(EmulatorOptions::checked())?,
        };
        Ok(Self {
            module: device.load_ptx_text(PTX)?,
            stream: device.stream()?,
            device,
        })
    }

    pub fn kernel<P, S>(&self, entry: Entry<P, S>) -> Kernel<P, S> {
        self.module.kernel(entry).unwrap()
    }

    pub fn upload<T: DeviceCopy>(&self, values: &[T]) -> Buffer<T> {
        self.stream.htod_copy(values).unwrap()
    }

    pub fn zeros<T: Zeroable>(&self, len: usize) -> Buffer<T> {
        self.stream.alloc_zeros(len).unwrap()
    }

    pub fn read<T: DeviceCopy>(&self, buffer: &Buffer<T>) -> Result<Vec<T>> {
        self.stream.dtoh_copy(buffer)
    }

    /// The panic that the stream's next synchronisation reports.
    #[track_caller]
    pub fn expect_panic(&self) -> KernelPanic {
        let error = self
            .stream
            .synchronize()
            .expect_err("the kernel should panic");
        error
            .detail::<KernelPanic>()
            .unwrap_or_else(|| panic!("not a panic: {error}"))
            .clone()
    }

    /// A size that suits the device.
    pub fn scaled(&self, emulated: usize, real: usize) -> usize {
        if self.device.is_emulated() {
            emulated
        } else {
            real
        }
    }
}

/// Runs the current test again in a process of its own, for what prints or traps. There it returns
/// `None`.
pub fn in_child_process() -> Option<Output> {
    const IS_CHILD: &str = "OLIVINE_TEST_CHILD";
    if std::env::var_os(IS_CHILD).is_some() {
        return None;
    }
    let test = std::thread::current()
        .name()
        .expect("a test's thread has its name")
        .to_owned();
    let mut command = Command::new(std::env::current_exe().unwrap());
    command
        .args([&test, "--exact", "--include-ignored", "--nocapture"])
        .env(IS_CHILD, "1");
    let output = command.output().unwrap();
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
    Some(output)
}

/// The text of one kernel.
pub fn entry<'a>(ptx: &'a str, name: &str) -> &'a str {
    let (_, rest) = ptx.split_once(&format!(".entry {name}(")).unwrap();
    rest.split_once("\n}\n").unwrap().0
}
