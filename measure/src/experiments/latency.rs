//! A workload's latency beside a hog, in each way of sharing the device.

use std::time::Duration;

use olivine::Share;

use crate::bench::{Case, Placement};
use crate::report::Arrangement;
use crate::trial::{Lane, Schedule};
use crate::{Bench, Error, Workload, stats};

const SHORTEST_DEFAULT_PERIOD: Duration = Duration::from_micros(200);
const EMULATED_SAMPLES: usize = 2;

impl Bench {
    /// Measures the latency of `probe` alone, and beside each hog on plain streams, on priority
    /// streams and on partitions. There `probe` gets `share`, and the hog gets the rest.
    ///
    /// # Errors
    /// If the share leaves nothing, a workload fails, or the bench is stopped.
    pub fn latency(
        &mut self,
        probe: &Workload,
        hogs: &[Workload],
        share: impl Into<Share>,
    ) -> Result<(), Error> {
        super::check_names(hogs)?;
        let split = vec![share.into(), Share::Rest];
        self.device.plan(&split)?;
        let needed = stats::samples_to_bound(99.0);
        if self.method.samples < needed && !self.emulated() {
            self.warn(format!(
                "a p99 needs {needed} samples to have an interval, and has {}",
                self.method.samples
            ));
        }
        let period = self.period(probe)?;
        Schedule::check_length(probe, period, self.method.samples)?;
        let samples = self.samples_per_repeat(self.method.samples, self.repeats());
        let probe = Lane {
            workload: probe,
            schedule: Some(Schedule {
                period,
                samples,
                give_up: Vec::new(),
            }),
        };

        let mut cases = vec![Case::new(
            Placement::Streams(Arrangement::Alone),
            [probe.clone()],
        )];
        for hog in hogs {
            let placements = [
                Placement::Streams(Arrangement::PlainStreams),
                Placement::Streams(Arrangement::PriorityStreams),
                Placement::Split(split.clone()),
            ];
            cases.extend(
                placements.map(|placement| {
                    Case::new(placement, [probe.clone(), Lane::back_to_back(hog)])
                }),
            );
        }
        let outcome = self.interleave("latency", &mut cases, self.repeats());
        let alone = cases[0]
            .tallies
            .first()
            .and_then(|tally| tally.measurement.latency.as_ref());
        if alone.is_some_and(|alone| alone.p99_us.value > 2.0 * alone.p50_us.value) {
            self.warn("even alone the p99 is over twice the median, so the host's own jitter blurs the tails");
        }
        self.report
            .latency
            .extend(cases.iter().filter_map(Case::scenario));
        outcome
    }

    pub(crate) fn samples_per_repeat(&self, samples: usize, repeats: usize) -> usize {
        if self.emulated() {
            EMULATED_SAMPLES
        } else {
            samples.div_ceil(repeats)
        }
    }

    /// The time between a workload's arrivals: its own, or one that the idle device easily serves.
    pub(crate) fn period(&mut self, workload: &Workload) -> Result<Duration, Error> {
        if let Some(period) = workload.period {
            if !(Duration::from_micros(1)..=Duration::from_secs(3600)).contains(&period) {
                return Err(Error::Input(format!(
                    "the period of `{}` must be from 1us to 3600s, not {period:?}",
                    workload.name()
                )));
            }
            Schedule::check_length(workload, period, self.method.samples)?;
            return Ok(if self.emulated() {
                period.min(SHORTEST_DEFAULT_PERIOD)
            } else {
                period
            });
        }
        if self.emulated() {
            return Ok(SHORTEST_DEFAULT_PERIOD);
        }
        let mut cases = [Case::new(
            Placement::Streams(Arrangement::Alone),
            [Lane::back_to_back(workload)],
        )];
        self.interleave("choosing a period", &mut cases, 1)?;
        let measurement = &cases[0].tallies[0].measurement;
        Ok(round_period(4.0 * measurement.work / measurement.rate()))
    }
}

/// Rounds up to 200 µs, 500 µs, 1 ms, 2 ms and so on, so that reruns agree on the period.
fn round_period(seconds: f64) -> Duration {
    let steps = (2..9)
        .flat_map(|power| [2, 5, 10].map(|digit| Duration::from_micros(digit * 10u64.pow(power))));
    steps
        .into_iter()
        .find(|step| step.as_secs_f64() >= seconds)
        .unwrap_or(SHORTEST_DEFAULT_PERIOD)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn periods_round_up_to_a_few_steps() {
        let micros = [1e-6, 2.1e-4, 9e-4, 0.011].map(|seconds| round_period(seconds).as_micros());
        assert_eq!(micros, [200, 500, 1000, 20_000]);
    }
}
