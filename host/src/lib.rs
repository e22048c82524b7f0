//! Launch GPU kernels on green-context partitions of an NVIDIA GPU, or on an emulator.
