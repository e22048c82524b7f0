//! Where commands put their results: standard output, or a file.

use std::fmt::Display;
use std::fs;
use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::Path;

use serde::Serialize;

use crate::failure::Failure;

/// Prints `text` as it is, with no newline added.
pub fn print(text: impl Display) -> Result<(), Failure> {
    to_stdout(|stdout| write!(stdout, "{text}"))
}

/// Prints one JSON value on one line.
pub fn print_json(value: &impl Serialize) -> Result<(), Failure> {
    to_stdout(|stdout| {
        serde_json::to_writer(&mut *stdout, value)?;
        writeln!(stdout)
    })
}

fn to_stdout(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<(), Failure> {
    let mut stdout = BufWriter::new(io::stdout().lock());
    match write(&mut stdout).and_then(|()| stdout.flush()) {
        // A reader such as `head` has seen all that it wants.
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        result => {
            result.map_err(|error| Failure::input(format!("cannot print the result: {error}")))
        }
    }
}

/// Finds a file that cannot be written before the measuring, and not after it.
pub fn check_writable(path: &Path) -> Result<(), Failure> {
    let tried = std::path::absolute(path).and_then(|path| match path.metadata() {
        Ok(found) if found.is_dir() => Err(ErrorKind::IsADirectory.into()),
        // A pipe or a device is written in place.
        Ok(found) if !found.is_file() => Ok(()),
        _ => {
            let folder = path.ancestors().skip(1).find(|folder| folder.exists());
            tempfile::tempfile_in(folder.unwrap_or(&path)).map(drop)
        }
    });
    tried.map_err(|error| Failure::input(format!("cannot write {}: {error}", path.display())))
}

/// Writes the whole file or leaves it as it was, and makes its folder if that is missing.
pub fn write_file(path: impl AsRef<Path>, contents: impl AsRef<[u8]>) -> Result<(), Failure> {
    let path = path.as_ref();
    replace(path, contents.as_ref())
        .map_err(|error| Failure::input(format!("cannot write {}: {error}", path.display())))
}

fn replace(path: &Path, contents: &[u8]) -> io::Result<()> {
    let existing = fs::metadata(path).ok();
    // A rename would replace a pipe or `/dev/stdout` instead of writing to it.
    if existing.as_ref().is_some_and(|found| !found.is_file()) {
        return fs::write(path, contents);
    }
    // Likewise it would replace a symbolic link instead of its target.
    let path = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
    let folder = path.parent().unwrap_or(&path);
    fs::create_dir_all(folder)?;
    let mut draft = tempfile::Builder::new().make_in(folder, |name| fs::File::create_new(name))?;
    draft.write_all(contents)?;
    if let Some(found) = existing {
        draft.as_file().set_permissions(found.permissions())?;
    }
    draft.persist(&path)?;
    Ok(())
}
