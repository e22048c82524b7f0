//! The `olivine` command, from the outside.

mod bench;
mod build;
mod check;
mod compare;
mod info;
mod plan;
mod run;
mod support;
mod tune;
