//! The procedural macros of olivine-device.
