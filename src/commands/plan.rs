//! `olivine plan`.

use std::process::ExitCode;

use olivine::Share;
use olivine::partition::PartitionOptions;
use serde_json::json;

use crate::device::DeviceArgs;
use crate::failure::Failure;
use crate::output;

#[derive(clap::Args)]
pub struct Args {
    /// Counts of SMs, fractions such as `25%`, equal parts such as `4x16`, and at most one `rest`
    #[arg(
        long,
        value_name = "16,8,rest",
        default_value = "16,8,rest",
        allow_hyphen_values = true
    )]
    split: String,
    /// Split in the smallest steps that the device has, at the cost of large thread-block clusters
    #[arg(long)]
    fine: bool,
    /// Print the plan as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    device: DeviceArgs,
}

pub fn run(args: Args) -> Result<ExitCode, Failure> {
    let shares = Share::parse_list(&args.split)?;
    let device = args.device.open()?;
    let plan = device.plan_with(&shares, PartitionOptions::new().fine(args.fine))?;
    if args.json {
        let partitions = plan.grants().iter().map(|grant| {
            let requested = match grant.requested() {
                Share::Sms(count) => json!(count),
                other => json!(other.to_string()),
            };
            json!({ "requested": requested, "granted": grant.granted(), "reason": grant.reason() })
        });
        output::print_json(&json!({
            "format": 1,
            "device": { "name": device.name(), "emulated": device.is_emulated(), "sms": device.sm_count() },
            "partitions": partitions.collect::<Vec<_>>(),
            "unused_sms": plan.unused_sms(),
            "notes": plan.notes(),
        }))?;
    } else {
        output::print(format_args!(
            "{}, {} SMs\n\n{plan}\n",
            device.name(),
            device.sm_count()
        ))?;
    }
    Ok(ExitCode::SUCCESS)
}
