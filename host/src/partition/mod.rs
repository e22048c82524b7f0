//! Splitting a device into groups of SMs.
