//! Compiles `kernels/` to PTX.

fn main() {
    olivine_build::Builder::dependency("olivine-kernels").build_or_exit();
}
