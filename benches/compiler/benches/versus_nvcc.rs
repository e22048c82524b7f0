//! Times each Rust kernel beside its twin from nvcc, and prints a Markdown table.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use olivine::Device;
use olivine_compiler_suite::{CASES, PTX, Result, Scale, Suite, nvcc};

#[derive(Parser)]
struct Args {
    /// The kernels to run, if not all
    #[arg(value_parser = CASES.iter().map(|case| case.name).collect::<Vec<_>>())]
    kernels: Vec<String>,
    /// Another build of the Rust side, which gets a column of its own
    #[arg(long, value_name = "FILE.ptx")]
    ptx: Vec<PathBuf>,
    /// Passed by `cargo bench`
    #[arg(long, hide = true)]
    bench: bool,
}

fn main() -> ExitCode {
    match run(&Args::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

fn run(args: &Args) -> Result<()> {
    let device = Device::try_default()?;
    let mut builds = vec![device.load_ptx_text(PTX)?];
    let mut heading = "| kernel | nvcc, ms | Rust, ms | Rust's speed |".to_owned();
    for path in &args.ptx {
        builds.push(device.load_ptx(path)?);
        heading += &format!(" {} |", path.display());
    }
    let mut log_ratios = vec![0.0; builds.len()];
    let suite = Suite::new(&device, builds, Some(nvcc::load(&device)?), Scale::Full)?;

    println!(
        "{}\n\n{heading}\n|---|{}",
        device.name(),
        "--:|".repeat(2 + log_ratios.len())
    );
    let chosen =
        |name: &str| args.kernels.is_empty() || args.kernels.iter().any(|kernel| kernel == name);
    let (mut timed, mut failures) = (0, Vec::new());
    for case in CASES.iter().filter(|case| chosen(case.name)) {
        let times: Vec<f64> = match (case.run)(&suite) {
            Ok(times) => times.iter().map(|time| time.as_secs_f64() * 1e3).collect(),
            Err(error) => {
                failures.push(error.to_string());
                continue;
            }
        };
        let nvcc = times[log_ratios.len()];
        print!("| {} | {nvcc:.3} | {:.3} |", case.name, times[0]);
        for (total, rust) in log_ratios.iter_mut().zip(times) {
            print!(" {:.2}× |", nvcc / rust);
            *total += (nvcc / rust).ln();
        }
        println!();
        timed += 1;
    }
    if !failures.is_empty() {
        return Err(failures.join("\n").into());
    }
    print!("| geometric mean | | |");
    log_ratios
        .iter()
        .for_each(|total| print!(" {:.3}× |", (total / f64::from(timed)).exp()));
    println!();
    Ok(())
}
