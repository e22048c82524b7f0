//! Reduce, scan, histogram and GEMM, sized to the partition that they run on.
