//! The kernels of the built-in workloads.
