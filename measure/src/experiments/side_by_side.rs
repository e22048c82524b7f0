//! Partitions running at the same time, with evidence that they did.

use olivine::{Device, Partition, Share};

use crate::bench::{Case, Placement};
use crate::report::{Overlap, PartitionReport, Span};
use crate::trial::Lane;
use crate::{Bench, Builtins, Error, Workload};

impl Bench {
    /// 16 SMs, 8 SMs and the rest, or as near to that as the device allows.
    #[doc(hidden)]
    pub fn default_split(device: &Device) -> Vec<Share> {
        let counts: [&[u32]; 7] = [&[16, 8], &[8, 8], &[8, 4], &[4, 2], &[8], &[2], &[]];
        let mut splits = counts.into_iter().map(|counts| {
            counts
                .iter()
                .map(|sms| Share::Sms(*sms))
                .chain([Share::Rest])
                .collect::<Vec<_>>()
        });
        splits
            .find(|split| device.plan(split).is_ok())
            .unwrap_or_else(|| vec![Share::Rest])
    }

    /// Splits the device, and runs each workload in turn on all partitions at once.
    ///
    /// # Errors
    /// If the split does not fit, a workload fails, or the bench is stopped.
    pub fn side_by_side(
        &mut self,
        kernels: &Builtins,
        split: &[Share],
        workloads: &[Workload],
    ) -> Result<(), Error> {
        super::check_names(workloads)?;
        let rounds = workloads.iter().map(|workload| vec![workload; split.len()]);
        self.run_rounds(kernels, split, rounds.collect())
    }

    /// Splits the device, and runs the first workload on the first partition, the second on the
    /// second and so on, all at once.
    ///
    /// # Errors
    /// As [`Bench::side_by_side`], and if the two lists differ in length.
    pub fn one_each(
        &mut self,
        kernels: &Builtins,
        split: &[Share],
        workloads: &[Workload],
    ) -> Result<(), Error> {
        if workloads.len() != split.len() {
            return Err(Error::Input(format!(
                "one each takes as many workloads as partitions, which is {} and not {}",
                split.len(),
                workloads.len()
            )));
        }
        self.run_rounds(kernels, split, vec![workloads.iter().collect()])
    }

    fn run_rounds(
        &mut self,
        kernels: &Builtins,
        split: &[Share],
        rounds: Vec<Vec<&Workload>>,
    ) -> Result<(), Error> {
        for note in self.device.plan(split)?.notes() {
            self.warn(note);
        }
        let partitions = self.device.partition(split)?;
        let mut reports = self.survey(kernels, &partitions)?;
        let mut cases: Vec<_> = (rounds.into_iter())
            .map(|round| Case {
                flush_l2: self.method.flush_l2,
                ..Case::new(
                    Placement::Held(&partitions, kernels),
                    round.into_iter().map(Lane::back_to_back),
                )
            })
            .collect();
        let outcome = self.interleave("side by side", &mut cases, self.repeats());

        let mut shares = Vec::new();
        for case in &cases {
            let spans: Vec<_> = case
                .tallies
                .iter()
                .filter_map(|tally| tally.measurement.span)
                .collect();
            shares.extend(Span::common(&spans));
            for (report, tally) in reports.iter_mut().zip(&case.tallies) {
                report.workloads.push(tally.measurement.clone());
            }
        }
        let spans: Vec<_> = reports
            .iter()
            .filter_map(|report| report.resident)
            .collect();
        let overlap =
            (Span::common(&spans).filter(|_| partitions.len() > 1)).map(|resident| Overlap {
                resident,
                workloads: shares.into_iter().reduce(f64::min),
            });
        if overlap.is_some_and(|overlap| overlap.resident < 0.5) {
            self.warn("the partitions took turns, and did not all run at once");
        }
        (self.report.partitions, self.report.overlap) = (reports, overlap);
        outcome
    }

    /// Finds each partition's SMs, with a kernel that runs on all of them at once.
    fn survey(
        &self,
        kernels: &Builtins,
        partitions: &[Partition],
    ) -> Result<Vec<PartitionReport>, Error> {
        let streams = partitions
            .iter()
            .map(Partition::stream)
            .collect::<Result<Vec<_>, _>>()?;
        let surveys = kernels.survey(&streams)?;
        let origin = surveys
            .iter()
            .map(|survey| survey.clock[0])
            .min()
            .unwrap_or(0);
        let reports = partitions.iter().zip(surveys).map(|(partition, survey)| {
            let (granted, share) = (partition.sm_count(), partition.requested());
            let requested = match share {
                Share::Sms(sms) => sms,
                Share::Fraction(fraction) => {
                    (fraction * f64::from(self.device.sm_count())).round() as u32
                }
                _ => granted,
            };
            PartitionReport {
                requested,
                rest: share == Share::Rest,
                granted,
                sm_ids: survey.sm_ids,
                resident: (!self.emulated()).then(|| Span::new(survey.clock, origin)),
                workloads: Vec::new(),
            }
        });
        Ok(reports.collect())
    }
}
