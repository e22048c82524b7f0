use olivine::Device;
use olivine_algorithms::{Algorithms, Sum};

fn main() -> olivine::Result<()> {
    let device = Device::auto()?;
    let stream = device.partition(&[8])?[0].stream()?;
    let squares = squares::squares(&stream, 100)?;
    let sum = Algorithms::new(&device).reduce(&stream, &squares, Sum)?;
    assert_eq!(sum, 99 * 100 * 199 / 6);
    println!("The squares below 100² add up to {sum}.");
    Ok(())
}
