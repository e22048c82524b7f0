//! Issues requests on a fixed schedule, and times each until the host sees it complete.
//!
//! The clock starts when a request is due, not when it is sent. A stall therefore counts against
//! every request that it holds up, and not only against the one that was running.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use olivine::{Event, Stream};

use super::crew::Member;
use crate::{BoxError, Error, Request, Workload};

/// Further arrivals wait on the host, so that the driver's own queue never blocks a launch.
const MOST_IN_FLIGHT: usize = 8;
/// More than a sleep overshoots by, or a request would be late through the bench's own fault.
const WAKE_EARLY: Duration = Duration::from_millis(20);
/// Short enough that a stop request is soon seen.
const LONGEST_SLEEP: Duration = Duration::from_millis(50);
/// Arrivals come this much faster than their period. A round period would keep step with the
/// host's timer interrupt, which would then delay every fifth or twentieth request of one run and
/// none of the next. With the drift, each run meets it equally often.
const DRIFT: f64 = 0.00618;
const LONGEST_SCHEDULE: Duration = Duration::from_secs(3600);

#[derive(Clone, Debug)]
pub(crate) struct Schedule {
    pub period: Duration,
    pub samples: usize,
    /// The run ends once more than this many requests have taken this long.
    pub give_up: Vec<(usize, Duration)>,
}

impl Schedule {
    /// When a request is due, from the start of the run.
    pub(super) fn arrival(&self, index: usize) -> Duration {
        self.period.mul_f64(index as f64 * (1.0 - DRIFT))
    }

    pub fn check_length(
        workload: &Workload,
        period: Duration,
        samples: usize,
    ) -> Result<(), Error> {
        if period.saturating_mul(samples as u32) <= LONGEST_SCHEDULE {
            return Ok(());
        }
        Err(Error::Input(format!(
            "{samples} requests of `{}`, one every {period:?}, would take over an hour for each case; \
             lower the samples or the period",
            workload.name()
        )))
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Waits {
    pub micros: Vec<f64>,
    /// Whether some of them were still waiting, and are lower bounds.
    pub overloaded: bool,
}

pub(super) fn run(
    request: &mut dyn Request,
    stream: &Stream,
    schedule: &Schedule,
    warm_up: Duration,
    mut member: Member,
) -> Result<Waits, BoxError> {
    let emulated = stream.device().is_emulated();
    let began = Instant::now();
    while began.elapsed() < warm_up && !member.called_off() {
        request.enqueue(stream)?;
        stream.synchronize()?;
    }
    member.set_warm();
    while !member.all_warm() && !member.called_off() {
        std::thread::yield_now();
    }

    let mut waits = Waits {
        micros: Vec::with_capacity(schedule.samples),
        overloaded: false,
    };
    let mut give_up = schedule.give_up.clone();
    // The end of each request in flight but the newest, which is over when the stream is idle. An
    // event adds a microsecond or two, so a request that is served in time gets none.
    let mut ends: VecDeque<Event> = VecDeque::with_capacity(MOST_IN_FLIGHT);
    let mut sent = 0;
    let start = Instant::now();
    let arrival = |index: usize| start + schedule.arrival(index);
    let micros = |wait: Duration| wait.as_secs_f64() * 1e6;
    let deadline =
        arrival(schedule.samples) + (schedule.period * 10).max(Duration::from_millis(50));
    member.set_due(start);
    'run: while waits.micros.len() < schedule.samples && !member.called_off() {
        let (done, now) = (waits.micros.len(), Instant::now());
        if now > deadline && !emulated {
            waits
                .micros
                .extend((done..schedule.samples).map(|index| micros(now - arrival(index))));
            waits.overloaded = true;
            break;
        }
        if sent < schedule.samples && sent - done < MOST_IN_FLIGHT && now >= arrival(sent) {
            if sent > done {
                ends.push_back(stream.record()?);
            }
            request.enqueue(stream)?;
            sent += 1;
        }
        while waits.micros.len() < sent {
            let over = match ends.front() {
                // Polling would only take the CPU from the emulator.
                _ if emulated => stream.synchronize().map(|()| true)?,
                Some(end) => end.is_complete()?,
                None => stream.is_idle()?,
            };
            if !over {
                break;
            }
            let wait = arrival(waits.micros.len()).elapsed();
            waits.micros.push(micros(wait));
            ends.pop_front();
            member.set_due(arrival(waits.micros.len()));
            for (allowed, _) in give_up.iter_mut().filter(|limit| wait >= limit.1) {
                let Some(fewer) = allowed.checked_sub(1) else {
                    break 'run;
                };
                *allowed = fewer;
            }
        }
        // Spinning is punctual, and is kept for the last stretch before an arrival.
        match arrival(sent).checked_duration_since(now + WAKE_EARLY) {
            Some(idle) if sent == waits.micros.len() && sent < schedule.samples => {
                std::thread::sleep(idle.min(LONGEST_SLEEP))
            }
            _ => std::hint::spin_loop(),
        }
    }
    member.set_done();
    Ok(waits)
}
