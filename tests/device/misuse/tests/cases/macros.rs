use olivine_device::prelude::*;

const unsafe fn unchecked() -> u32 {
    32
}

#[kernel(block = N * unchecked())]
fn unsafe_in_an_option<const N: u32>() {}

struct Forged;

impl Forged {
    fn name(&self) {}
}

const fn forged() -> Forged {
    Forged
}

instantiate!(not_a_kernel = forged);

fn main() {}
