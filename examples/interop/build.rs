//! Compiles the examples' kernels, with the features that this package turns on.

fn main() {
    olivine_build::Builder::dependency("olivine-interop-kernels").build_or_exit();
}
