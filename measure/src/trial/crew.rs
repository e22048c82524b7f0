//! Keeps the threads of a trial in step.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};

/// No lane measures until all are warm, and none lets up until all have measured enough. So
/// every figure is taken under the full load of the others.
pub(crate) struct Crew<'a> {
    cold: AtomicUsize,
    measuring: AtomicUsize,
    failed: AtomicBool,
    stop: &'a AtomicBool,
}

impl<'a> Crew<'a> {
    pub fn new(lanes: usize, stop: &'a AtomicBool) -> Self {
        Self {
            cold: lanes.into(),
            measuring: lanes.into(),
            failed: false.into(),
            stop,
        }
    }

    pub fn member(&self) -> Member<'_> {
        Member {
            crew: self,
            warm: false,
            done: false,
        }
    }
}

/// One lane's place in the crew. A lane that drops it early, by an error or a panic, ends them all.
pub(crate) struct Member<'a> {
    crew: &'a Crew<'a>,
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
        if !std::mem::replace(&mut self.done, true) {
            self.crew.measuring.fetch_sub(1, SeqCst);
        }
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
