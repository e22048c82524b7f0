//! Asking the driver how SMs can be split. Chips differ, so nothing is assumed.

use std::sync::Arc;

use super::split::Split;
use crate::driver::{Driver, DriverResult, SmResource, SmSplit, SplitRequest};

/// The ways to split a whole device.
pub(super) struct Survey {
    fine: bool,
    pub total: u32,
    /// Smallest groups first.
    pub roots: Vec<Arc<Split>>,
    /// Every count that whole groups add up to, and the total, ascending.
    pub sizes: Vec<u32>,
}

impl Survey {
    pub(super) fn of_device(driver: &dyn Driver, fine: bool) -> DriverResult<Self> {
        let whole = driver.device_sms()?;
        let total = whole.sm_count();
        let mut roots = every_split(driver, &whole, fine);
        if roots.is_empty() {
            roots.extend(Split::new(SmSplit {
                groups: vec![whole],
                remainder: None,
            }));
        }
        let multiples = roots
            .iter()
            .flat_map(|root| (1..=root.groups).map(|n| n * root.group_sms));
        let mut sizes: Vec<_> = multiples.chain([total]).collect();
        sizes.sort_unstable();
        sizes.dedup();
        Ok(Self {
            fine,
            total,
            roots,
            sizes,
        })
    }

    /// The regular splits of some parts of a split, together.
    pub(super) fn resplit(
        &self,
        driver: &dyn Driver,
        of: &Split,
        parts: &[usize],
    ) -> Vec<Arc<Split>> {
        of.finer(driver, parts, |merged| {
            let sizes = self
                .sizes
                .iter()
                .copied()
                .filter(|&size| size <= merged.sm_count());
            // Asked for 8 SMs of a set that holds a remainder, an H100 may make groups of 2 or 6,
            // which cannot run clusters.
            let regular = |size| {
                split(driver, merged, size, self.fine).filter(|split| split.group_sms == size)
            };
            sizes.filter_map(regular).collect()
        })
    }
}

fn split(driver: &dyn Driver, sms: &SmResource, group_sms: u32, fine: bool) -> Option<Arc<Split>> {
    let request = SplitRequest {
        group_sms,
        max_groups: u32::MAX,
        fine,
    };
    Split::new(driver.split(sms, request).ok()?)
}

/// One split for each size of group that the driver will make.
fn every_split(driver: &dyn Driver, sms: &SmResource, fine: bool) -> Vec<Arc<Split>> {
    let mut splits = Vec::new();
    let mut group_sms = 1;
    while group_sms <= sms.sm_count() {
        if let Some(split) = split(driver, sms, group_sms, fine) {
            group_sms = group_sms.max(split.group_sms);
            splits.push(split);
        }
        group_sms += 1;
    }
    splits
}
