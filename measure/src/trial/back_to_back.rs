//! Keeps a stream full of requests, and times them by the device's clock.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use olivine::{Buffer, Event, Stream};

use super::crew::Member;
use crate::{BoxError, Request};

/// Batches last about this long, so that events and the host's turn cost next to nothing.
const BATCH_SECONDS: f64 = 2e-3;
/// Beside a schedule they are longer, since each visit to the driver can hold up a timed request.
const QUIET_BATCH_SECONDS: f64 = 8e-3;
const LARGEST_BATCH: u64 = 128;
/// A sleep much shorter than this is not to be had.
const SHORTEST_NAP: Duration = Duration::from_micros(100);

#[derive(Clone, Copy, Debug)]
pub(crate) struct Pace {
    pub warm_up: Duration,
    /// Without one, the lane is the load beside a schedule: it runs for as long as that does, and
    /// keeps out of its way on the host.
    pub window: Option<Duration>,
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Timed {
    pub requests: u64,
    pub seconds: f64,
}

/// Evicts the L2 cache by overwriting a buffer of its size.
pub(crate) struct CacheFlush(Buffer<u8>);

impl CacheFlush {
    pub fn new(stream: &Stream) -> olivine::Result<Self> {
        Ok(Self(stream.alloc_zeros(super::l2_bytes(stream.device())?)?))
    }

    pub fn enqueue(&mut self, stream: &Stream) -> olivine::Result<()> {
        stream.memset_zeros(&mut self.0)
    }
}

struct Batch {
    /// Set after a flush. Otherwise a batch starts where the one before it ended.
    start: Option<Event>,
    end: Event,
    requests: u64,
}

/// One batch runs while the next is queued, so the device never waits for the host.
pub(super) fn run(
    request: &mut dyn Request,
    stream: &Stream,
    pace: Pace,
    mut flush: Option<&mut CacheFlush>,
    mut member: Member,
) -> Result<Timed, BoxError> {
    let began = Instant::now();
    let mut timed = Timed::default();
    let mut window_began: Option<Instant> = None;
    let mut queue = VecDeque::new();
    let mut requests = 1;
    let mut seconds_each = 0.0;
    let batch_seconds = if pace.window.is_some() {
        BATCH_SECONDS
    } else {
        QUIET_BATCH_SECONDS
    };
    let mut previous = stream.record()?;
    loop {
        while queue.len() < 2 {
            let mut start = None;
            if let Some(flush) = &mut flush {
                flush.enqueue(stream)?;
                start = Some(stream.record()?);
            }
            for _ in 0..requests {
                request.enqueue(stream)?;
            }
            queue.push_back(Batch {
                start,
                end: stream.record()?,
                requests,
            });
        }
        let batch = queue.pop_front().expect("the queue was just filled");
        // The driver's own wait spins, which slows its calls from other threads by microseconds.
        let nap = Duration::from_secs_f64(seconds_each * batch.requests as f64 / 4.0)
            .min(Duration::from_millis(2));
        while pace.window.is_none() && nap >= SHORTEST_NAP && !batch.end.is_complete()? {
            std::thread::sleep(nap);
        }
        batch.end.synchronize()?;
        if member.all_done() || member.called_off() {
            return Ok(timed);
        }
        let seconds = batch
            .end
            .elapsed_since(batch.start.as_ref().unwrap_or(&previous))?
            .as_secs_f64();
        previous = batch.end;
        seconds_each = seconds / batch.requests as f64;
        if flush.is_none() {
            requests = ((batch_seconds / seconds_each).round() as u64).clamp(1, LARGEST_BATCH);
        }
        if let Some(window_began) = window_began {
            timed.requests += batch.requests;
            timed.seconds += seconds;
            if window_began.elapsed() >= pace.window.unwrap_or_default() {
                member.set_done();
            }
            if member.all_done() {
                return Ok(timed);
            }
        } else if began.elapsed() >= pace.warm_up {
            member.set_warm();
            window_began = member.all_warm().then(Instant::now);
        }
    }
}
