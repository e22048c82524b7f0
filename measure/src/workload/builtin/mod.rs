//! The built-in workloads. Each checks its result against the CPU's, and shrinks on the emulator.

mod clocks;
mod compute;
mod gemm;
mod matvec;
mod memory;
mod probe;
mod reference;

use std::sync::Arc;

use olivine::{Device, Function};

use self::reference::Reference;
use crate::{Error, Workload};

/// The kernels of the `olivine-kernels` crate on a device, and the workloads made of them.
///
/// | workload | one request |
/// |---|---|
/// | `compute` | about a millisecond of multiply-adds on every SM |
/// | `memory` | copies a buffer of about ten times the L2 cache |
/// | `gemm` | multiplies two `f32` matrices of 3072 × 3072 |
/// | `probe` | one small block that writes its answer to host memory |
/// | `matvec` | six matrix-vector products of 2048 × 2048 in a chain, and a download |
/// | `upload` | copies 1 GiB from pinned memory |
#[derive(Clone, Debug)]
pub struct Builtins(Arc<Kernels>);

#[derive(Debug)]
struct Kernels {
    checksum: Function,
    copy: Function,
    fill_pattern: Function,
    fma_loop: Function,
    gemm_reg: Function,
    matvec: Function,
    probe: Function,
    read_clock: Function,
    sm_ids: Function,
}

impl Builtins {
    /// Loads the PTX that `olivine-build` makes of the `olivine-kernels` crate.
    ///
    /// # Errors
    /// If the PTX is refused, or lacks a kernel.
    ///
    /// # Safety
    /// The PTX must be that of `olivine-kernels`, in this crate's version. Its kernels are
    /// launched by name, on trust.
    pub unsafe fn load(device: &Device, ptx: &str) -> Result<Self, Error> {
        let module = device.load_ptx_text(ptx)?;
        Ok(Self(Arc::new(Kernels {
            checksum: module.get_func("checksum")?,
            copy: module.get_func("copy")?,
            fill_pattern: module.get_func("fill_pattern")?,
            fma_loop: module.get_func("fma_loop")?,
            gemm_reg: module.get_func("gemm_reg")?,
            matvec: module.get_func("matvec")?,
            probe: module.get_func("probe")?,
            read_clock: module.get_func("read_clock")?,
            sm_ids: module.get_func("sm_ids")?,
        })))
    }

    /// The workloads, in the order of the table above. None takes memory until it is measured.
    pub fn all(&self) -> Vec<Workload> {
        let makers = [
            compute::workload,
            memory::copy,
            gemm::workload,
            probe::workload,
            matvec::workload,
            memory::upload,
        ];
        makers
            .into_iter()
            .map(|make| make(Arc::clone(&self.0)).portable())
            .collect()
    }
}

/// Repeatable, well-mixed bits for the input element at `index`.
fn noise(index: usize) -> u32 {
    let mixed = (index as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    ((mixed ^ (mixed >> 32)).wrapping_mul(0xd6e8_feb8_6659_fd93) >> 32) as u32
}
