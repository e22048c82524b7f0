//! Turning a kernel's panic record into an error.
