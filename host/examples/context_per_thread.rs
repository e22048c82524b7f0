//! Four threads, each with a context of its own. They share no modules, streams or buffers.

use olivine::{Device, LaunchConfig, Result};

fn work(gpu: &Device, value: u32) -> Result<Vec<u32>> {
    let device = gpu.new_context()?;
    let module = device.load_ptx_text(include_str!("double.ptx"))?;
    let (double, stream) = (module.get_func("double")?, device.default_stream());
    let mut values = device.htod_copy(&[value])?;
    // SAFETY: the kernel takes one slice of `u32`, and stays within it.
    unsafe { stream.launch(&double, LaunchConfig::for_len(1), (&mut values,))? };
    device.sync_reclaim(values)
}

fn main() -> Result<()> {
    let gpu = &Device::auto()?;
    std::thread::scope(|scope| {
        let threads = [1, 2, 3, 4].map(|value| (value, scope.spawn(move || work(gpu, value))));
        for (value, thread) in threads {
            let doubled = thread.join().expect("the thread does not panic")?;
            println!("context {value} gave {doubled:?}");
            assert_eq!(doubled, [2 * value]);
        }
        Ok(())
    })
}
