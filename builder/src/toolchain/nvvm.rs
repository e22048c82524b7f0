//! Finds NVIDIA's libNVVM and libdevice.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::{on_path, ptxas, variable};
use crate::error::{Error, Result};

const LIBRARY: &str = if cfg!(windows) {
    "nvvm64_40_0.dll"
} else {
    "libnvvm.so.4"
};
/// Under `nvvm/`. The last is that of NVIDIA's Python wheel.
const LIBRARY_FOLDERS: &[&str] = &["lib64", "bin", "bin/x64", "../lib"];
/// Each may name the folder that holds `nvvm/`.
pub(crate) const HOME_VARIABLES: [&str; 3] = ["CUDA_HOME", "CUDA_PATH", "CONDA_PREFIX"];

/// The parts of a CUDA toolkit that the `nvvm` back end uses.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct NvvmFiles {
    pub library: PathBuf,
    pub libdevice: PathBuf,
    pub ptxas: Option<PathBuf>,
}

pub(crate) fn find() -> Result<NvvmFiles> {
    let named = HOME_VARIABLES.into_iter().filter_map(variable);
    let of_tool = |tool: PathBuf| Some(tool.parent()?.parent()?.to_owned());
    let beside_tools = ["nvcc", "ptxas"]
        .into_iter()
        .filter_map(on_path)
        .filter_map(of_tool);
    let mut homes = named
        .map(PathBuf::from)
        .chain(beside_tools)
        .chain(["/usr/local/cuda".into()]);
    homes.find_map(|home| find_in(&home.join("nvvm"))).ok_or_else(|| {
        Error::Toolchain(format!(
            "the `nvvm` back end needs {LIBRARY} and libdevice of CUDA 13.0 or later: install the \
             CUDA toolkit or conda-forge's `cuda-nvvm-impl`, and set `CUDA_HOME` to the folder \
             that holds `nvvm/`"
        ))
    })
}

fn find_in(nvvm: &Path) -> Option<NvvmFiles> {
    let mut libraries = LIBRARY_FOLDERS
        .iter()
        .map(|folder| nvvm.join(folder).join(LIBRARY));
    Some(NvvmFiles {
        library: libraries.find(|library| library.is_file())?,
        libdevice: Some(nvvm.join("libdevice/libdevice.10.bc")).filter(|file| file.is_file())?,
        ptxas: ptxas::find(),
    })
}
