//! Setting and reading a context's stack, heap, print buffer, cache and scheduling.

use olivine::{CachePreference, Device, Limit, Result, Scheduling};

fn main() -> Result<()> {
    let device = Device::auto()?;
    for (limit, bytes) in [
        (Limit::StackSize, 4 << 10),
        (Limit::HeapSize, 64 << 20),
        (Limit::PrintBufferSize, 16 << 20),
    ] {
        let before = device.limit(limit)?;
        device.set_limit(limit, bytes)?;
        println!("{limit:?}: {before} bytes, now {}", device.limit(limit)?);
        assert!(device.limit(limit)? >= bytes);
    }

    device.set_cache_preference(CachePreference::Shared)?;
    device.set_scheduling(Scheduling::Block)?;
    let settings = (device.cache_preference()?, device.scheduling()?);
    println!("cache and scheduling: {settings:?}");
    assert_eq!(settings, (CachePreference::Shared, Scheduling::Block));
    Ok(())
}
