//! Throughput against the number of SMs.

use olivine::partition::PartitionOptions;
use olivine::{Device, Share};

use crate::bench::{Case, Placement};
use crate::report::{Arrangement, Curve};
use crate::trial::Lane;
use crate::{Bench, Error, Workload, stats};

impl Bench {
    /// Measures each workload alone on partitions of each size, and finds the knee of its curve.
    ///
    /// A size that only the finer split gives exactly, such as 2 on an H100, uses that split.
    /// Others are rounded up. With no sizes given, about eight are chosen.
    ///
    /// # Errors
    /// If a size is more than the device has, a workload fails, or the bench is stopped.
    pub fn scaling(&mut self, workloads: &[Workload], sizes: &[u32]) -> Result<(), Error> {
        super::check_names(workloads)?;
        let sizes = if sizes.is_empty() {
            self.default_sizes()
        } else {
            sizes.to_vec()
        };
        let mut places = sizes
            .iter()
            .map(|sms| place(&self.device, *sms))
            .collect::<Result<Vec<_>, _>>()?;
        places.sort_by_key(|place| place.0);
        places.dedup_by_key(|place| place.0);

        let mut cases = Vec::new();
        for workload in workloads {
            cases.extend(places.iter().map(|(_, placement)| Case {
                flush_l2: self.method.flush_l2,
                ..Case::new(placement.clone(), [Lane::back_to_back(workload)])
            }));
        }
        let outcome = self.interleave("scaling", &mut cases, self.repeats());

        for (workload, cases) in workloads.iter().zip(cases.chunks(places.len())) {
            let points: Vec<_> = cases
                .iter()
                .flat_map(|case| &case.tallies)
                .map(|tally| tally.measurement.clone())
                .collect();
            let rates: Vec<_> = points
                .iter()
                .filter_map(|point| Some((point.sms, point.throughput?.value)))
                .collect();
            if !points.is_empty() {
                self.report.scaling.push(Curve {
                    name: workload.name().into(),
                    knee: stats::knee(&rates),
                    points,
                });
            }
        }
        outcome
    }

    /// Steps of about a half, since a knee can be anywhere, and then the whole device.
    fn default_sizes(&self) -> Vec<u32> {
        let whole = self.device.sm_count();
        let exact = self
            .device
            .partition_sizes(PartitionOptions::new())
            .unwrap_or_default();
        let smallest = exact.first().copied().unwrap_or(whole);
        let steps: &[u32] = if self.emulated() {
            &[1, 4]
        } else {
            &[1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64]
        };
        let sizes = steps.iter().map(|step| step * smallest);
        sizes
            .filter(|sms| exact.contains(sms) && sms * 10 <= whole * 9)
            .chain([whole])
            .collect()
    }
}

/// How to get `sms` SMs, and how many that really gives.
fn place(device: &Device, sms: u32) -> olivine::Result<(u32, Placement<'static>)> {
    if sms == device.sm_count() {
        return Ok((sms, Placement::Streams(Arrangement::Alone)));
    }
    let share = Share::Sms(sms);
    let granted = device.plan(&[share])?.grants()[0].granted();
    let fine = device.plan_with(&[share], PartitionOptions::new().fine(true));
    Ok(
        if granted != sms && fine.is_ok_and(|plan| plan.grants()[0].granted() == sms) {
            (sms, Placement::FineSplit(share))
        } else {
            (granted, Placement::Split(vec![share]))
        },
    )
}
