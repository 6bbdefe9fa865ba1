//! Lets another thread watch long work, and stop it.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::{Error, Result};

/// A handle on the work done for one [`Trace`](crate::Trace). Clones share their state.
#[derive(Clone, Debug, Default)]
pub struct Monitor(Arc<State>);

#[derive(Debug, Default)]
struct State {
    cancelled: AtomicBool,
    progress: Mutex<Progress>,
}

/// How far the latest task has come.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Progress {
    /// What is being done, in a few words.
    pub task: String,
    /// Steps done.
    pub done: u64,
    /// Steps in all.
    pub total: u64,
}

impl Monitor {
    /// Makes all work end soon with [`Error::Cancelled`], until [`resume`](Self::resume).
    pub fn cancel(&self) {
        self.0.cancelled.store(true, Ordering::Relaxed);
    }

    /// Lets work run again.
    pub fn resume(&self) {
        self.0.cancelled.store(false, Ordering::Relaxed);
    }

    /// Fails if work has been cancelled. Long loops call this now and then.
    pub fn check(&self) -> Result<()> {
        if self.0.cancelled.load(Ordering::Relaxed) { Err(Error::Cancelled) } else { Ok(()) }
    }

    /// Announces a task of `total` steps.
    pub fn begin(&self, task: impl Into<String>, total: u64) {
        *self.lock() = Progress { task: task.into(), done: 0, total };
    }

    /// Counts steps of the latest task as done.
    pub fn advance(&self, steps: u64) {
        let mut progress = self.lock();
        progress.done = progress.total.min(progress.done.saturating_add(steps));
    }

    /// The state of the latest task.
    pub fn progress(&self) -> Progress {
        self.lock().clone()
    }

    pub(crate) fn lock(&self) -> MutexGuard<'_, Progress> {
        self.0.progress.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
