//! Compiles `kernels/` to `$OUT_DIR/kernels.ptx`.

fn main() {
    olivine_build::build("kernels");
}
