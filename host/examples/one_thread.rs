//! One thread, the default context and its default stream: nothing is managed by hand.

use olivine::{Device, LaunchConfig, Result};

fn main() -> Result<()> {
    let device = Device::auto()?;
    let module = device.load_ptx_text(include_str!("double.ptx"))?;
    let (double, stream) = (module.get_func("double")?, device.default_stream());

    let mut values = device.htod_copy(&[1u32, 2, 3])?;
    // SAFETY: the kernel takes one slice of `u32`, and stays within it.
    unsafe { stream.launch(&double, LaunchConfig::for_len(3), (&mut values,))? };
    let doubled = device.sync_reclaim(values)?;

    println!("{} gave {doubled:?}", device.name());
    assert_eq!(doubled, [2, 4, 6]);
    Ok(())
}
