//! The files of a new project, from `template/`.

use super::source::Source;

macro_rules! stored {
    ($path:literal) => {
        include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/", $path))
    };
}

macro_rules! verbatim {
    ($($path:literal),* $(,)?) => {
        [$(($path, include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/template/", $path)))),*]
    };
}

const LOCK_FILE: &str = stored!("Cargo.lock");

/// Each file's path and contents.
pub fn files(name: &str, source: &Source) -> Vec<(&'static str, String)> {
    let named = |text: &str| text.replace("{{name}}", name);
    // Manifests are stored under another name, or cargo would take them for packages of ours.
    let manifest = named(stored!("template/Cargo.toml.in"));
    let manifest = manifest.replace("{{dependencies}}", &source.manifest_tables());
    let filled = [
        ("Cargo.toml", manifest),
        ("Cargo.lock", registry_lock_file()),
        ("README.md", named(stored!("template/README.md"))),
    ];
    let renamed = [
        (".gitignore", stored!("template/gitignore")),
        (
            "kernels/Cargo.toml",
            stored!("template/kernels/Cargo.toml.in"),
        ),
        ("rust-toolchain.toml", stored!("rust-toolchain.toml")),
    ];
    let same = verbatim![
        "benches/partitions.rs",
        "build.rs",
        "kernels/src/lib.rs",
        "src/main.rs",
        "tests/emulator.rs",
        "tests/ptx.rs",
        "tests/snapshots/ptx__kernels.snap",
    ];
    let copied = renamed.into_iter().chain(same);
    let copied = copied.map(|(path, text)| (path, text.to_owned()));
    filled.into_iter().chain(copied).collect()
}

/// The names of all that a new project may depend on.
pub fn locked_packages() -> impl Iterator<Item = &'static str> {
    (LOCK_FILE.lines()).filter_map(|line| line.strip_prefix("name = \"")?.strip_suffix('"'))
}

/// Starts a project on the versions that Olivine is tested with. Cargo drops those it has no use for.
fn registry_lock_file() -> String {
    let mut entries = LOCK_FILE.split("[[package]]");
    let preamble = entries.next().unwrap_or_default();
    let is_third_party = |entry: &&str| {
        entry.contains("source = \"registry+") && !entry.contains("name = \"olivine")
    };
    let kept = entries.filter(is_third_party);
    Vec::from_iter([preamble].into_iter().chain(kept)).join("[[package]]")
}
