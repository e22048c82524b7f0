//! Launches whose arguments the compiler checks.
