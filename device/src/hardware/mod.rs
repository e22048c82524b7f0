//! Asynchronous copies, tensor cores and clusters.
