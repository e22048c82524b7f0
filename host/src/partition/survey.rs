//! Asking the driver how SMs can be split. Chips differ, so nothing is assumed.

use std::sync::Arc;

use super::split::Split;
use crate::driver::{Driver, DriverResult, SmResource, SmSplit, SplitRequest, code};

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
        // One split for each size of group that the driver will make.
        let (mut roots, mut group_sms) = (Vec::new(), 1);
        while group_sms <= total {
            if let Some(root) = split(driver, &whole, group_sms, fine)? {
                group_sms = group_sms.max(root.group_sms);
                roots.push(root);
            }
            group_sms += 1;
        }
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
    ) -> DriverResult<Vec<Arc<Split>>> {
        of.finer(driver, parts, |merged| {
            let mut splits = Vec::new();
            for &size in self.sizes.iter().filter(|&&size| size <= merged.sm_count()) {
                // Asked for 8 SMs of a set that holds a remainder, an H100 may make groups of 2
                // or 6, which cannot run clusters.
                splits.extend(
                    split(driver, merged, size, self.fine)?.filter(|split| split.group_sms == size),
                );
            }
            Ok(splits)
        })
    }
}

/// `None` if the driver will not make such groups.
fn split(
    driver: &dyn Driver,
    sms: &SmResource,
    group_sms: u32,
    fine: bool,
) -> DriverResult<Option<Arc<Split>>> {
    const REFUSALS: [i32; 2] = [code::INVALID_RESOURCE_CONFIGURATION, code::INVALID_VALUE];
    match driver.split(
        sms,
        SplitRequest {
            group_sms,
            max_groups: u32::MAX,
            fine,
        },
    ) {
        Err(error) if REFUSALS.contains(&error.code()) => Ok(None),
        split => split.map(Split::new),
    }
}
