//! The PTX of each kernel, so that a change to the compiler shows what it does to real code.
//!
//! The snapshots are those of the toolchain in `rust-toolchain.toml`.

use crate::support::{KERNELS_PTX, olivine_in};

fn entry(name: &str) -> &'static str {
    let start = KERNELS_PTX
        .find(&format!(".visible .entry {name}("))
        .expect("no such entry");
    let rest = &KERNELS_PTX[start..];
    // Inline PTX has closing braces too, but not after an empty line.
    &rest[..rest.find("\n\n}").unwrap() + 3]
}

#[test]
fn kernels() {
    for name in [
        "saxpy4", "reduce", "gemm", "gemm_reg", "hist", "copy", "fma_loop",
    ] {
        insta::assert_snapshot!(name, entry(name));
    }
}

#[test]
fn the_ptx_does_not_depend_on_where_it_was_built() {
    assert!(KERNELS_PTX.starts_with("// olivine-ptx format 1\n"));
    assert!(!KERNELS_PTX.contains(env!("CARGO_MANIFEST_DIR")));
}

/// A new project's own snapshot test must pass at once, so its snapshot is kept in step here.
#[test]
fn the_template() {
    let folder = tempfile::tempdir().unwrap();
    olivine_in(&folder, "new project").text();
    olivine_in(&folder, "build project/kernels -o kernels.ptx").text();
    let ptx = std::fs::read_to_string(folder.path().join("kernels.ptx")).unwrap();
    insta::with_settings!({
        snapshot_path => "../../template/tests/snapshots",
        prepend_module_to_snapshot => false,
        omit_expression => true,
    }, {
        insta::assert_snapshot!("ptx__kernels", ptx);
    });
}
