//! One thin trait over the CUDA driver and the emulator.
