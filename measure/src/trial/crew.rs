//! Keeps the threads of a trial in step.

use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::SeqCst};
use std::time::{Duration, Instant};

const NEVER: u64 = u64::MAX;

/// No lane measures until all are warm, and none lets up until all have measured enough. So
/// every figure is taken under the full load of the others.
pub(crate) struct Crew<'a> {
    cold: AtomicUsize,
    measuring: AtomicUsize,
    failed: AtomicBool,
    stop: &'a AtomicBool,
    epoch: Instant,
    /// When each lane's oldest unfinished request is or was due, in nanoseconds from `epoch`.
    due: Vec<AtomicU64>,
}

impl<'a> Crew<'a> {
    pub fn new(lanes: usize, stop: &'a AtomicBool) -> Self {
        Self {
            cold: lanes.into(),
            measuring: lanes.into(),
            failed: false.into(),
            stop,
            epoch: Instant::now(),
            due: (0..lanes).map(|_| NEVER.into()).collect(),
        }
    }

    pub fn member(&self, lane: usize) -> Member<'_> {
        Member {
            crew: self,
            lane,
            warm: false,
            done: false,
        }
    }
}

/// One lane's place in the crew. A lane that drops it early, by an error or a panic, ends them all.
pub(crate) struct Member<'a> {
    crew: &'a Crew<'a>,
    lane: usize,
    warm: bool,
    done: bool,
}

impl Member<'_> {
    pub fn set_warm(&mut self) {
        if !std::mem::replace(&mut self.warm, true) {
            self.crew.cold.fetch_sub(1, SeqCst);
        }
    }

    pub fn set_done(&mut self) {
        self.set_warm();
        self.crew.due[self.lane].store(NEVER, SeqCst);
        if !std::mem::replace(&mut self.done, true) {
            self.crew.measuring.fetch_sub(1, SeqCst);
        }
    }

    /// Says when this lane's oldest unfinished request is or was due.
    pub fn set_due(&self, due: Instant) {
        let nanos = (due - self.crew.epoch).as_nanos() as u64;
        self.crew.due[self.lane].store(nanos, SeqCst);
    }

    /// Whether no lane has a timed request in flight, or due within `length`.
    pub fn in_lull(&self, length: Duration) -> bool {
        let end = (self.crew.epoch.elapsed() + length).as_nanos() as u64;
        self.crew.due.iter().all(|due| due.load(SeqCst) > end)
    }

    pub fn all_warm(&self) -> bool {
        self.crew.cold.load(SeqCst) == 0
    }

    pub fn all_done(&self) -> bool {
        self.crew.measuring.load(SeqCst) == 0
    }

    pub fn called_off(&self) -> bool {
        self.crew.failed.load(SeqCst) || self.crew.stop.load(SeqCst)
    }
}

impl Drop for Member<'_> {
    fn drop(&mut self) {
        if !self.done {
            self.crew.failed.store(true, SeqCst);
        }
    }
}
