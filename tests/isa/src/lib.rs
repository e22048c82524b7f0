//! Holds the emulator's instructions to the answers of a real GPU.
