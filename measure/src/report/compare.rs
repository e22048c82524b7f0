//! Two reports side by side, and whether the second is worse.

use std::collections::HashMap;
use std::fmt;

use serde::Serialize;

use super::metrics::{Placed, TRIALS};
use super::tables::Table;
use super::{Measurement, Report};
use crate::{Error, Estimate, units};

/// How a report differs from a baseline. `Display` gives a table, and it serialises to JSON.
#[derive(Clone, Debug, Serialize)]
pub struct Comparison {
    format: u32,
    passed: bool,
    threshold: f64,
    notes: Vec<String>,
    faults: Vec<String>,
    changes: Vec<Change>,
}

#[derive(Clone, Debug, Serialize)]
struct Change {
    experiment: &'static str,
    case: String,
    workload: String,
    metric: &'static str,
    before: Option<f64>,
    after: Option<f64>,
    verdict: Verdict,
    #[serde(skip)]
    shown: [String; 2],
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
enum Verdict {
    Same,
    /// Past the threshold, but the confidence intervals overlap.
    Noise,
    Better,
    Worse,
    Missing,
}

impl Report {
    /// Compares this report with an earlier one.
    ///
    /// A figure is worse if it moved the wrong way by more than `threshold` (0.05 is 5%) and the
    /// two confidence intervals do not overlap.
    ///
    /// # Errors
    /// If only one report is emulated, or they have no measurement in common.
    pub fn compare(&self, baseline: &Self, threshold: f64) -> Result<Comparison, Error> {
        if !(threshold.is_finite() && threshold >= 0.0) {
            return Err(Error::Input(
                "the threshold must be a number, and not negative".into(),
            ));
        }
        if self.device.emulated != baseline.device.emulated {
            return Err(Error::Input(
                "one report is from the emulator and has no timings; measure both on a GPU".into(),
            ));
        }
        let key = |placed: &Placed| {
            (
                placed.experiment,
                placed.case.clone(),
                placed.measurement.name.clone(),
            )
        };
        let current: HashMap<_, _> = self
            .placed()
            .iter()
            .map(|placed| (key(placed), placed.measurement))
            .collect();
        let mut earlier = baseline.placed();
        earlier.retain(|placed| placed.experiment != TRIALS);
        if !earlier
            .iter()
            .any(|placed| current.contains_key(&key(placed)))
        {
            return Err(Error::Input(
                "the reports have no measurement in common; run both with the same flags".into(),
            ));
        }
        let changes: Vec<_> = (earlier.iter())
            .flat_map(|before| changes(before, current.get(&key(before)).copied(), threshold))
            .collect();

        let mut notes = Vec::new();
        if self.device.emulated {
            notes.push("both reports are emulated, so only their results are compared".into());
        } else if self.device != baseline.device {
            let (before, after) = (&baseline.device.name, &self.device.name);
            notes.push(format!("the devices differ: {before}, then {after}"));
        }
        if self.method != baseline.method {
            notes.push("the reports were measured with different settings".into());
        }
        for (which, report) in [("baseline", baseline), ("new report", self)] {
            if report.interrupted {
                notes.push(format!("the {which} was interrupted"));
            }
            notes.extend(
                report
                    .warnings
                    .iter()
                    .map(|warning| format!("{which}: {warning}")),
            );
        }
        let faults = self.faults();
        let passed = faults.is_empty()
            && !changes
                .iter()
                .any(|each| matches!(each.verdict, Verdict::Worse | Verdict::Missing));
        Ok(Comparison {
            format: 1,
            passed,
            threshold,
            notes,
            faults,
            changes,
        })
    }
}

fn changes(placed: &Placed, after: Option<&Measurement>, threshold: f64) -> Vec<Change> {
    type Metric = (&'static str, fn(&Measurement) -> Option<Estimate>);
    const METRICS: [Metric; 3] = [
        ("throughput", |each| each.throughput),
        ("p50_us", |each| Some(each.latency.as_ref()?.p50_us)),
        ("p99_us", |each| Some(each.latency.as_ref()?.p99_us)),
    ];
    let before = placed.measurement;
    let change = |metric, values: [Option<f64>; 2], shown, verdict| Change {
        experiment: placed.experiment,
        case: placed.case.clone(),
        workload: before.name.clone(),
        metric,
        before: values[0],
        after: values[1],
        verdict,
        shown,
    };
    let mut changes = Vec::new();
    for (metric, read) in METRICS {
        let Some(old) = read(before) else { continue };
        let is_rate = metric == "throughput";
        // Bytes cannot be compared with operations.
        let new = after
            .filter(|after| !is_rate || after.unit == before.unit)
            .and_then(read);
        let verdict = new.map_or(Verdict::Missing, |new| judge(old, new, is_rate, threshold));
        let values = [Some(old.value), new.map(|new| new.value)];
        let show = |value| {
            if is_rate {
                before.unit.rate(value)
            } else {
                units::micros(value)
            }
        };
        let shown = values.map(|value| value.map(show).unwrap_or_default());
        changes.push(change(metric, values, shown, verdict));
    }
    let verdict = match after {
        None => Verdict::Missing,
        Some(after) if before.verified == Some(true) && after.verified != Some(true) => {
            Verdict::Worse
        }
        Some(_) => Verdict::Same,
    };
    if changes.is_empty() || verdict == Verdict::Worse {
        let shown = [Some(before), after].map(|each| each.map_or("", Measurement::result).into());
        changes.push(change("result", [None; 2], shown, verdict));
    }
    changes
}

fn judge(old: Estimate, new: Estimate, more_is_better: bool, threshold: f64) -> Verdict {
    let ((old_low, old_high), (new_low, new_high)) = (old.bounds(), new.bounds());
    if (new.value - old.value).abs() <= threshold * old.value {
        Verdict::Same
    } else if new_low <= old_high && old_low <= new_high {
        Verdict::Noise
    } else if (new.value > old.value) == more_is_better {
        Verdict::Better
    } else {
        Verdict::Worse
    }
}

impl Comparison {
    /// Whether no figure got worse or went missing, and no result is wrong.
    pub fn passed(&self) -> bool {
        self.passed
    }
}

impl fmt::Display for Comparison {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let columns = [
            "experiment",
            "case",
            "workload",
            "metric",
            ">before",
            ">after",
            ">change",
            "verdict",
        ];
        let mut table = Table::new(columns);
        for change in &self.changes {
            let ratio = change
                .before
                .zip(change.after)
                .map(|(before, after)| after / before);
            let verdict = match change.verdict {
                Verdict::Same => "same",
                Verdict::Noise => "within noise",
                Verdict::Better => "better",
                Verdict::Worse => "WORSE",
                Verdict::Missing => "MISSING",
            };
            table.rows.push(vec![
                change.experiment.into(),
                change.case.clone(),
                change.workload.clone(),
                change.metric.trim_end_matches("_us").into(),
                change.shown[0].clone(),
                change.shown[1].clone(),
                ratio
                    .map(|ratio| format!("{:+.1}%", (ratio - 1.0) * 100.0))
                    .unwrap_or_default(),
                verdict.into(),
            ]);
        }
        writeln!(f, "{table}")?;
        for (kind, lines) in [("note", &self.notes), ("fault", &self.faults)] {
            for line in lines {
                writeln!(f, "{kind}: {}", super::text::printable(line))?;
            }
        }
        let count = |verdict| {
            self.changes
                .iter()
                .filter(|each| each.verdict == verdict)
                .count()
        };
        writeln!(
            f,
            "{}: {} worse, {} missing, {} better, of {} (threshold {}%)",
            if self.passed { "Passed" } else { "Failed" },
            count(Verdict::Worse),
            count(Verdict::Missing),
            count(Verdict::Better),
            self.changes.len(),
            units::figure(self.threshold * 100.0),
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_change_counts_only_past_the_threshold_and_the_noise() {
        let around = |value: f64, margin| Estimate {
            value,
            interval: Some((value - margin, value + margin)),
        };
        let old = around(100.0, 1.0);
        assert_eq!(judge(old, around(96.0, 1.0), true, 0.05), Verdict::Same);
        assert_eq!(judge(old, around(90.0, 9.5), true, 0.05), Verdict::Noise);
        assert_eq!(judge(old, around(90.0, 1.0), true, 0.05), Verdict::Worse);
        assert_eq!(judge(old, around(90.0, 1.0), false, 0.05), Verdict::Better);
        assert_eq!(judge(old, around(110.0, 1.0), false, 0.05), Verdict::Worse);
    }
}
