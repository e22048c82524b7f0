//! One stream's numbered operations: submitting them, and learning that they are over.

use std::borrow::Borrow;
use std::collections::VecDeque;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

use super::marks::Marks;
use super::tracker::tracker;
use super::{Frontier, Listener, Mark, Point, QueueId, Reports, Touch};
use crate::device::Context;
use crate::driver::{DriverResult, StreamHandle};
use crate::panics::Watch;
use crate::sync::{Backoff, lock};
use crate::{Error, ErrorKind, Result};

/// A stream that is never synchronised looks at its progress after this many pending entries, so
/// that they stay bounded.
const POLL_EVERY: u32 = 512;

/// How many other queues a queue remembers having waited for. Forgetting one costs a second wait.
const MOST_REMEMBERED: usize = 64;

/// A launch that can panic, and where it would say so.
pub(crate) struct WatchedKernel {
    pub watch: Watch,
    pub name: Arc<str>,
}

pub(crate) enum Watching {
    Launch(WatchedKernel),
    /// All replays of a graph share its watches.
    Graph(Arc<[WatchedKernel]>),
}

impl Watching {
    /// Reads each watch, and returns the first panic.
    fn outcome(&self) -> Option<Error> {
        let kernels = match self {
            Self::Launch(kernel) => std::slice::from_ref(kernel),
            Self::Graph(kernels) => kernels,
        };
        let failures = kernels.iter().map(|kernel| {
            let panic = kernel.watch.finish(&kernel.name)?;
            Some(Error::new(ErrorKind::Panic, panic.to_string()).with_detail(panic))
        });
        failures.fold(None, Option::or)
    }

    fn shares_watches_with(&self, other: &Self) -> bool {
        matches!((self, other), (Self::Graph(a), Self::Graph(b)) if Arc::ptr_eq(a, b))
    }
}

/// What a queue must know of an operation.
pub(crate) struct Operation<'a, T> {
    pub touches: &'a [T],
    pub watching: Option<Watching>,
    /// What it prepares, as a copy does. If this stream then turns to something else, that was
    /// likely for another stream, so an event is recorded in between.
    pub prepares: Option<Touch>,
    /// A point that the operation itself waits for.
    pub after: Option<Point>,
}

impl<'a, T> Operation<'a, T> {
    #[inline]
    pub(crate) fn on(touches: &'a [T]) -> Self {
        Self {
            touches,
            watching: None,
            prepares: None,
            after: None,
        }
    }
}

#[derive(Default)]
struct Submitter {
    /// The latest point of each other queue that this one already follows.
    follows: Vec<(QueueId, u64)>,
    prepared: Option<Touch>,
    unpolled: u32,
}

/// What remains to be done once operations are over, by their numbers.
#[derive(Default)]
struct Pending {
    watched: VecDeque<(u64, Watching)>,
    /// The points that they waited for, which are then over too.
    upstream: VecDeque<(u64, Point)>,
}

/// It outlives its stream in histories and events, and then holds nothing of the driver's.
pub(crate) struct Queue {
    id: QueueId,
    reports: Arc<Reports>,
    submitter: Mutex<Submitter>,
    /// The last operation handed to the driver.
    submitted: AtomicU64,
    /// The last operation known to be over. Every panic that it could depend on has been seen.
    completed: AtomicU64,
    /// `None` once closed.
    marks: Mutex<Option<Marks>>,
    pending: Mutex<Pending>,
    /// Why the queue was closed with work unfinished.
    fault: OnceLock<Error>,
}

impl Queue {
    pub(crate) fn new(context: &Arc<Context>, stream: StreamHandle) -> Arc<Self> {
        let marks = Marks::new(context.clone(), stream);
        Self::with(context.reports().clone(), Some(marks))
    }

    #[cfg(test)]
    pub(super) fn detached() -> Arc<Self> {
        Self::with(Arc::default(), None)
    }

    fn with(reports: Arc<Reports>, marks: Option<Marks>) -> Arc<Self> {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        Arc::new(Self {
            id: NEXT_ID.fetch_add(1, Ordering::Relaxed),
            reports,
            submitter: Mutex::default(),
            submitted: AtomicU64::new(0),
            completed: AtomicU64::new(0),
            marks: Mutex::new(marks),
            pending: Mutex::default(),
            fault: OnceLock::new(),
        })
    }

    pub(super) fn id(&self) -> QueueId {
        self.id
    }

    pub(crate) fn submitted(&self) -> u64 {
        self.submitted.load(Ordering::Acquire)
    }

    pub(super) fn has_finished(&self, seq: u64) -> bool {
        self.completed.load(Ordering::Acquire) >= seq
    }

