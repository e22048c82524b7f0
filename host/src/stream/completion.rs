//! Callbacks and futures.
//!
//! The driver's own callbacks may make no CUDA call, and never run after a fault. Ours run on a
//! thread that waits for an event, so they can do both.

use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::Pin;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Waker};

use super::{Event, Stream};
use crate::driver::EventFlags;
use crate::ordering::{Listener, Point, Reports};
use crate::sync::lock;
use crate::{Error, ErrorKind, Result};

type Job = (Event, Listener, Box<dyn FnOnce(Outcome) + Send>);

/// How the work before a point ended. A panic in it counts as reported only once this is taken.
struct Outcome {
    result: Result<()>,
    point: Point,
    reports: Arc<Reports>,
}

impl Outcome {
    fn take(&self) -> Result<()> {
        if let Err(error) = &self.result {
            // A stream that was dropped meanwhile has left its report to the device.
            self.reports.dismiss(error);
            let _ = self.point.queue.report(self.point.seq);
        }
        self.result.clone()
    }
}

/// A stream's waiting thread. It starts at the first callback, and ends after the stream's last.
#[derive(Default)]
pub(super) struct Notifier(Mutex<Option<Sender<Job>>>);

impl Notifier {
    fn send(&self, job: Job) -> Result<()> {
        let mut started = lock(&self.0);
        let sender = match &*started {
            Some(sender) => sender,
            None => {
                let (sender, jobs) = channel();
                let thread = std::thread::Builder::new().name("olivine-callbacks".to_owned());
                thread.spawn(move || serve(jobs)).map_err(|error| {
                    let message = format!("cannot start a thread for callbacks: {error}");
                    Error::new(ErrorKind::Io, message).with_detail(error)
                })?;
                started.insert(sender)
            }
        };
        let ended = |_| Error::new(ErrorKind::Io, "the thread for callbacks has ended");
        sender.send(job).map_err(ended)
    }
}

fn serve(jobs: Receiver<Job>) {
    for (Event { raw, point }, listener, callback) in jobs {
        let result = raw.synchronize().and_then(|()| {
            point.queue.confirm(point.seq);
            listener.get().cloned().map_or(Ok(()), Err)
        });
        let outcome = Outcome {
            result,
            point,
            reports: raw.context().reports().clone(),
        };
        drop(raw);
        // The panic hook has printed it, and the callbacks behind this one must still run.
        let _ = catch_unwind(AssertUnwindSafe(|| callback(outcome)));
    }
}

impl Stream {
    /// Calls `callback` once the work queued so far is over, with what [`Stream::synchronize`]
    /// would return if called now.
    ///
    /// A stream's callbacks run in order, on a thread of ours. They may use the device, and later
    /// work does not wait for them.
    pub fn on_complete(&self, callback: impl FnOnce(Result<()>) + Send + 'static) -> Result<()> {
        self.notify(move |outcome| callback(outcome.take()))
    }

    fn notify(&self, callback: impl FnOnce(Outcome) + Send + 'static) -> Result<()> {
        let event = self.record_with(EventFlags {
            timing: false,
            blocking: true,
        })?;
        let listener = event.point.queue.listen(event.point.seq);
        self.core
            .notifier
            .send((event, listener, Box::new(callback)))
    }

    /// A future, for any executor, of what [`Stream::synchronize`] would return now.
    pub fn completion(&self) -> Completion {
        let state = Arc::new(Mutex::new(State::default()));
        let shared = state.clone();
        let queued = self.notify(move |outcome| {
            let mut state = lock(&shared);
            state.outcome = Some(Ok(outcome));
            let waker = state.waker.take();
            drop(state);
            waker.into_iter().for_each(Waker::wake);
        });
        if let Err(error) = queued {
            lock(&state).outcome = Some(Err(error));
        }
        Completion(state)
    }
}

#[derive(Default)]
struct State {
    /// An error if the wait could not even be queued.
    outcome: Option<Result<Outcome>>,
    waker: Option<Waker>,
}

/// The future of [`Stream::completion`]. Dropping it does not stop the work, and leaves a panic
/// to the next synchronisation.
#[must_use = "it holds the work's error, if there is one"]
pub struct Completion(Arc<Mutex<State>>);

impl Future for Completion {
    type Output = Result<()>;

    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Result<()>> {
        let waker = context.waker().clone();
        let mut state = lock(&self.0);
        state.waker = Some(waker);
        match &state.outcome {
            None => Poll::Pending,
            Some(Ok(outcome)) => Poll::Ready(outcome.take()),
            Some(Err(error)) => Poll::Ready(Err(error.clone())),
        }
    }
}

impl fmt::Debug for Completion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Completion").finish_non_exhaustive()
    }
}
