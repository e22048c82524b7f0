//! Turns the death of the linker's process into a message.

use std::process::Output;

use crate::Error;

/// The child prints this, and the step's name, before each step.
pub(super) const STEP_MARK: &str = "olivine-step: ";

/// LLVM follows some errors with pages of its own data structures.
const SHOWN_LINES: usize = 12;

pub(super) fn explain(output: &Output) -> Error {
    let stdout = String::from_utf8_lossy(&output.stdout);
    let stderr = String::from_utf8_lossy(&output.stderr);
    let step = stdout
        .lines()
        .rev()
        .find_map(|line| line.strip_prefix(STEP_MARK));
    let mut text = format!(
        "LLVM crashed in the step `{}` ({})",
        step.unwrap_or("start"),
        output.status
    );
    let function = stderr
        .lines()
        .find_map(|line| line.strip_prefix("In function: "));
    text.extend(function.map(|name| format!(", while compiling `{name}`")));
    for line in stderr
        .lines()
        .filter(|line| !line.trim().is_empty())
        .take(SHOWN_LINES)
    {
        text += &format!("\n   | {line}");
    }
    if stderr.contains("Cannot select: intrinsic") {
        text +=
            "\n   = help: the target may be too old for this intrinsic; try a later architecture";
    }
    if step.is_some_and(|step| step.ends_with("libNVVM")) {
        text += "\n   = help: try another release of libNVVM, or the `llvm` back end";
    }
    text += "\n   = help: set OLIVINE_DUMP to a folder to keep the IR after each pass, and report this with its last file";
    Error::Crash(text)
}
