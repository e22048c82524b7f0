//! The search for a split, apart from how a split is measured.
//!
//! A trial that misses its goal is known to after a few dozen requests, while one that meets it
//! needs a thousand. So the search starts from the split that is best for the maximised workload
//! and gives SMs to whoever misses a bound. It pays for many misses and few hits, and need not
//! assume that latency falls steadily as SMs are added.

use std::collections::BTreeMap;

use olivine::Share;

use crate::Error;

/// Throughputs this close count as equal, and the split with more room under its bounds wins.
const TIE: f64 = 0.99;
/// The search stops taking SMs from the maximised workload once it keeps less than this.
const PAST_THE_KNEE: f64 = 0.97;
/// The most splits that an exhaustive search takes on.
const MOST_SPLITS: usize = 5000;

/// A partition for each bounded workload, and a last one for the maximised.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Split {
    pub shares: Vec<Share>,
    pub granted: Vec<u32>,
}

impl Split {
    fn last(&self) -> u32 {
        self.granted[self.granted.len() - 1]
    }
}

#[derive(Clone, Debug)]
pub(super) struct Score {
    /// The bounded workloads that missed a bound.
    pub missed: Vec<usize>,
    /// Whether one stall of the host could explain the miss.
    pub narrowly: bool,
    /// The maximised workload's throughput.
    pub rate: f64,
    /// The largest share of its bound that any workload used.
    pub strain: f64,
}

/// The device, as the search sees it.
pub(super) trait Tester {
    /// The sizes that a partition can have, ascending.
    fn sizes(&self) -> &[u32];
    /// What the shares would be granted, if they fit.
    fn grant(&self, shares: &[Share]) -> Option<Vec<u32>>;
    /// A short run that ends as soon as the goal is out of reach.
    fn screen(&mut self, split: &Split) -> Result<Score, Error>;
    /// A full run, with repeats.
    fn confirm(&mut self, split: &Split) -> Result<Score, Error>;
}

fn split(tester: &impl Tester, shares: Vec<Share>) -> Option<Split> {
    Some(Split {
        granted: tester.grant(&shares)?,
        shares,
    })
}

/// The split with the most SMs for the maximised workload, up to `cap`, that gives each bounded
/// workload at least its floor. Whoever takes the rest also gets the SMs that fit no group.
pub(super) fn roomiest(tester: &impl Tester, floors: &[u32], cap: u32) -> Option<Split> {
    let asking = |last| {
        floors
            .iter()
            .map(|floor| Share::Sms(*floor))
            .chain([last])
            .collect::<Vec<_>>()
    };
    let acceptable = |split: &Split| {
        split.last() <= cap
            && split
                .granted
                .iter()
                .zip(floors)
                .all(|(granted, floor)| granted >= floor)
    };
    let rest_to_bounded = (0..floors.len()).filter_map(|taker| {
        tester
            .sizes()
            .iter()
            .rev()
            .filter(|size| **size <= cap)
            .find_map(|size| {
                let mut shares = asking(Share::Sms(*size));
                shares[taker] = Share::Rest;
                split(tester, shares).filter(acceptable)
            })
    });
    let rest_to_maximised = split(tester, asking(Share::Rest)).filter(acceptable);
    rest_to_bounded
        .chain(rest_to_maximised)
        .max_by_key(Split::last)
}

/// Screens each split once, or twice after a narrow miss.
#[derive(Default)]
struct Scores(BTreeMap<Vec<u32>, Score>);

impl Scores {
    fn of(&mut self, tester: &mut impl Tester, split: &Split) -> Result<Score, Error> {
        if let Some(score) = self.0.get(&split.granted) {
            return Ok(score.clone());
        }
        let mut score = tester.screen(split)?;
        if !score.missed.is_empty() && score.narrowly {
            score = tester.screen(split)?;
        }
        self.0.insert(split.granted.clone(), score.clone());
        Ok(score)
    }
}

