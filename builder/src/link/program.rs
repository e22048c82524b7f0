//! What the passes work on.

use super::{diagnostic::Outcome, kernel::Kernel, sources::Sources};
use crate::{
    Arch,
    builder::LinkOptions,
    llvm::{Module, TargetMachine, Value},
};

/// All the linked code, on its way to one target.
pub(super) struct Program<'a> {
    pub module: Module,
    /// Sorted by name.
    pub kernels: Vec<Kernel>,
    pub arch: Arch,
    /// Times ten. A pass raises it for an instruction that needs a later one.
    pub ptx_version: u32,
    pub options: &'a LinkOptions,
    pub sources: &'a Sources,
    /// Lines for the PTX's leading comment, without `//`.
    pub header: Vec<String>,
    pub warnings: Vec<String>,
}

impl Program<'_> {
    /// Each kernel with its function, which has the kernel's name.
    pub fn entries(&self) -> impl Iterator<Item = (&Kernel, Value)> {
        let function = |name| {
            self.module
                .function(name)
                .expect("no pass removes a kernel")
        };
        self.kernels
            .iter()
            .map(move |kernel| (kernel, function(&kernel.name)))
    }

    /// The kernel that `function` is, if it is one.
    pub fn kernel(&self, function: Value) -> Option<&Kernel> {
        let found = self
            .kernels
            .binary_search_by(|kernel| kernel.name.cmp(&function.name()));
        found.ok().map(|index| &self.kernels[index])
    }

    /// Runs LLVM's passes with the target's costs and its own passes.
    pub fn run_target_passes(&self, passes: &str) -> Outcome {
        self.module.run_passes(
            passes,
            Some(TargetMachine::new(self.arch, self.ptx_version)?),
        )
    }
}
