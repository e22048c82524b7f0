//! The driver's own output. [`print!`](crate::print) and `assert!` are the usual way.

// Declared on the host too, so that a kernel which calls them compiles there.
unsafe extern "C" {
    /// CUDA's `vprintf`. `arguments` points to the values, laid out as a `repr(C)` struct.
    pub fn vprintf(format: *const u8, arguments: *const core::ffi::c_void) -> i32;

    /// Prints a failed assertion and ends the launch with a fault. The texts end in a zero byte.
    pub fn __assertfail(
        message: *const u8,
        file: *const u8,
        line: u32,
        function: *const u8,
        char_size: usize,
    );
}
