//! What the builders of all models share.

use std::ops::RangeInclusive;

use crate::FitError;

/// The most components of any model.
pub const MAX_RANK: usize = 500;

pub(crate) fn check_rank(rank: usize) -> Result<(), FitError> {
    if (1..=MAX_RANK).contains(&rank) { Ok(()) } else { Err(FitError::InvalidRank(rank)) }
}

/// Checks that an array has a number of modes that `model` takes.
pub(crate) fn check_modes(
    model: &'static str,
    found: usize,
    allowed: RangeInclusive<usize>,
) -> Result<(), FitError> {
    let (fewest, exactly) = (*allowed.start(), allowed.start() == allowed.end());
    if allowed.contains(&found) {
        Ok(())
    } else {
        Err(FitError::ModeCount { model, fewest, exactly, found })
    }
}

/// Gives a builder with the fields `constraints` and `search`, and a method `fit_with`, its public face.
macro_rules! builder_methods {
    ($model:ty) => {
        /// Adds a constraint on one mode.
        #[must_use]
        pub fn constrain(
            mut self,
            mode: polyad_array::Mode,
            constraint: $crate::Constraint,
        ) -> Self {
            self.constraints.push((mode, constraint));
            self
        }

        /// Fits the model to the observed cells of `array`.
        ///
        /// # Errors
        ///
        /// If the array has an infinite cell or nothing but zeros, or if its modes, the rank, a constraint
        /// or the search do not suit the model.
        pub fn fit(
            &self,
            array: &polyad_array::ArrayView<'_>,
        ) -> Result<$crate::Fit<$model>, $crate::FitError> {
            self.fit_weighted(array, None)
        }

        /// Minimises `Σ w (x - x̂)²`. A weight of 2 counts a cell twice, and a weight of 0 masks it, whatever
        /// it holds.
        ///
        /// # Errors
        ///
        /// As for [`fit`](Self::fit), and if `weights` has another shape or a negative or non-finite cell.
        pub fn fit_weighted<'w>(
            &self,
            array: &polyad_array::ArrayView<'_>,
            weights: impl Into<Option<&'w polyad_array::ArrayView<'w>>>,
        ) -> Result<$crate::Fit<$model>, $crate::FitError> {
            let weights = weights.into();
            self.search.check()?;
            // Entering the pool once spares every later parallel step the wake-up of a thread.
            rayon::scope(|_| self.fit_with(array, weights))
        }

        /// Sets the number of starts. By default there are more while rival optima keep turning up.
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

        /// Sets the share of the loss that an iteration must gain to go on.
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

pub(crate) use builder_methods;