/// Finds and confirms the best split for `bounded` workloads and a maximised one.
pub(super) fn guided(tester: &mut impl Tester, bounded: usize) -> Result<Option<Split>, Error> {
    let mut scores = Scores::default();
    let mut floors = vec![1; bounded];
    while let Some(mut candidate) = roomiest(tester, &floors, u32::MAX) {
        let mut score = scores.of(tester, &candidate)?;
        if score.missed.is_empty() {
            candidate = with_most_room(tester, &mut scores, (candidate, score))?;
            score = tester.confirm(&candidate)?;
            if score.missed.is_empty() {
                return Ok(Some(candidate));
            }
        }
        for index in score.missed {
            floors[index] = candidate.granted[index] + 1;
        }
    }
    Ok(None)
}

/// Takes SMs from the maximised workload for as long as it does not miss them, as past its knee.
fn with_most_room(
    tester: &mut impl Tester,
    scores: &mut Scores,
    first: (Split, Score),
) -> Result<Split, Error> {
    let floors = first.0.granted[..first.0.granted.len() - 1].to_vec();
    let mut cap = first.0.last() - 1;
    let mut best = first.1.rate;
    let mut hits = vec![first];
    while let Some(split) = roomiest(tester, &floors, cap) {
        let score = scores.of(tester, &split)?;
        cap = split.last() * 3 / 4;
        if score.missed.is_empty() {
            if score.rate < PAST_THE_KNEE * best {
                break;
            }
            best = best.max(score.rate);
            hits.push((split, score));
        }
    }
    let tied = hits.into_iter().filter(|hit| hit.1.rate >= TIE * best);
    Ok(tied
        .min_by(|a, b| a.1.strain.total_cmp(&b.1.strain))
        .expect("the best ties with itself")
        .0)
}

/// Screens every split, also those that leave SMs idle, and confirms the best.
pub(super) fn exhaustive(tester: &mut impl Tester, bounded: usize) -> Result<Option<Split>, Error> {
    let mut scores = Scores::default();
    let mut hits = Vec::new();
    for split in every_split(tester, bounded + 1)? {
        let score = scores.of(tester, &split)?;
        if score.missed.is_empty() {
            hits.push((split, score.rate));
        }
    }
    hits.sort_by(|a, b| b.1.total_cmp(&a.1));
    for (split, _) in hits {
        if tester.confirm(&split)?.missed.is_empty() {
            return Ok(Some(split));
        }
    }
    Ok(None)
}

