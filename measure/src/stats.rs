//! Confidence intervals for means and percentiles.

use serde::{Deserialize, Serialize};

/// A measured value with its 95% confidence interval.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Estimate {
    /// The best estimate.
    pub value: f64,
    /// The ends of the interval. `None` when there were too few samples to bound the value.
    pub interval: Option<(f64, f64)>,
}

/// Two-sided 95% points of Student's t, for 1 to 30 degrees of freedom.
const STUDENT_T: [f64; 30] = [
    12.706, 4.303, 3.182, 2.776, 2.571, 2.447, 2.365, 2.306, 2.262, 2.228, 2.201, 2.179, 2.160,
    2.145, 2.131, 2.120, 2.110, 2.101, 2.093, 2.086, 2.080, 2.074, 2.069, 2.064, 2.060, 2.056,
    2.052, 2.048, 2.045, 2.042,
];

/// The chance that the true value lies beyond one end of an interval.
const TAIL: f64 = 0.025;

impl Estimate {
    /// The mean of independent repeats of a quantity that cannot be negative.
    pub(crate) fn mean(repeats: &[f64]) -> Option<Self> {
        let count = repeats.len() as f64;
        let value = repeats.iter().copied().reduce(|a, b| a + b)? / count;
        let interval = (repeats.len() > 1).then(|| {
            let variance = repeats.iter().map(|x| (x - value).powi(2)).sum::<f64>() / (count - 1.0);
            let t = STUDENT_T[(repeats.len() - 2).min(STUDENT_T.len() - 1)];
            let margin = t * (variance / count).sqrt();
            ((value - margin).max(0.0), value + margin)
        });
        Some(Self { value, interval })
    }

    /// A percentile of ascending samples, by nearest rank. The interval is a pair of order
    /// statistics, so it assumes nothing about the shape of the distribution.
    pub(crate) fn percentile(sorted: &[f64], percent: f64) -> Option<Self> {
        let count = sorted.len();
        let value = *sorted.get(rank(count, percent) - 1)?;
        let interval = interval_ranks(count, percent / 100.0)
            .map(|(low, high)| (sorted[low - 1], sorted[high - 1]));
        Some(Self { value, interval })
    }

    /// The interval, or the bare value where there is none.
    pub(crate) fn bounds(&self) -> (f64, f64) {
        self.interval.unwrap_or((self.value, self.value))
    }
}

/// The position, from 1, of a percentile among `count` ascending samples.
pub(crate) fn rank(count: usize, percent: f64) -> usize {
    // The slack keeps 99.9% of 1,000 at 999, which rounding would otherwise push to 1,000.
    ((count as f64 * percent / 100.0 - 1e-9).ceil() as usize).clamp(1, count.max(1))
}

/// The fewest samples that give a percentile both ends of its interval.
pub(crate) fn samples_to_bound(percent: f64) -> usize {
    let likelier_side = (percent / 100.0).max(1.0 - percent / 100.0);
    (TAIL.ln() / likelier_side.ln()).ceil() as usize
}

/// The number of samples below a quantile is binomial, which gives the ranks that enclose it.
fn interval_ranks(count: usize, quantile: f64) -> Option<(usize, usize)> {
    let log_odds = quantile.ln() - (1.0 - quantile).ln();
    let mut log_mass = count as f64 * (1.0 - quantile).ln();
    let mut cumulative = 0.0;
    let mut low = None;
    for below in 0..count {
        cumulative += log_mass.exp();
        if cumulative <= TAIL {
            low = Some(below + 1);
        }
        if cumulative >= 1.0 - TAIL {
            return Some((low?, below + 1));
        }
        log_mass += ((count - below) as f64 / (below + 1) as f64).ln() + log_odds;
    }
    None
}

/// How far apart the repeats lie: the largest over the smallest, less one.
pub(crate) fn spread(repeats: &[f64]) -> Option<f64> {
    let largest = repeats.iter().copied().reduce(f64::max)?;
    let smallest = repeats.iter().copied().reduce(f64::min)?;
    (repeats.len() > 1 && smallest > 0.0).then(|| largest / smallest - 1.0)
}

/// The fewest SMs that reach 90% of the best throughput, from points in ascending order of SMs.
/// A curve that needs over three quarters of the largest size for that has no knee.
pub(crate) fn knee(points: &[(u32, f64)]) -> Option<u32> {
    let best = points.iter().map(|point| point.1).reduce(f64::max)?;
    let (sms, _) = *points.iter().find(|point| point.1 >= 0.9 * best)?;
    (u64::from(sms) * 4 <= u64::from(points.last()?.0) * 3).then_some(sms)
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    fn ramp(count: u32) -> Vec<f64> {
        (1..=count).map(f64::from).collect()
    }

    #[test]
    fn the_mean_has_students_interval() {
        // s = 1.5811, so the margin is 2.776 * 1.5811 / sqrt(5).
        let mean = Estimate::mean(&[8.0, 9.0, 10.0, 11.0, 12.0]).unwrap();
        let (low, high) = mean.interval.unwrap();
        assert_eq!(mean.value, 10.0);
        assert!((low - 8.037).abs() < 1e-3 && (high - 11.963).abs() < 1e-3);
        assert_eq!(Estimate::mean(&[3.0]).unwrap().interval, None);
        assert_eq!(Estimate::mean(&[]), None);
    }

    #[test]
    fn the_median_has_the_textbook_ranks() {
        for (count, ranks) in [(10, (2.0, 9.0)), (20, (6.0, 15.0)), (100, (40.0, 61.0))] {
            let median = Estimate::percentile(&ramp(count), 50.0).unwrap();
            assert_eq!(median.interval, Some(ranks));
        }
    }

    #[test]
    fn percentiles_go_by_nearest_rank() {
        assert_eq!(
            Estimate::percentile(&ramp(1000), 99.0).unwrap().value,
            990.0
        );
        assert_eq!(
            Estimate::percentile(&ramp(1000), 99.9).unwrap().value,
            999.0
        );
        assert_eq!(Estimate::percentile(&ramp(3), 99.0).unwrap().value, 3.0);
        assert_eq!(Estimate::percentile(&[], 99.0), None);
    }

    #[test]
    fn a_p99_needs_368_samples() {
        assert_eq!(samples_to_bound(99.0), 368);
        assert_eq!(
            Estimate::percentile(&ramp(367), 99.0).unwrap().interval,
            None
        );
        assert!(
            Estimate::percentile(&ramp(368), 99.0)
                .unwrap()
                .interval
                .is_some()
        );
    }

    #[test]
    fn only_a_curve_that_flattens_has_a_knee() {
        let copy = [
            (8, 780.0),
            (16, 1551.0),
            (32, 2777.0),
            (48, 3013.0),
            (132, 3017.0),
        ];
        assert_eq!(knee(&copy), Some(32));
        assert_eq!(
            knee(&[8, 64, 120, 132].map(|sms| (sms, f64::from(sms)))),
            None
        );
        assert_eq!(knee(&[(8, 1.0)]), None);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn an_interval_encloses_its_percentile(count in 1u32..5000, percent in 1.0f64..99.9) {
            let estimate = Estimate::percentile(&ramp(count), percent).unwrap();
            let (low, high) = estimate.bounds();
            prop_assert!(low <= estimate.value && estimate.value <= high);
            prop_assert_eq!(estimate.interval.is_some(), count as usize >= samples_to_bound(percent));
        }
    }
}
