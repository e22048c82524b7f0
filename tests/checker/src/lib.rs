//! Faulty kernels and their mended twins.
