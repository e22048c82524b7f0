//! Compares what Rust computes on the host, the emulator and the GPU.
