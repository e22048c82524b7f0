//! Catches a source file that was replaced by an older one, which cargo takes for unchanged.
//!
//! That happens when a crate is unpacked or moved to where another was. Removing the crate's folder
//! would normally remove its `target` too, but ours outlives it.

use std::fs;

use super::{CompiledCrate, Inputs};
use crate::{
    error::{IoContext, Result},
    files,
};

/// Removes each rlib whose sources have changed since it was first seen, and says if there was one.
pub(super) fn remove_stale(crates: &[CompiledCrate]) -> Result<bool> {
    let mut removed = false;
    for CompiledCrate { rlib, .. } in crates.iter().filter(|compiled| compiled.is_local) {
        let mut sources = Inputs::default();
        sources.add_dep_info_of(rlib);
        let sources = files::digest(Vec::from_iter(
            sources.files.iter().map(|file| files::stamp(file)),
        ));
        let output = files::digest(files::stamp(rlib));
        let record = rlib.with_extension("sources");
        let seen = fs::read_to_string(&record).unwrap_or_default();
        if seen
            .strip_prefix(&output)
            .is_some_and(|seen| seen != sources)
        {
            fs::remove_file(rlib).cannot("remove", rlib)?;
            removed = true;
        } else {
            files::write_if_changed(&record, output + &sources)?;
        }
    }
    Ok(removed)
}
