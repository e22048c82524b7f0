//! Compiles a Rust kernel crate to PTX from a build script, on stable Rust.
