//! Disjoint sets of a GPU's SMs, each with its own streams.

/// The account of one GPU's SMs.
#[derive(Default)]
pub(crate) struct Ledger;

pub(crate) const CONNECTIONS_VARIABLE: &str = "CUDA_DEVICE_MAX_CONNECTIONS";
