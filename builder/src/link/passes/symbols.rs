//! Gives internal symbols short names that PTX accepts, with no hashes in them.

use std::collections::HashMap;

use crate::link::{
    diagnostic::{Outcome, demangle},
    program::Program,
};

/// Generic arguments can make a name thousands of bytes long.
const MAX_LEN: usize = 80;

pub(super) fn run(program: &mut Program) -> Outcome {
    let mut internal = program.module.globals();
    internal.retain(|global| global.linkage().is_local());
    let names = Vec::from_iter(internal.iter().map(|global| readable(&global.name())));
    internal.iter().for_each(|global| global.set_name(""));
    let mut counts = HashMap::new();
    for (global, name) in internal.into_iter().zip(names) {
        // No name of the user's has a `$`, so these clash with none.
        let count = counts
            .entry(name.clone())
            .and_modify(|count| *count += 1)
            .or_insert(0);
        global.set_name(&format!("{name}${count}"));
    }
    Ok(())
}

fn readable(symbol: &str) -> String {
    // rustc names constants by a hash, and LLVM numbers copies after a dot.
    let symbol = symbol.split('.').next().unwrap_or(symbol);
    if symbol.is_empty() || symbol.starts_with("alloc_") || symbol == "anon" {
        return "constant".into();
    }
    let path = demangle(symbol);
    let words = path
        .split(|c: char| !c.is_ascii_alphanumeric())
        .filter(|word| !word.is_empty());
    let mut name = Vec::from_iter(words).join("_");
    if !name.starts_with(|first: char| first.is_ascii_alphabetic()) {
        name.insert(0, '_');
    }
    name.truncate(MAX_LEN);
    name
}

#[cfg(test)]
mod tests {
    use super::readable;

    #[test]
    fn names_lose_hashes_and_punctuation() {
        assert_eq!(
            readable("_RNvNtCs1234_7kernels4gemm4TILE.12"),
            "kernels_gemm_TILE"
        );
        assert_eq!(readable("alloc_0123456789abcdef"), "constant");
        assert_eq!(readable("größe"), "gr_e");
        assert_eq!(readable("1st"), "_1st");
    }
}
