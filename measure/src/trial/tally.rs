//! Sums up one lane's repeats.

use super::{Lane, Sample, Timing};
use crate::report::{Latency, Measurement, Span};
use crate::{Check, Estimate};

pub(crate) struct Tally {
    pub measurement: Measurement,
    /// Every wait of every repeat, ascending.
    waits: Vec<f64>,
    overloaded: bool,
}

impl Tally {
    /// Adds a trial to the tallies of its lanes. Timings are dropped unless `timed`.
    pub fn add_trial(tallies: &mut Vec<Self>, lanes: &[Lane], samples: Vec<Sample>, timed: bool) {
        if tallies.is_empty() {
            tallies.extend(
                lanes
                    .iter()
                    .zip(&samples)
                    .map(|(lane, first)| Self::new(lane, first)),
            );
        }
        let origin = samples
            .iter()
            .filter_map(|sample| Some(sample.clock?[0]))
            .min()
            .unwrap_or(0);
        for ((tally, lane), sample) in tallies.iter_mut().zip(lanes).zip(samples) {
            tally.measurement.span = sample
                .clock
                .filter(|_| timed)
                .map(|clock| Span::new(clock, origin));
            tally.add_check(sample.check);
            tally.add_timing(lane, sample.timing, timed);
        }
    }

    fn new(lane: &Lane, first: &Sample) -> Self {
        let measurement = Measurement {
            name: lane.workload.name().into(),
            sms: first.sms,
            verified: None,
            mismatch: None,
            unit: first.work.unit,
            work: first.work.amount,
            requests: 0,
            throughput: None,
            repeats: Vec::new(),
            latency: None,
            span: None,
        };
        Self {
            measurement,
            waits: Vec::new(),
            overloaded: false,
        }
    }

    fn add_check(&mut self, check: Check) {
        let measurement = &mut self.measurement;
        match check {
            Check::Right => measurement.verified = measurement.verified.or(Some(true)),
            Check::Wrong(how) => {
                measurement.verified = Some(false);
                measurement.mismatch.get_or_insert(how);
            }
            Check::NoReference => {}
        }
    }

    fn add_timing(&mut self, lane: &Lane, timing: Timing, timed: bool) {
        let measurement = &mut self.measurement;
        match timing {
            Timing::Throughput(run) => {
                measurement.requests += run.requests;
                if timed && run.seconds > 0.0 {
                    measurement
                        .repeats
                        .push(measurement.work * run.requests as f64 / run.seconds);
                    measurement.throughput = Estimate::mean(&measurement.repeats);
                }
            }
            Timing::Latency(waits) => {
                measurement.requests += waits.micros.len() as u64;
                if timed {
                    self.waits.extend(waits.micros);
                    self.waits.sort_by(f64::total_cmp);
                    self.overloaded |= waits.overloaded;
                    self.measurement.latency = self.latency(lane);
                }
            }
        }
    }

    fn latency(&self, lane: &Lane) -> Option<Latency> {
        Some(Latency {
            period_us: lane.schedule.as_ref()?.period.as_nanos() as f64 / 1e3,
            samples: self.waits.len(),
            p50_us: self.percentile(50.0)?,
            p99_us: self.percentile(99.0)?,
            max_us: *self.waits.last()?,
            overloaded: self.overloaded,
        })
    }

    pub fn percentile(&self, percent: f64) -> Option<Estimate> {
        Estimate::percentile(&self.waits, percent)
    }
}

impl Span {
    /// From two readings of the device's nanosecond clock.
    pub(crate) fn new(clock: [u64; 2], origin: u64) -> Self {
        let [start_us, end_us] = clock.map(|nanos| nanos.saturating_sub(origin) as f64 / 1e3);
        Self { start_us, end_us }
    }
}
