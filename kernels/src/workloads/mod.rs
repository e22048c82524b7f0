//! The kernels of `olivine-measure`: its built-in workloads, and the instruments it measures with.

pub mod checksum;
pub mod clocks;
pub mod compute;
pub mod memory;
