//! Compiling CUDA C++ at run time.
