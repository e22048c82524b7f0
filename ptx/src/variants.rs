//! One text that holds a module for each of several targets.
