//! Compiles the cases for the GPU.

fn main() {
    olivine_build::Builder::dependency("olivine-differential-cases")
        .fma(false)
        // Some cases recurse on purpose.
        .allow_recursion(true)
        .build_or_exit();
}
