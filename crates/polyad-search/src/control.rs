//! Watching and stopping a search from outside.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

/// A flag that asks a search to stop. Clones share it, so another thread can raise it.
#[derive(Clone, Debug, Default)]
pub struct Cancel(Arc<AtomicBool>);

impl Cancel {
    /// Asks every run that watches this flag to stop after its current iteration.
    pub fn cancel(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    /// Returns whether the flag is raised.
    pub fn is_cancelled(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}

/// How far a search has come.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Progress {
    /// The starts are running. `planned` grows if the search decides that it needs more.
    Exploring {
        /// Starts that have ended.
        done: usize,
        /// Starts that will run, as far as is known.
        planned: usize,
    },
    /// Some run has taken an iteration. The runs of parallel starts report in any order.
    Iterated {
        /// The run's count of iterations, from 1.
        iteration: usize,
        /// Its loss, in units of the problem's own choosing.
        loss: f64,
    },
    /// The most promising optima are being brought to full precision.
    Refining,
    /// Whole jobs are being repeated, as on random arrays or on resampled data.
    Repeating {
        /// Jobs that have ended.
        done: usize,
        /// Jobs that will run.
        planned: usize,
    },
}

/// A caller's hold on a running search.
#[derive(Clone, Default)]
pub struct Control {
    /// The flag that the search polls once per iteration.
    pub cancel: Cancel,
    observer: Option<Arc<dyn Fn(Progress) + Send + Sync>>,
}

impl Control {
    /// Sets the function that hears of progress. It is called from the worker threads.
    pub fn observe(&mut self, observer: impl Fn(Progress) + Send + Sync + 'static) {
        self.observer = Some(Arc::new(observer));
    }

    /// Returns a control that is cancelled with this one, and tells nobody of its progress.
    #[must_use]
    pub fn quiet(&self) -> Self {
        Self { cancel: self.cancel.clone(), observer: None }
    }

    /// Returns a function to call as each of `planned` jobs ends, which reports the count.
    pub fn counter(&self, planned: usize) -> impl Fn() + Sync {
        let done = AtomicUsize::new(0);
        move || {
            self.report(Progress::Repeating {
                done: done.fetch_add(1, Ordering::Relaxed) + 1,
                planned,
            })
        }
    }

    pub(crate) fn report(&self, progress: Progress) {
        if let Some(observer) = &self.observer {
            observer(progress);
        }
    }
}

impl fmt::Debug for Control {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Control").field("cancel", &self.cancel).finish_non_exhaustive()
    }
}
