//! Switching the current context, which other CUDA libraries use, and asking which it is.

use olivine::{Device, EmulatorOptions, Result};

fn show(expected: Option<&Device>) {
    let current = Device::current();
    println!("current: {current:?}");
    assert_eq!(current.as_ref(), expected);
}

fn main() -> Result<()> {
    let first = match Device::count() {
        Ok(1..) => Device::new(0)?,
        _ => Device::emulator_with(EmulatorOptions::new().devices(2))?,
    };
    // Another GPU, or where there is only one, another context on it.
    let second = first.sibling(1).or_else(|_| first.new_context())?;

    show(None);
    first.with_current(|| -> Result<()> {
        show(Some(&first));
        second.with_current(|| show(Some(&second)))?;
        // Our own calls neither need the current context nor change it.
        second.htod_copy(&[1, 2, 3])?;
        show(Some(&first));
        Ok(())
    })??;
    show(None);
    Ok(())
}