fn every_split(tester: &impl Tester, parts: usize) -> Result<Vec<Split>, Error> {
    let mut splits = vec![Split {
        shares: Vec::new(),
        granted: Vec::new(),
    }];
    for _ in 0..parts {
        let mut longer = Vec::new();
        for start in &splits {
            let rest = (!start.shares.contains(&Share::Rest)).then_some(Share::Rest);
            let next = tester
                .sizes()
                .iter()
                .map(|size| Share::Sms(*size))
                .chain(rest);
            longer.extend(
                next.filter_map(|share| split(tester, [&start.shares[..], &[share]].concat())),
            );
            if longer.len() > MOST_SPLITS {
                return Err(Error::Input(format!(
                    "there are over {MOST_SPLITS} splits to try; use the ordinary search"
                )));
            }
        }
        splits = longer;
    }
    splits.sort_by(|a, b| a.granted.cmp(&b.granted));
    splits.dedup_by(|a, b| a.granted == b.granted);
    // Those that leave fewest SMs idle come first, so a search that is stopped has seen the best.
    splits.sort_by_key(|split| std::cmp::Reverse(split.granted.iter().sum::<u32>()));
    Ok(splits)
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    /// A GPU of 15 groups of 8 SMs and 12 more, where a workload needs some SMs, and more as the
    /// hog grows towards its knee.
    struct Model {
        sizes: Vec<u32>,
        needs: Vec<u32>,
        contention: f64,
        knee: u32,
        /// Splits that look fine in a short run only.
        flukes: Vec<u32>,
        hits: usize,
    }

    impl Model {
        fn new(needs: &[u32], contention: f64, knee: u32) -> Self {
            let sizes = (1..=15).map(|groups| groups * 8).collect();
            Self {
                sizes,
                needs: needs.to_vec(),
                contention,
                knee,
                flukes: Vec::new(),
                hits: 0,
            }
        }

        fn score(&self, split: &Split) -> Score {
            let rate = f64::from(split.last().min(self.knee));
            let strains: Vec<_> = (self.needs.iter().zip(&split.granted))
                .map(|(need, sms)| (f64::from(*need) + self.contention * rate) / f64::from(*sms))
                .collect();
            let missed = (0..strains.len())
                .filter(|index| strains[*index] > 1.0)
                .collect();
            Score {
                missed,
                narrowly: false,
                rate,
                strain: strains.into_iter().fold(0.0, f64::max),
            }
        }
    }

    impl Tester for Model {
        fn sizes(&self) -> &[u32] {
            &self.sizes
        }

        fn grant(&self, shares: &[Share]) -> Option<Vec<u32>> {
            let count = |share: &Share| {
                if let Share::Sms(sms) = share {
                    Some(sms.next_multiple_of(8))
                } else {
                    None
                }
            };
            let taken: u32 = shares.iter().filter_map(count).sum();
            (taken <= 120).then(|| {
                shares
                    .iter()
                    .map(|share| count(share).unwrap_or(132 - taken))
                    .collect()
            })
        }

        fn screen(&mut self, split: &Split) -> Result<Score, Error> {
            let mut score = self.score(split);
            if self.flukes.contains(&split.granted[0]) {
                score.missed.clear();
            }
            self.hits += usize::from(score.missed.is_empty());
            Ok(score)
        }

        fn confirm(&mut self, split: &Split) -> Result<Score, Error> {
            Ok(self.score(split))
        }
    }

    fn found(model: &mut Model) -> Option<Vec<u32>> {
        let bounded = model.needs.len();
        guided(model, bounded).unwrap().map(|split| split.granted)
    }

    #[test]
    fn the_odd_sms_go_to_whoever_gains() {
        assert_eq!(found(&mut Model::new(&[16], 0.0, 132)), Some(vec![16, 116]));
        assert_eq!(found(&mut Model::new(&[18], 0.0, 132)), Some(vec![20, 112]));
    }

    #[test]
    fn sms_past_the_knee_become_headroom() {
        let granted = found(&mut Model::new(&[8], 0.0, 48)).unwrap();
        assert!((48..=64).contains(&granted[1]), "{granted:?}");
    }

    #[test]
    fn a_fluke_does_not_survive_confirmation() {
        let mut model = Model {
            flukes: vec![8, 16],
            ..Model::new(&[24], 0.0, 132)
        };
        assert_eq!(found(&mut model), Some(vec![24, 108]));
    }

    #[test]
    fn an_impossible_goal_finds_nothing() {
        assert_eq!(found(&mut Model::new(&[125], 0.0, 132)), None);
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 100, rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn one_bound_is_searched_as_well_as_by_brute_force(need in 1u32..130, contention in 0.0f64..2.0, knee in 4u32..140) {
            let mut model = Model::new(&[need], contention, knee);
            let quick = guided(&mut model, 1).unwrap();
            prop_assert!(model.hits <= 12);
            let slow = exhaustive(&mut model, 1).unwrap();
            let rate = |split: Option<Split>| split.map(|split| model.score(&split).rate);
            prop_assert_eq!(rate(quick), rate(slow));
        }

        #[test]
        fn two_bounds_are_too(first in 1u32..70, second in 1u32..70, knee in 4u32..140) {
            let mut model = Model::new(&[first, second], 0.0, knee);
            let (quick, slow) = (guided(&mut model, 2).unwrap(), exhaustive(&mut model, 2).unwrap());
            let rate = |split: Option<Split>| split.map(|split| model.score(&split).rate);
            prop_assert_eq!(rate(quick), rate(slow));
        }
    }
}
