//! Compiles the loops.

fn main() {
    olivine_build::build("kernels");
}
