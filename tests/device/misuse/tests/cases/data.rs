use olivine::{AnyBits, DeviceCopy, Zeroable};

#[derive(DeviceCopy)]
struct Borrows<'a>(&'a [f32]);

#[derive(DeviceCopy)]
struct Points(*const f32);

#[derive(DeviceCopy)]
struct Drops(u32);

impl Drop for Drops {
    fn drop(&mut self) {}
}

#[derive(DeviceCopy, Zeroable)]
enum NoRepr {
    One,
}

#[derive(DeviceCopy, Zeroable)]
#[repr(u8)]
enum NoZero {
    One = 1,
}

#[derive(DeviceCopy, Zeroable, AnyBits)]
struct Flag(bool);

fn main() {}
