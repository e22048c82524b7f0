//! What each workload loses to each other one, across a partition boundary.

use olivine::Share;

use crate::bench::{Case, Placement};
use crate::report::Interference;
use crate::trial::Lane;
use crate::{Bench, Error, Workload};

impl Bench {
    /// Measures each workload on the first partition, alone and then beside each workload on the
    /// second. `Share::equal(2)` makes a fair split.
    ///
    /// # Errors
    /// If the split does not have two parts or does not fit, a workload fails, or the bench is
    /// stopped.
    pub fn interference(&mut self, workloads: &[Workload], split: &[Share]) -> Result<(), Error> {
        super::check_names(workloads)?;
        if split.len() != 2 {
            return Err(Error::Input(format!(
                "interference needs a split in two, not in {}",
                split.len()
            )));
        }
        let mut cases = Vec::new();
        for workload in workloads {
            for neighbour in [None].into_iter().chain(workloads.iter().map(Some)) {
                let lanes = [workload]
                    .into_iter()
                    .chain(neighbour)
                    .map(Lane::back_to_back);
                let case = Case::new(Placement::Split(split.to_vec()), lanes);
                cases.push(Case {
                    flush_l2: self.method.flush_l2,
                    ..case
                });
            }
        }
        let outcome = self.interleave("interference", &mut cases, self.repeats());

        let rows = cases.chunks(workloads.len() + 1).filter_map(|row| {
            let alone = row[0].tallies.first()?.measurement.clone();
            Some(Interference {
                alone,
                beside: row[1..].iter().filter_map(Case::scenario).collect(),
            })
        });
        self.report.interference = rows.collect();
        outcome
    }
}
