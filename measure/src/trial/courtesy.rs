//! Keeps a hog's host thread out of the driver while a timed request is in flight.
//!
//! Calls from a second thread slow the driver for the first, and that delay would be charged to the
//! GPU. The hog's load on the device is unchanged: it waits only while a batch is still queued there.

use std::time::{Duration, Instant};

use olivine::Event;

use super::crew::Member;

/// Enough for a request's calls from a thread that has just woken.
const LULL: Duration = Duration::from_micros(60);
/// A sleep much shorter than this is not to be had.
const SHORTEST_NAP: Duration = Duration::from_micros(100);
const LONGEST_NAP: Duration = Duration::from_millis(16);

/// Until it is told how long a batch lasts, it waits for nobody.
#[derive(Default)]
pub(super) struct Courtesy {
    /// The most to spend on each of: a nap, the lull for a poll, and the lulls for a refill.
    allowance: Duration,
    /// When the refill in progress began, and how long it has waited for lulls.
    refill: Option<(Instant, Duration)>,
    /// How long the last refill kept the host busy.
    issuing: Duration,
}

impl Courtesy {
    /// Takes the time that a batch lasted on the device, just before the next is issued. A hog that
    /// the host can barely keep fed has none to spare.
    pub fn note_batch(&mut self, lasted: Duration) {
        self.allowance = (lasted.saturating_sub(self.issuing) / 4).min(LONGEST_NAP);
        self.refill = Some((Instant::now(), Duration::ZERO));
    }

    /// Call before each step of a refill.
    pub fn await_lull(&mut self, member: &Member) {
        if let Some((_, waited)) = &mut self.refill {
            *waited += spin_until_lull(member, self.allowance.saturating_sub(*waited));
        }
    }

    /// Ends a refill, and waits for `end`.
    pub fn wait_for(&mut self, end: &Event, member: &Member) -> olivine::Result<()> {
        if let Some((began, waited)) = self.refill.take() {
            self.issuing = began.elapsed().saturating_sub(waited);
        }
        // The driver's own wait spins, which slows its calls from other threads by microseconds.
        if self.allowance < SHORTEST_NAP {
            return end.synchronize();
        }
        loop {
            spin_until_lull(member, self.allowance);
            if end.is_complete()? {
                spin_until_lull(member, self.allowance / 2);
                return end.synchronize();
            }
            std::thread::sleep(self.allowance);
        }
    }
}

/// Returns how long it waited.
fn spin_until_lull(member: &Member, patience: Duration) -> Duration {
    let began = Instant::now();
    while !member.in_lull(LULL) && began.elapsed() < patience {
        std::hint::spin_loop();
    }
    began.elapsed()
}

#[cfg(test)]
mod tests {
    use super::super::crew::Crew;
    use super::*;

    const HOUR: Duration = Duration::from_secs(3600);

    #[test]
    fn a_lull_lasts_until_the_next_request_is_due() {
        let stop = false.into();
        let crew = Crew::new(2, &stop);
        let (mut probe, hog) = (crew.member(0), crew.member(1));
        assert!(hog.in_lull(HOUR));
        probe.set_due(Instant::now() + HOUR);
        assert!(hog.in_lull(LULL) && !hog.in_lull(HOUR));
        probe.set_due(Instant::now());
        assert!(!hog.in_lull(Duration::ZERO));
        probe.set_done();
        assert!(hog.in_lull(HOUR));
    }

    #[test]
    fn a_refill_waits_for_its_allowance_and_no_more() {
        let stop = false.into();
        let crew = Crew::new(2, &stop);
        let (probe, hog) = (crew.member(0), crew.member(1));
        probe.set_due(Instant::now());
        let mut courtesy = Courtesy::default();
        courtesy.note_batch(Duration::from_millis(4));
        courtesy.await_lull(&hog);
        let (_, waited) = courtesy.refill.unwrap();
        assert!(waited >= Duration::from_millis(1));
        assert_eq!(courtesy.allowance.saturating_sub(waited), Duration::ZERO);
    }

    #[test]
    fn a_hog_that_the_host_holds_back_never_waits() {
        let mut courtesy = Courtesy {
            issuing: Duration::from_millis(5),
            ..Courtesy::default()
        };
        courtesy.note_batch(Duration::from_millis(5));
        assert_eq!(courtesy.allowance, Duration::ZERO);
    }
}
