fn main() {
    olivine_build::Builder::dependency("squares-kernels").build_or_exit();
}
