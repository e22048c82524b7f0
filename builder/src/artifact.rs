//! What a build gives back.

use std::{
    borrow::Cow,
    collections::BTreeSet,
    path::{Path, PathBuf},
    time::Duration,
};

use serde::{Deserialize, Serialize};

use crate::{Arch, Error, toolchain::ptxas};

/// A compiled kernel crate.
#[derive(Clone, Debug)]
pub struct Artifact {
    pub(crate) path: PathBuf,
    pub(crate) ptx: String,
    pub(crate) warnings: Vec<String>,
    pub(crate) kernels: Vec<KernelResources>,
    pub(crate) timings: Vec<(String, Duration)>,
    pub(crate) fresh: bool,
}

impl Artifact {
    /// The PTX file.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The PTX text.
    pub fn ptx(&self) -> &str {
        &self.ptx
    }

    /// rustc's warnings and the builder's own, ready to print. In a build script they have already
    /// been passed to cargo.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// Whether nothing had changed, so that the last build's PTX was kept.
    pub fn is_fresh(&self) -> bool {
        self.fresh
    }

    /// How long each step and pass took, in order.
    pub fn timings(&self) -> impl Iterator<Item = (&str, Duration)> {
        self.timings
            .iter()
            .map(|(name, time)| (name.as_str(), *time))
    }

    /// What each kernel needs, on each target.
    ///
    /// This runs `ptxas` for registers and spills, if it is on `PATH` or under `CUDA_HOME`.
    ///
    /// # Errors
    /// If `ptxas` is there and refuses the PTX.
    pub fn resources(&self) -> Result<Vec<KernelResources>, Error> {
        let mut kernels = self.kernels.clone();
        if let Some(ptxas) = ptxas::find() {
            for arch in BTreeSet::from_iter(self.kernels.iter().map(|kernel| kernel.arch)) {
                ptxas::measure(&ptxas, &self.ptx_for(arch), arch, &mut kernels)?;
            }
        }
        Ok(kernels)
    }

    fn ptx_for(&self, arch: Arch) -> Cow<'_, str> {
        let mut variants = olivine_ptx::variants::split(&self.ptx).into_iter();
        let found = variants.find(|(target, _)| *target == arch.to_string());
        found.map_or(Cow::Borrowed(&self.ptx), |(_, ptx)| ptx)
    }
}

/// What one kernel needs of the GPU.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct KernelResources {
    /// The name of the PTX entry.
    pub name: String,
    /// The target that these figures are for.
    pub arch: Arch,
    /// Static shared memory of a block, in bytes.
    pub shared_bytes: u64,
    /// Local memory (stack) of a thread along its deepest calls, in bytes, before spills. `None`
    /// where recursion leaves it without a bound.
    pub local_bytes: Option<u64>,
    /// Registers of a thread. `None` without `ptxas`.
    pub registers: Option<u32>,
    /// Bytes of spill stores in the code. `None` without `ptxas`.
    pub spill_bytes: Option<u64>,
}
