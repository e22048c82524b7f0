//! Compiles formatting, float parsing and Unicode tables for size.
//!
//! Unrolled and inlined as hard as a kernel's own loops, one `{:?}` is thousands of lines of PTX,
//! which every build and every load then pays for.

use std::path::Path;

use crate::{
    cargo::rustc_wrapper::LIBRARY_ALIAS,
    link::{diagnostic::Outcome, program::Program},
    llvm::Place,
};

/// Modules of `core`.
const BULKY: &[&str] = &["fmt", "flt2dec", "dec2flt", "bignum", "unicode", "escape"];

pub(super) fn run(program: &mut Program) -> Outcome {
    for function in program.module.functions() {
        if function
            .definition()
            .is_some_and(|place| is_bulky(&place.file()))
        {
            function.add_attribute(Place::FUNCTION, "optsize");
            function.add_attribute(Place::FUNCTION, "minsize");
        }
    }
    Ok(())
}

fn is_bulky(file: &Path) -> bool {
    let module = file.with_extension("");
    module.strip_prefix(LIBRARY_ALIAS).is_ok_and(|path| {
        path.iter()
            .any(|part| BULKY.iter().any(|name| part == *name))
    })
}
