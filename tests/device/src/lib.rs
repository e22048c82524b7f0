//! Tests of the device library, on the emulator and the GPU.
