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
use crate::sync::lock;
use crate::{Error, ErrorKind, Result};

type Job = (Event, Box<dyn FnOnce(Result<()>) + Send>);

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
    for (event, callback) in jobs {
        let outcome = event.synchronize();
        drop(event);
        // The panic hook has printed it, and the callbacks behind this one must still run.
        let _ = catch_unwind(AssertUnwindSafe(|| callback(outcome)));
    }
}

impl Stream {
    /// Calls `callback` once the work queued so far is over, with what [`Stream::synchronize`]
    /// would have returned.
    ///
    /// A stream's callbacks run in order, on a thread of ours. They may use the device, and later
    /// work does not wait for them.
    pub fn on_complete(&self, callback: impl FnOnce(Result<()>) + Send + 'static) -> Result<()> {
        let event = self.record_with(EventFlags {
            timing: false,
            blocking: true,
        })?;
        self.core.notifier.send((event, Box::new(callback)))
    }

    /// A future, for any executor, of what [`Stream::synchronize`] would return now.
    pub fn completion(&self) -> Completion {
        let state = Arc::new(Mutex::new(State::default()));
        let shared = state.clone();
        let queued = self.on_complete(move |outcome| {
            let mut state = lock(&shared);
            state.outcome = Some(outcome);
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
    outcome: Option<Result<()>>,
    waker: Option<Waker>,
}

/// The future of [`Stream::completion`]. Dropping it does not stop the work.
#[must_use = "it holds the work's error, if there is one"]
pub struct Completion(Arc<Mutex<State>>);

impl Future for Completion {
    type Output = Result<()>;

    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Result<()>> {
        let waker = context.waker().clone();
        let mut state = lock(&self.0);
        state.waker = Some(waker);
        state.outcome.clone().map_or(Poll::Pending, Poll::Ready)
    }
}

impl fmt::Debug for Completion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Completion").finish_non_exhaustive()
    }
}
