//! Shows what a change to the kernels, or to the toolchain, does to the PTX.
//!
//! Accept a change with `INSTA_UPDATE=always cargo test --test ptx`.

const PTX: &str = include_str!(concat!(env!("OUT_DIR"), "/kernels.ptx"));

#[test]
fn the_ptx_is_as_recorded() {
    insta::assert_snapshot!("kernels", PTX);
}
