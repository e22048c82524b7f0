//! Four threads share a context, a kernel and a buffer. Each has its own stream and its own part.

use olivine::{Device, LaunchConfig, Result};

fn main() -> Result<()> {
    let device = &Device::auto()?;
    let module = device.load_ptx_text(include_str!("double.ptx"))?;
    let double = &module.get_func("double")?;
    let mut values = device.htod_copy(&[1u32, 2, 3, 4, 5, 6, 7, 8])?;

    std::thread::scope(|scope| {
        let mut threads = Vec::new();
        for mut part in values.chunks_mut(2)? {
            threads.push(scope.spawn(move || {
                let stream = device.stream()?;
                // SAFETY: the kernel takes one slice of `u32`, and stays within it.
                unsafe { stream.launch(double, LaunchConfig::for_len(2), (&mut part,)) }
            }));
        }
        threads
            .into_iter()
            .try_for_each(|thread| thread.join().expect("it does not panic"))
    })?;

    let doubled = device.dtoh_copy(&values)?;
    println!("four streams gave {doubled:?}");
    assert_eq!(doubled, [2, 4, 6, 8, 10, 12, 14, 16]);
    Ok(())
}
