//! Kernel arguments given as text, as `olivine run` and workload files take them.

mod npy;
mod parse;
mod values;

pub use parse::{Arg, ArgError};
pub use values::{Number, Values};
