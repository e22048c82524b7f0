//! The process's table of allocations, and the handle by which each has its place there.

use std::borrow::Borrow;
use std::sync::{Arc, Mutex, MutexGuard};

use super::history::History;
use super::lineage::Lineage;
use super::{Extent, Frontier, Mode, Queue, Slot, Touch};
use crate::sync::lock;
use crate::{Error, Result};

/// After an allocation made one side wait for another, this many of its next uses record an event
/// at once. A later wait is then for that use alone, not for all that was queued behind it.
const MARKS_AFTER_HANDOFF: u8 = 8;

static TRACKER: Mutex<Tracker> = Mutex::new(Tracker {
    records: Vec::new(),
    vacant: Vec::new(),
    lineage: Lineage::new(),
});

#[inline]
pub(super) fn tracker() -> MutexGuard<'static, Tracker> {
    lock(&TRACKER)
}

#[derive(Default)]
struct Record {
    history: History,
    marks_due: u8,
    /// Live guards through which the host sees the memory.
    host_guards: usize,
    /// Whether the host may write through them.
    host_writes: bool,
}

pub(super) struct Tracker {
    records: Vec<Record>,
    vacant: Vec<Slot>,
    pub(super) lineage: Lineage,
}

impl Tracker {
    /// Enters an operation, and adds to `waits` what it must follow and `is_ordered` denies.
    /// Returns whether to record an event after it. On an error nothing is entered.
    #[inline]
    pub(super) fn enter(
        &mut self,
        (queue, seq): (&Arc<Queue>, u64),
        touches: &[impl Borrow<Touch>],
        watched: bool,
        is_ordered: impl Fn(&Queue, u64) -> bool,
        waits: &mut Frontier,
    ) -> Result<bool> {
        let touches = touches.iter().map(|touch| *touch.borrow());
        for touch in touches.clone() {
            let record = &self.records[touch.slot];
            if record.host_guards > 0 && (record.host_writes || touch.mode.writes()) {
                return Err(held_by_host());
            }
        }
        let mut mark = false;
        for touch in touches.clone().filter(|touch| !touch.extent.is_empty()) {
            let Record {
                history, marks_due, ..
            } = &mut self.records[touch.slot];
            if !history.repeat(queue, seq, touch.extent, touch.mode) {
                history.record(queue, seq, touch.extent, touch.mode, |other, at| {
                    if !is_ordered(other, at) {
                        waits.include(other, at);
                        *marks_due = MARKS_AFTER_HANDOFF;
                    }
                });
            }
            if *marks_due > 0 {
                *marks_due -= 1;
                mark = true;
            }
        }
        self.lineage
            .record(watched.then_some((queue.id(), seq)), touches);
        Ok(mark)
    }
}

#[cold]
fn held_by_host() -> Error {
    Error::invalid_input(
        "the host is using this buffer: drop the guard from its `read` or `write` first",
    )
}

/// An allocation's place in the tracker.
pub(crate) struct Resource(Slot);

impl Resource {
    pub(crate) fn new() -> Self {
        let mut tracker = tracker();
        Self(tracker.vacant.pop().unwrap_or_else(|| {
            tracker.records.push(Record::default());
            tracker.records.len() - 1
        }))
    }

    #[inline]
    pub(crate) fn touch(&self, extent: Extent, mode: Mode) -> Touch {
        Touch {
            slot: self.0,
            extent,
            mode,
        }
    }

    /// What must finish before such a use may start.
    pub(crate) fn conflicts(&self, extent: Extent, mode: Mode) -> Frontier {
        let mut frontier = Frontier::default();
        let history = &tracker().records[self.0].history;
        history.conflicts(extent, mode, &mut frontier);
        frontier
    }

    /// The panic that spoils these bytes. Their writers must have been waited for.
    pub(crate) fn spoiled_by(&self, extent: Extent) -> Option<Error> {
        tracker().lineage.verdict(&self.touch(extent, Mode::Read))
    }

    /// Declares the bytes good, whatever wrote them.
    pub(crate) fn heal(&self, extent: Extent) {
        let touch = self.touch(extent, Mode::Overwrite);
        tracker().lineage.record(None, [touch]);
    }

    /// Keeps conflicting operations away until [`Self::release_from_host`], and returns those
    /// that the host must wait for first.
    pub(crate) fn claim_for_host(&self, mode: Mode, only_borrow: bool) -> Frontier {
        let mut frontier = Frontier::default();
        let record = &mut tracker().records[self.0];
        // Any guard that is still counted beside the only borrow was forgotten.
        let others = if only_borrow { 0 } else { record.host_guards };
        record.host_guards = others.saturating_add(1);
        record.host_writes = mode.writes();
        record.history.conflicts(Extent::ALL, mode, &mut frontier);
        if !frontier.points().is_empty() {
            record.marks_due = MARKS_AFTER_HANDOFF;
        }
        frontier
    }

    pub(crate) fn release_from_host(&self) {
        let record = &mut tracker().records[self.0];
        record.host_guards -= 1;
    }
}

impl Drop for Resource {
    fn drop(&mut self) {
        let mut tracker = tracker();
        let record = std::mem::take(&mut tracker.records[self.0]);
        // The slot's next owner starts clean.
        let end = self.touch(Extent::ALL, Mode::Overwrite);
        tracker.lineage.record(None, [end]);
        tracker.vacant.push(self.0);
        drop((tracker, record));
    }
}
