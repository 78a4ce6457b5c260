//! What the builders of all models share.

use crate::FitError;

/// The most components of any model.
pub const MAX_RANK: usize = 500;

pub(crate) fn check_rank(rank: usize) -> Result<(), FitError> {
    if (1..=MAX_RANK).contains(&rank) { Ok(()) } else { Err(FitError::InvalidRank(rank)) }
}

/// Gives a builder with a `search: Search` field its setters.
macro_rules! search_setters {
    () => {
        /// Sets the number of starts. By default there are 10, and up to 50 while rival optima keep
        /// turning up.
        #[must_use]
        pub fn starts(mut self, starts: usize) -> Self {
            self.search.starts = Some(starts);
            self
        }

        /// Sets the seed of the starts; 0 by default.
        #[must_use]
        pub fn seed(mut self, seed: u64) -> Self {
            self.search.seed = seed;
            self
        }

        /// Sets the share of the loss that an iteration must gain to go on; 1e-10 by default.
        #[must_use]
        pub fn tolerance(mut self, tolerance: f64) -> Self {
            self.search.stopping.relative = tolerance;
            self
        }

        /// Sets the most iterations of a start; 10,000 by default.
        #[must_use]
        pub fn max_iterations(mut self, max_iterations: usize) -> Self {
            self.search.stopping.max_iterations = max_iterations;
            self
        }

        /// Calls `observer` as the search advances, from the worker threads.
        #[must_use]
        pub fn on_progress(
            mut self,
            observer: impl Fn($crate::Progress) + Send + Sync + 'static,
        ) -> Self {
            self.search.control.observe(observer);
            self
        }

        /// Ends the fit with the best model so far once `cancel` is raised.
        #[must_use]
        pub fn cancel_with(mut self, cancel: $crate::Cancel) -> Self {
            self.search.control.cancel = cancel;
            self
        }

        /// Replaces all settings of the search at once.
        #[must_use]
        pub fn search(mut self, search: $crate::Search) -> Self {
            self.search = search;
            self
        }
    };
}

pub(crate) use search_setters;
