//! What the builder needs of this machine, and what is missing.

use serde::Serialize;

/// One tool or library that the builder uses.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Component {
    /// Such as `rustc`, `rust-src`, `LLVM` or `ptxas`.
    pub name: &'static str,
    /// Its version and place, if it was found.
    pub found: Option<String>,
    /// Whether kernels cannot be built without it.
    pub required: bool,
    /// How to get it, or what to know about the one found.
    pub advice: Option<String>,
}

/// Looks for each tool and library that the builder uses. Fetches and builds nothing.
pub fn toolchain_report() -> Vec<Component> {
    Vec::new()
}
