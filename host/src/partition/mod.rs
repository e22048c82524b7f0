//! Disjoint sets of a GPU's SMs, each with its own streams.

/// The account of one GPU's SMs.
#[derive(Default)]
pub(crate) struct Ledger;
