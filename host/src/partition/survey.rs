//! Asking the driver how SMs can be split. Chips differ, so nothing is assumed.

use std::sync::Arc;

use super::tree::Split;
use crate::driver::{Driver, DriverResult, SmResource, SmSplit, SplitRequest};

/// The ways to split a whole device.
pub(super) struct Survey {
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
            roots.extend(
                Split::new(SmSplit {
                    groups: vec![whole],
                    remainder: None,
                })
                .map(Arc::new),
            );
        }
        let multiples = roots
            .iter()
            .flat_map(|root| (1..=root.groups).map(|n| n * root.group_sms));
        let mut sizes: Vec<_> = multiples.chain([total]).collect();
        sizes.sort_unstable();
        sizes.dedup();
        Ok(Self {
            total,
            roots,
            sizes,
        })
    }
}

/// Every split of `parts` together. The driver splits a split's outputs only through a context.
///
/// A refusal here only narrows the planner's choice, so it is not an error.
pub(super) fn resplit(driver: &dyn Driver, parts: &[SmResource], fine: bool) -> Vec<Arc<Split>> {
    let Ok(temporary) = driver.green_create(parts) else {
        return Vec::new();
    };
    let splits = driver
        .green_sms(temporary)
        .map(|merged| every_split(driver, &merged, fine));
    // SAFETY: it never had a stream, and is not used again.
    let _ = unsafe { driver.green_destroy(temporary) };
    splits.unwrap_or_default()
}

/// One split for each size of group that the driver will make.
fn every_split(driver: &dyn Driver, sms: &SmResource, fine: bool) -> Vec<Arc<Split>> {
    let mut splits = Vec::new();
    let mut group_sms = 1;
    while group_sms <= sms.sm_count() {
        let request = SplitRequest {
            group_sms,
            max_groups: u32::MAX,
            fine,
        };
        if let Some(split) = driver.split(sms, request).ok().and_then(Split::new) {
            group_sms = group_sms.max(split.group_sms);
            splits.push(Arc::new(split));
        }
        group_sms += 1;
    }
    splits
}
