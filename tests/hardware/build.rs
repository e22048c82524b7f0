//! Compiles the test kernels for each generation that has instructions of its own.

use olivine_build::{Arch, Builder};

fn main() {
    Builder::new("kernels")
        .archs([Arch::SM_75, Arch::SM_80, Arch::SM_90A])
        .build_or_exit();
}
