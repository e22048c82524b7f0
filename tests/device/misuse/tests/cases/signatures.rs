use olivine_device::kernel;

#[kernel]
fn mutable_slice(_output: &mut [f32]) {}

#[kernel]
fn pointer(_output: *mut f32) {}

#[kernel]
unsafe fn text(_name: &str) {}

#[kernel]
unsafe fn nested(_rows: &[&[f32]]) {}

#[kernel]
unsafe fn callback(_function: fn(f32) -> f32) {}

#[kernel]
fn returns() -> f32 {
    0.0
}

#[kernel]
fn lifetime<'a>(_input: &'a [f32]) {}

#[kernel]
fn for_ever(_input: &'static [f32]) {}

#[kernel(threads = 256)]
fn unknown_option() {}

fn main() {}
