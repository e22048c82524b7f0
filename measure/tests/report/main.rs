//! The forms of a report.

mod browser;
mod forms;

use olivine_measure::Report;

/// Sections of several runs on GPUs, put together. It shows the forms, and is no source of figures.
const SAMPLE: &str = include_str!("../formats/report-1.json");

/// The same, with a workload's name replaced.
fn renamed(name: &str) -> Report {
    Report::from_json(&SAMPLE.replace("\"memory\"", &serde_json::to_string(name).unwrap())).unwrap()
}
