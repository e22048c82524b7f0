//! One file for each subcommand, which parses its flags and prints its result.

pub mod bench;
mod build;
mod check;
mod compare;
mod info;
mod new;
mod plan;
mod run;
mod tune;

use std::process::ExitCode;

use crate::failure::Failure;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Show the devices, the driver and the toolchain, and how to get what is missing
    Info(info::Args),
    /// Show what each request of a split would be granted, and why it differs
    Plan(plan::Args),
    /// Run verified workloads on each partition of a split
    Bench(bench::Args),
    /// Find the split that meets a goal
    Tune(tune::Args),
    /// Compare two saved reports
    Compare(compare::Args),
    /// Write a project that builds, runs and tests a kernel
    New(new::Args),
    /// Compile a kernel crate to PTX
    Build(build::Args),
    /// Launch one kernel, and print its buffers
    Run(run::Args),
    /// Launch one kernel on the emulator, looking for races and bad accesses
    Check(check::Args),
}

impl Command {
    pub fn run(self) -> Result<ExitCode, Failure> {
        match self {
            Self::Info(args) => info::run(args),
            Self::Plan(args) => plan::run(args),
            Self::Bench(args) => bench::run(args),
            Self::Tune(args) => tune::run(args),
            Self::Compare(args) => compare::run(args),
            Self::New(args) => new::run(args),
            Self::Build(args) => build::run(args),
            Self::Run(args) => run::run(args),
            Self::Check(args) => check::run(args),
        }
    }
}
