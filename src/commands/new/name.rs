//! Names that the new package can have.

use super::template;

/// The kernel crate, folders that cargo makes beside a program, and Rust's own crates.
const RESERVED: &[&str] = &[
    "kernels",
    "build",
    "deps",
    "examples",
    "incremental",
    "alloc",
    "core",
    "proc-macro",
    "std",
    "test",
    // Windows has devices of these names in every folder.
    "aux",
    "con",
    "nul",
    "prn",
];
/// As on crates.io.
const LONGEST: usize = 64;
const SUFFIX: &str = "-app";

/// Checks the value of `--name`.
pub fn parse(name: &str) -> Result<String, String> {
    let is_well_formed = name.starts_with(|first: char| first.is_ascii_alphabetic())
        && name.chars().all(is_allowed)
        && name.len() <= LONGEST;
    if !is_well_formed {
        Err(format!(
            "use up to {LONGEST} ASCII letters, digits, `-` and `_`, and start with a letter"
        ))
    } else if is_taken(name) {
        Err(format!(
            "cargo or a dependency has a use for it; try `{name}{SUFFIX}`"
        ))
    } else {
        Ok(name.to_owned())
    }
}

/// The valid name that is nearest to a folder's.
pub fn from_folder(folder: &str) -> String {
    let words = folder.split(|c| !is_allowed(c));
    let words: Vec<_> = words.filter(|word| !word.is_empty()).collect();
    let mut name = words.join("-").to_ascii_lowercase();
    if !name.starts_with(|first: char| first.is_ascii_alphabetic()) {
        name = format!("gpu-{}", name.trim_start_matches(['-', '_']));
    }
    name.truncate(LONGEST);
    name.truncate(name.trim_end_matches('-').len());
    if is_taken(&name) { name + SUFFIX } else { name }
}

fn is_allowed(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '-' || c == '_'
}

fn is_taken(name: &str) -> bool {
    let plain = |name: &str| name.to_ascii_lowercase().replace('_', "-");
    let name = plain(name);
    let is_windows_port = matches!(
        name.as_bytes(),
        [b'c', b'o', b'm', b'1'..=b'9'] | [b'l', b'p', b't', b'1'..=b'9']
    );
    is_windows_port
        || RESERVED.contains(&name.as_str())
        || template::locked_packages().any(|package| plain(package) == name)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::{from_folder, parse};

    #[test]
    fn a_name_stays_close_to_its_folder() {
        for (folder, name) in [
            ("ray_tracer", "ray_tracer"),
            ("My Project (2)", "my-project-2"),
            ("3d", "gpu-3d"),
            (".hidden", "hidden"),
            ("计算", "gpu"),
            ("kernels", "kernels-app"),
            ("olivine", "olivine-app"),
            ("serde_json", "serde_json-app"),
            ("COM1", "com1-app"),
        ] {
            assert_eq!(from_folder(folder), name);
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn every_folder_gives_a_valid_name(folder in "(.|[a-z_ -]){0,200}") {
            prop_assert!(parse(&from_folder(&folder)).is_ok());
        }
    }
}