    /// Makes `stream`, which is this queue's, wait for what conflicts with the operation, then
    /// calls `enqueue`.
    #[inline]
    pub(crate) fn submit<T>(
        self: &Arc<Self>,
        (context, stream): (&Context, StreamHandle),
        operation: Operation<'_, impl Borrow<Touch>>,
        enqueue: impl FnOnce() -> DriverResult<T>,
    ) -> Result<T> {
        /// Others may wait for an entered operation, so it counts as submitted whatever happens.
        struct Publish<'a>(&'a AtomicU64, u64);
        impl Drop for Publish<'_> {
            fn drop(&mut self) {
                self.0.store(self.1, Ordering::Release);
            }
        }

        let mut submitter = lock(&self.submitter);
        let seq = self.submitted.load(Ordering::Relaxed) + 1;
        if let Some(prepared) = submitter.prepared.take()
            && !operation
                .touches
                .iter()
                .any(|touch| touch.borrow().overlaps(prepared))
        {
            let _ = self.mark(seq - 1);
        }
        let mut waits = Frontier::default();
        let follows = &submitter.follows;
        let handed_over = tracker().enter(
            (self, seq),
            operation.touches,
            operation.watching.is_some(),
            |other, at| follows.iter().any(|&(id, seq)| id == other.id && seq >= at),
            &mut waits,
        )?;
        let publish = Publish(&self.submitted, seq);

        if let Some(watching) = operation.watching {
            lock(&self.pending).watched.push_back((seq, watching));
            submitter.unpolled += 1;
        }
        if !waits.points().is_empty() {
            self.follow_all(&mut submitter, seq, &waits, (context, stream))?;
        }
        let value = enqueue()?;
        if let Some(point) = operation.after.filter(|point| point.queue.id != self.id) {
            self.follow(&mut submitter, seq, &point.queue, point.seq);
        }
        drop(publish);
        submitter.prepared = operation.prepares;

        let poll = submitter.unpolled >= POLL_EVERY;
        if poll {
            submitter.unpolled = 0;
        }
        drop(submitter);
        // The operation is queued, so it must not seem to have failed. A fault that these meet
        // comes back from the next synchronisation.
        if poll || handed_over {
            let _ = self.mark(seq);
        }
        if poll {
            let _ = self.poll();
        }
        Ok(value)
    }

    /// The histories already say that operation `seq` follows `waits`, so each must be made true,
    /// even after another has failed.
    #[inline(never)]
    fn follow_all(
        &self,
        submitter: &mut Submitter,
        seq: u64,
        waits: &Frontier,
        (context, stream): (&Context, StreamHandle),
    ) -> Result<()> {
        let outcomes = waits.points().iter().map(|Point { queue, seq: at }| {
            let queued = queue.mark(*at).and_then(|mark| {
                if let Some(mark) = mark {
                    context.driver().stream_wait(stream, mark.event.handle())?;
                    self.follow(submitter, seq, queue, mark.seq);
                }
                Ok(())
            });
            queued.or_else(|_| queue.wait_without_event())
        });
        outcomes.fold(Ok(()), Result::and)
    }

    fn follow(&self, submitter: &mut Submitter, seq: u64, other: &Arc<Self>, at: u64) {
        let follows = &mut submitter.follows;
        match follows.iter().position(|&(id, _)| id == other.id) {
            Some(index) => follows[index].1 = follows[index].1.max(at),
            None => follows.push((other.id, at)),
        }
        if follows.len() > MOST_REMEMBERED {
            follows.remove(0);
        }
        let point = Point {
            queue: other.clone(),
            seq: at,
        };
        lock(&self.pending).upstream.push_back((seq, point));
        submitter.unpolled += 1;
    }

    /// An event for operation `seq`, unless that is known to be over.
    pub(crate) fn mark(&self, seq: u64) -> Result<Option<Mark>> {
        // Another thread has entered the operation, and is about to hand it to the driver.
        let mut backoff = Backoff::default();
        while self.submitted() < seq {
            backoff.pause();
        }
        match &mut *lock(&self.marks) {
            _ if self.has_finished(seq) => Ok(None),
            None => self.fault.get().cloned().map_or(Ok(None), Err),
            Some(marks) => match marks.covering(seq) {
                Some(mark) => Ok(Some(mark.clone())),
                None => self.record(marks).map(Some),
            },
        }
    }

    fn record(&self, marks: &mut Marks) -> Result<Mark> {
        marks.record(self.submitted(), self.completed.load(Ordering::Acquire))
    }

    /// Blocks until operation `seq` is over.
    pub(crate) fn wait_for(self: &Arc<Self>, seq: u64) -> Result<()> {
        match self.mark(seq) {
            Ok(mark) => mark.map_or(Ok(()), |mark| self.wait_at(&mark)),
            Err(_) => self.wait_without_event(),
        }
    }

    /// For when the driver gives no event. This fails only after a fault, which stops all work.
    #[cold]
    fn wait_without_event(self: &Arc<Self>) -> Result<()> {
        let seq = self.submitted();
        match &*lock(&self.marks) {
            Some(marks) => marks.context.driver().stream_synchronize(marks.stream)?,
            None => return self.fault.get().cloned().map_or(Ok(()), Err),
        }
        self.confirm(seq);
        Ok(())
    }

    /// An event for all that the stream holds, frees and foreign work too, unless it is closed.
    pub(crate) fn mark_end(&self) -> Result<Option<Mark>> {
        let mut marks = lock(&self.marks);
        marks.as_mut().map(|marks| self.record(marks)).transpose()
    }

    pub(crate) fn wait_at(self: &Arc<Self>, mark: &Mark) -> Result<()> {
        mark.event.synchronize()?;
        self.confirm(mark.seq);
        Ok(())
    }

    #[cold]
    fn poll(self: &Arc<Self>) -> Result<()> {
        let completed = self.completed.load(Ordering::Acquire);
        let reached = lock(&self.marks).as_ref().map(|m| m.reached(completed));
        self.confirm(reached.transpose()?.unwrap_or(completed));
        Ok(())
    }

    /// Calls `work` with the queue's stream, if that is still open and belongs to `context`.
    pub(crate) fn with_stream<T>(
        &self,
        context: &Arc<Context>,
        work: impl FnOnce(StreamHandle) -> T,
    ) -> Option<T> {
        let marks = lock(&self.marks);
        let marks = marks.as_ref()?;
        Arc::ptr_eq(&marks.context, context).then(|| work(marks.stream))
    }

    /// Notes that the driver has said that operation `seq` is over.
    pub(crate) fn confirm(self: &Arc<Self>, seq: u64) {
        if self.has_finished(seq) {
            return;
        }
        let mut over = Frontier::default();
        over.include(self, seq);
        let mut grew = true;
        while std::mem::take(&mut grew) {
            for index in 0..over.0.len() {
                let Point { queue, seq } = over.0[index].clone();
                let pending = lock(&queue.pending);
                for (_, point) in pending.upstream.iter().take_while(|(at, _)| *at <= seq) {
                    grew |= over.include(&point.queue, point.seq);
                }
            }
        }
        // Only when every watch has been read may another thread take any of this as finished.
        for point in over.points() {
            point.queue.read_watches(point.seq);
        }
        for Point { queue, seq } in over.points() {
            let upstream = &mut lock(&queue.pending).upstream;
            while upstream.pop_front_if(|(at, _)| *at <= *seq).is_some() {}
            queue.completed.fetch_max(*seq, Ordering::AcqRel);
        }
    }

    fn read_watches(&self, through: u64) {
        let watched = &mut lock(&self.pending).watched;
        let mut last = None;
        while let Some((seq, watching)) = watched.pop_front_if(|(seq, _)| *seq <= through) {
            last = Some(seq);
            let Some(error) = watching.outcome() else {
                continue;
            };
            // A graph's record does not say which of its replays in flight wrote it.
            let suspects = watched
                .iter()
                .filter(|w| w.1.shares_watches_with(&watching));
            let lineage = &mut tracker().lineage;
            for failed in suspects.map(|(seq, _)| *seq).chain([seq]) {
                lineage.fail(self.id, failed, &error);
            }
            self.reports.add(Some((self.id, seq)), error);
        }
        if let Some(seq) = last {
            tracker().lineage.settle(self.id, seq);
        }
    }

    /// Returns, once, the first panic among the operations up to `seq`, which are confirmed.
    pub(crate) fn report(&self, seq: u64) -> Result<()> {
        self.reports.take_through(self.id, seq).map_or(Ok(()), Err)
    }

    /// Catches the first panic up to `seq` that no call has returned by now.
    pub(crate) fn listen(&self, seq: u64) -> Listener {
        self.reports.listen(self.id, seq)
    }

    /// Lets go of the stream, to which nothing more is submitted. `drained` says how it ended.
    pub(crate) fn close(self: &Arc<Self>, drained: Result<()>) {
        match drained {
            Ok(()) => self.confirm(self.submitted()),
            Err(error) => self.reports.defer(self.fault.get_or_init(|| error).clone()),
        }
        if let Err(panic) = self.report(u64::MAX) {
            self.reports.defer(panic);
        }
        let marks = lock(&self.marks).take();
        let pending = std::mem::take(&mut *lock(&self.pending));
        tracker().lineage.close(self.id);
        drop((marks, pending));
    }
}
