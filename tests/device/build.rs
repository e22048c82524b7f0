//! Compiles the test kernels twice: whole, and as a variant that disagrees with the host's copy.

use std::{env, path::PathBuf};

use olivine_build::Builder;

fn main() {
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets it"));
    let archs = ["sm_75", "sm_90"].map(|arch| arch.parse().expect("a known target"));
    Builder::new("kernels")
        .features(["library"])
        .allow_recursion(true)
        .archs(archs)
        .build_or_exit();
    Builder::new("kernels")
        .features(["variant"])
        .overflow_checks(true)
        .output(out.join("variant.ptx"))
        .build_or_exit();
}
