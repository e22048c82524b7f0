use olivine_device::prelude::*;

#[kernel]
fn copied(output: Output<f32>) {
    let first = output;
    for _ in first.into_iter().zip(output) {}
}

#[kernel]
fn two_references(mut output: Output<f32>) {
    let (first, second) = (output.element(), output.element());
    drop((first, second));
}

#[kernel]
fn sent(output: Output<f32>) {
    fn send(_: impl Send) {}
    send(output);
}

#[kernel]
fn outlives_the_launch(_output: Output<'static, f32>) {}

#[kernel]
fn read_during_the_next_write(mut tile: Shared<[f32; 32]>) {
    let before = tile.fill(|_| 1.0);
    tile.fill(|i| before[31 - i]);
}

fn main() {}
