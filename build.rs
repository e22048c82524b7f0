//! Compiles `kernels/` to PTX, and records where this source came from, for `olivine new`.

use std::path::{Path, PathBuf};
use std::{env, fs};

fn main() {
    olivine_build::Builder::dependency("olivine-kernels").build_or_exit();

    let folder = PathBuf::from(env::var_os("CARGO_MANIFEST_DIR").expect("cargo sets it"));
    if let Some((url, commit)) = git_origin(&folder) {
        println!("cargo::rustc-env=OLIVINE_BUILT_FROM_URL={url}");
        println!("cargo::rustc-env=OLIVINE_BUILT_FROM_COMMIT={commit}");
    }
}

/// The URL and commit of `cargo install --git`, which cargo does not tell a build script.
///
/// It fetches into `git/db/NAME`, and builds in `git/checkouts/NAME/SHORT_COMMIT`.
fn git_origin(checkout: &Path) -> Option<(String, String)> {
    let repository = checkout.parent()?;
    let checkouts = repository.parent()?;
    if !checkouts.ends_with("git/checkouts") {
        return None;
    }
    let database = checkouts.with_file_name("db").join(repository.file_name()?);
    let fetched = fs::read_to_string(database.join("FETCH_HEAD")).ok()?;
    // `COMMIT <tab> FLAG <tab> [branch 'NAME' of ]URL`
    let description = fetched.lines().next()?.splitn(3, '\t').nth(2)?;
    let url = description.rsplit("' of ").next()?.to_owned();
    let short_commit = || Some(checkout.file_name()?.to_str()?.to_owned());
    Some((url, head(&checkout.join(".git")).or_else(short_commit)?))
}

fn head(git: &Path) -> Option<String> {
    let read = |name: &str| Some(fs::read_to_string(git.join(name)).ok()?.trim().to_owned());
    let head = read("HEAD")?;
    match head.strip_prefix("ref: ") {
        Some(branch) => read(branch),
        None => Some(head),
    }
}
