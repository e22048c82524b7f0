//! `olivine compare`: tells whether a saved report is worse than a baseline.

use std::path::PathBuf;
use std::process::ExitCode;

use crate::failure::Failure;
use crate::measuring::read_report;
use crate::output;

#[derive(clap::Args)]
#[command(
    after_help = "Exit status: 0 no worse; 1 a figure is worse or missing, or a result is wrong; \
    2 the reports cannot be compared."
)]
pub struct Args {
    /// The earlier report, from `--save` or `--json`
    baseline: PathBuf,
    /// The report to judge
    new: PathBuf,
    /// The change, in percent, below which figures count as the same
    #[arg(long, value_name = "PERCENT", default_value = "5", value_parser = percent)]
    threshold: f64,
    /// Print the comparison as JSON
    #[arg(long)]
    json: bool,
}

fn percent(text: &str) -> Result<f64, std::num::ParseFloatError> {
    Ok(text.trim().trim_end_matches('%').parse::<f64>()? / 100.0)
}

pub fn run(args: Args) -> Result<ExitCode, Failure> {
    let baseline = read_report(&args.baseline)?;
    let comparison = read_report(&args.new)?.compare(&baseline, args.threshold)?;
    if args.json {
        output::print_json(&comparison)?;
    } else {
        output::print(&comparison)?;
    }
    Ok(if comparison.passed() {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    })
}
