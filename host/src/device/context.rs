//! Ownership of one driver context, and the state that all its objects share.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, Weak};

use crate::Result;
use crate::driver::{ContextHandle, Driver, DriverResult};
use crate::ordering::{Queue, Reports};
use crate::sync::lock;

/// Where a context came from, which decides how it ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Origin {
    Primary,
    Created,
    Borrowed,
}

/// Everything that holds a handle of the context holds this, so it ends last.
pub(crate) struct Context {
    driver: Arc<dyn Driver>,
    handle: ContextHandle,
    origin: Origin,
    reports: Arc<Reports>,
    queues: Mutex<Vec<Weak<Queue>>>,
    queue_count: AtomicUsize,
}

impl Context {
    /// Takes over one retain of a primary context, or all of a created one.
    pub(super) fn adopt(
        driver: Arc<dyn Driver>,
        handle: ContextHandle,
        origin: Origin,
    ) -> Arc<Self> {
        Arc::new(Self {
            driver,
            handle,
            origin,
            reports: Arc::default(),
            queues: Mutex::default(),
            queue_count: AtomicUsize::new(0),
        })
    }

    #[inline]
    pub(crate) fn driver(&self) -> &dyn Driver {
        &*self.driver
    }

    pub(super) fn shared_driver(&self) -> Arc<dyn Driver> {
        self.driver.clone()
    }

    pub(crate) fn handle(&self) -> ContextHandle {
        self.handle
    }

    pub(super) fn origin(&self) -> Origin {
        self.origin
    }

    pub(crate) fn reports(&self) -> &Arc<Reports> {
        &self.reports
    }

    /// Keeps a failure of `Drop` for the next synchronisation.
    pub(crate) fn defer(&self, result: DriverResult<()>) {
        if let Err(error) = result {
            self.reports.defer(error.into());
        }
    }

    pub(crate) fn add_queue(&self, queue: &Arc<Queue>) {
        let mut queues = lock(&self.queues);
        queues.push(Arc::downgrade(queue));
        self.queue_count.store(queues.len(), Ordering::Relaxed);
    }

    pub(crate) fn remove_queue(&self, queue: &Arc<Queue>) {
        let mut queues = lock(&self.queues);
        queues.retain(|other| other.as_ptr() != Arc::as_ptr(queue));
        self.queue_count.store(queues.len(), Ordering::Relaxed);
    }

    /// How many streams there are, the default one included.
    pub(crate) fn queue_count(&self) -> usize {
        self.queue_count.load(Ordering::Relaxed)
    }

    /// Waits for all our streams. Unlike `cuCtxSynchronize`, this is fine during a capture.
    pub(crate) fn drain(&self) -> Result<()> {
        let queues: Vec<_> = lock(&self.queues)
            .iter()
            .filter_map(Weak::upgrade)
            .collect();
        let ends: Vec<_> = queues.iter().map(|queue| queue.mark_end()).collect();
        for (queue, end) in queues.iter().zip(ends) {
            if let Some(end) = end? {
                queue.wait_at(&end)?;
            }
        }
        Ok(())
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        // SAFETY: every handle of ours holds this value, so none is left. Nobody is left to hear
        // of a failure either.
        let _ = unsafe {
            match self.origin {
                Origin::Primary => self.driver.primary_release(),
                Origin::Created => self.driver.context_destroy(self.handle),
                Origin::Borrowed => Ok(()),
            }
        };
    }
}
