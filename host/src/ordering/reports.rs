//! Errors that no call has returned yet: kernels' panics, and failures in `Drop`.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use super::QueueId;
use crate::Error;
use crate::sync::lock;

struct Report {
    /// The operation that failed. Without one, the report is for the default stream.
    origin: Option<(QueueId, u64)>,
    error: Error,
}

impl Report {
    fn queue(&self) -> Option<QueueId> {
        self.origin.map(|(queue, _)| queue)
    }
}

/// One context's errors in waiting: at most the first for each stream.
#[derive(Default)]
pub(crate) struct Reports {
    waiting: Mutex<Vec<Report>>,
    any: AtomicBool,
}

impl Reports {
    /// Keeps an error of `Drop` for the next synchronisation of the device.
    pub(crate) fn defer(&self, error: Error) {
        self.add(None, error);
    }

    pub(super) fn add(&self, origin: Option<(QueueId, u64)>, error: Error) {
        let report = Report { origin, error };
        let mut waiting = lock(&self.waiting);
        if waiting.iter().all(|other| other.queue() != report.queue()) {
            waiting.push(report);
            self.any.store(true, Ordering::Release);
        }
    }

    pub(crate) fn take_any(&self) -> Option<Error> {
        self.take(|_| true)
    }

    pub(crate) fn take_deferred(&self) -> Option<Error> {
        self.take(|report| report.origin.is_none())
    }

    pub(super) fn take_through(&self, queue: QueueId, seq: u64) -> Option<Error> {
        self.take(|report| report.origin.is_some_and(|(q, at)| q == queue && at <= seq))
    }

    /// Notes that the caller has learnt of `error` in another way.
    pub(crate) fn dismiss(&self, error: &Error) {
        self.take(|report| report.error.is_same(error));
    }

    fn take(&self, wanted: impl Fn(&Report) -> bool) -> Option<Error> {
        if !self.any.load(Ordering::Acquire) {
            return None;
        }
        let mut waiting = lock(&self.waiting);
        let index = waiting.iter().position(wanted)?;
        let report = waiting.remove(index);
        self.any.store(!waiting.is_empty(), Ordering::Release);
        Some(report.error)
    }
}
