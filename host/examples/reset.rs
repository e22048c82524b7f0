//! A context's default stream, and resetting the device.

use olivine::{Device, Limit, Result};

fn main() -> Result<()> {
    let device = Device::auto()?;
    let usual_stack = device.limit(Limit::StackSize)?;
    device.set_limit(Limit::StackSize, 2 * usual_stack)?;

    let stream = device.default_stream();
    let mut values = stream.alloc::<u32>(3)?;
    stream.fill(&mut values, 7)?;
    assert_eq!(stream.dtoh_copy(&values)?, [7; 3]);

    // A reset is refused while anything of the device's is alive.
    drop((stream, values));
    // SAFETY: this process has no other CUDA library, whose handles a reset would end.
    let device = unsafe { device.reset()? };

    println!(
        "after the reset, the stack is {} bytes again",
        device.limit(Limit::StackSize)?
    );
    assert_eq!(device.limit(Limit::StackSize)?, usual_stack);
    Ok(())
}
