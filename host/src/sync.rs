//! Locking and waiting.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

/// Locks, poisoned or not. No caller's code runs under our locks, so their data stays whole.
#[inline]
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Pauses between polls: briefly at first, for latency, then for up to half a millisecond.
#[derive(Default)]
pub(crate) struct Backoff {
    polls: u64,
}

impl Backoff {
    pub(crate) fn pause(&mut self) {
        const EAGER_POLLS: u64 = 200;
        self.polls += 1;
        match self.polls.checked_sub(EAGER_POLLS) {
            None => std::thread::yield_now(),
            Some(late) => std::thread::sleep(Duration::from_micros((late * 10).min(500))),
        }
    }
}
