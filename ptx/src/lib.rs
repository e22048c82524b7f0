//! PTX syntax and kernel signatures.
