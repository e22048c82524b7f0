//! Puts a project in its folder: all of it or none, and over nothing.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::{env, fs};

use crate::failure::Failure;

/// A folder that is absent, or empty but for `.git`.
pub struct Destination(PathBuf);

impl Destination {
    pub fn claim(path: &Path) -> Result<Self, Failure> {
        let cannot = |error| cannot_write(path, error);
        let path = real_path(path).map_err(cannot)?;
        let is_taken = match fs::read_dir(&path) {
            Ok(mut entries) => entries.any(|entry| !entry.is_ok_and(|e| e.file_name() == ".git")),
            // A file, or a link to nothing.
            Err(_) if path.symlink_metadata().is_ok_and(|found| !found.is_dir()) => true,
            Err(error) if error.kind() == ErrorKind::NotFound => false,
            Err(error) => return Err(cannot(error)),
        };
        if is_taken {
            return Err(Failure::input(format!(
                "{} exists, and is not an empty folder; nothing was written, so name a new one",
                path.display()
            )));
        }
        Ok(Self(path))
    }

    pub fn name(&self) -> String {
        let name = self.0.file_name().unwrap_or_default();
        name.to_string_lossy().into_owned()
    }

    pub fn write(&self, files: &[(&str, String)]) -> Result<(), Failure> {
        (self.stage_and_move(files)).map_err(|error| cannot_write(&self.0, error))
    }

    /// Cargo's own limits on where a project may be.
    pub fn trouble_for_cargo(&self) -> Option<&'static str> {
        if self.0.to_str().is_none() {
            Some("cargo cannot build in a path that is not UTF-8; move the project")
        } else if env::join_paths([&self.0]).is_err() {
            Some(
                "this path has a character that separates the entries of PATH; set \
                 CARGO_TARGET_DIR to a folder that has none, or cargo cannot build here",
            )
        } else {
            None
        }
    }

    fn stage_and_move(&self, files: &[(&str, String)]) -> io::Result<()> {
        let existing = self.0.ancestors().find(|folder| folder.exists());
        let existing = existing.ok_or(ErrorKind::NotFound)?;
        let missing = self.0.strip_prefix(existing).map_err(io::Error::other)?;
        let stage = tempfile::tempdir_in(existing)?;
        for (name, contents) in files {
            let path = stage.path().join(missing).join(name);
            fs::create_dir_all(path.parent().unwrap_or(&path))?;
            fs::write(path, contents)?;
        }
        // A new folder is one entry. One that exists may be a shell's, so it is filled and kept.
        let entries = fs::read_dir(&stage)?.map(|entry| Ok(entry?.file_name()));
        let names = entries.collect::<io::Result<Vec<_>>>()?;
        for (done, name) in names.iter().enumerate() {
            if let Err(error) = move_to_new(&stage.path().join(name), &existing.join(name)) {
                for moved in &names[..done] {
                    let _ = fs::rename(existing.join(moved), stage.path().join(moved));
                }
                return Err(error);
            }
        }
        Ok(())
    }
}

fn move_to_new(from: &Path, to: &Path) -> io::Result<()> {
    if to.symlink_metadata().is_ok() {
        return Err(ErrorKind::AlreadyExists.into());
    }
    fs::rename(from, to)
}

/// An absolute path with no `..`, whether or not all of it exists.
fn real_path(path: &Path) -> io::Result<PathBuf> {
    let mut real = PathBuf::new();
    for part in std::path::absolute(path)?.components() {
        if part == std::path::Component::ParentDir {
            real = real.canonicalize().unwrap_or(real);
            real.pop();
        } else {
            real.push(part);
        }
    }
    Ok(real)
}

fn cannot_write(path: &Path, error: io::Error) -> Failure {
    Failure::input(format!("cannot write {}: {error}", path.display()))
}
