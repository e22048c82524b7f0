//! Collects the files and variables that a build read, for the outer cargo to watch.

use std::{
    collections::BTreeSet,
    fs,
    path::{Path, PathBuf},
};

/// What a change must be looked for in.
#[derive(Default)]
pub(crate) struct Inputs {
    pub files: BTreeSet<PathBuf>,
    pub variables: BTreeSet<String>,
}

impl Inputs {
    /// Cargo's dep-info for the generated package lists every source. rustc's, for each crate, has
    /// the variables too, and no `lib` in its name.
    pub(super) fn add_dep_info_of(&mut self, output: &Path) {
        let stem = output.file_stem().unwrap_or_default().to_string_lossy();
        for stem in [&*stem, stem.strip_prefix("lib").unwrap_or(&stem)] {
            self.add_dep_info(&output.with_file_name(format!("{stem}.d")));
        }
    }

    /// Reads the Makefile syntax that rustc and cargo write.
    fn add_dep_info(&mut self, file: &Path) {
        let text = fs::read_to_string(file).unwrap_or_default();
        for line in text.lines() {
            if let Some(variable) = line.strip_prefix("# env-dep:") {
                self.add_variable(variable.split('=').next().unwrap_or(variable));
            } else if let Some((_, sources)) = line.split_once(": ") {
                self.files
                    .extend(split_paths(sources).filter(|path| path.is_absolute()));
            }
        }
    }

    /// Reads what a kernel crate's own build script asked cargo to watch.
    pub(super) fn add_build_script_output(&mut self, file: &Path) {
        let text = fs::read_to_string(file).unwrap_or_default();
        for (_, variable) in text
            .lines()
            .filter_map(|line| line.split_once(":rerun-if-env-changed="))
        {
            self.add_variable(variable);
        }
    }

    fn add_variable(&mut self, name: &str) {
        if !name.starts_with("CARGO_") && name != "OUT_DIR" {
            self.variables.insert(name.into());
        }
    }

    /// Cargo takes a missing file as always changed, and our own files change as we build.
    pub(super) fn prune(&mut self, work_dir: &Path) {
        self.files
            .retain(|file| file.exists() && !file.starts_with(work_dir));
    }
}

fn split_paths(list: &str) -> impl Iterator<Item = PathBuf> {
    let list = list.replace("\\ ", "\0");
    let paths = list.split(' ').filter(|path| !path.is_empty());
    Vec::from_iter(paths.map(|path| PathBuf::from(path.replace('\0', " ")))).into_iter()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escaped_spaces_belong_to_the_path() {
        let paths = Vec::from_iter(split_paths(r"/a\ b/c.rs  C:\d\e.rs"));
        assert_eq!(paths, [Path::new("/a b/c.rs"), Path::new(r"C:\d\e.rs")]);
    }
}
