//! What a model remembers of how its own samples fitted.

use polyad_array::{ArrayError, ArrayView, Mode};
use polyad_fit::Summary;
use serde::{Deserialize, Serialize};

use crate::residuals::{difference, root_mean_squares};
use crate::statistics::{quantile, upper_limit};
use crate::task::Task;
use crate::{AnalysisError, Parameters, Preprocessing};

/// A median and a spread need no more samples than this, or than fill so many cells.
const SAMPLES: usize = 16;
const CELLS: usize = 1 << 15;

/// A residual below this share of its sample is rounding error.
const ROUNDING: f64 = 1e-6;

/// How the samples of a fit were weighted, and how well they fitted.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Training {
    /// Whether the cells had weights.
    pub weighted: bool,
    /// The percentage that the model explains, by which its data are recognised.
    pub explained_percent: Option<f64>,
    /// How badly a sample may fit before it is out of line with these, if they were seen.
    pub limit: Option<ResidualLimit>,
}

/// The root mean square residual that a sample may have. Noise often grows with the signal, so for a sample that is
/// stronger than usual the limit grows in proportion.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ResidualLimit {
    /// The limit for a sample of usual strength, or weaker.
    pub residual: f64,
    /// The median root mean square of the fitted samples.
    pub usual_signal: f64,
}

/// Per sample, the root mean squares of its residuals and of its cells.
pub(crate) struct SampleFits {
    pub(crate) residuals: Vec<f64>,
    pub(crate) sizes: Vec<f64>,
}

impl SampleFits {
    pub(crate) fn new(
        model: &Parameters,
        samples: Mode,
        (array, weights): (&ArrayView<'_>, Option<&ArrayView<'_>>),
    ) -> Result<Self, ArrayError> {
        let residuals = root_mean_squares(&difference(array, model.to_array()?), weights, samples)?;
        Ok(Self { residuals, sizes: root_mean_squares(array, weights, samples)? })
    }

    /// Undoes any normalising of these samples, which would make the noise of a weak one look like a misfit.
    pub(crate) fn unnormalized(
        mut self,
        preprocessing: &Preprocessing,
        levels: impl Iterator<Item = usize>,
    ) -> Self {
        if let Some(step) = preprocessing.sample_lengths() {
            for (i, length) in levels.map(|level| step.values.values()[level]).enumerate() {
                (self.residuals[i], self.sizes[i]) =
                    (self.residuals[i] * length, self.sizes[i] * length);
            }
        }
        self
    }

    pub(crate) fn relative(&self) -> Vec<f64> {
        self.residuals
            .iter()
            .zip(&self.sizes)
            .map(|(residual, size)| residual / size.max(f64::MIN_POSITIVE))
            .collect()
    }

    fn signals(&self) -> impl Iterator<Item = f64> {
        self.sizes
            .iter()
            .zip(self.relative())
            .map(|(size, share)| size * (1.0 - share * share).max(0.0).sqrt())
    }

    /// A model follows the noise of few samples more closely than it does that of new ones, so they set a wider limit.
    pub(crate) fn limit(&self) -> ResidualLimit {
        let (factor, usual_signal) =
            (1.5 + 2.0 / self.sizes.len() as f64, quantile(self.signals(), 0.5).max(0.0));
        ResidualLimit {
            residual: upper_limit(&self.residuals, factor).max(ROUNDING * usual_signal),
            usual_signal,
        }
    }

    pub(crate) fn beyond(&self, limit: ResidualLimit) -> Vec<bool> {
        let allowed = |signal: f64| {
            (limit.residual * (signal / limit.usual_signal))
                .max(limit.residual)
                .max(ROUNDING * signal)
        };
        self.residuals
            .iter()
            .zip(self.signals())
            .map(|(&own, signal)| own > allowed(signal))
            .collect()
    }
}

impl Training {
    pub(crate) fn new(
        task: &Task<'_>,
        model: &Parameters,
        fit: &Summary,
    ) -> Result<Self, AnalysisError> {
        let count = task.sample_count();
        let seen = (CELLS * count / task.array.values().len()).max(SAMPLES).min(count);
        let levels: Vec<_> = (0..seen).map(|at| at * count / seen).collect();
        let weights =
            task.weights.map(|weights| weights.select(task.samples, &levels)).transpose()?;
        let data = (&task.array.select(task.samples, &levels)?, weights.as_ref());
        let limit = SampleFits::new(&model.of_samples(task.samples, &levels)?, task.samples, data)?
            .unnormalized(task.preprocessing, levels.iter().copied())
            .limit();
        Ok(Self {
            weighted: task.weights.is_some(),
            explained_percent: Some(fit.explained_percent),
            limit: Some(limit),
        })
    }

    pub(crate) fn require_weights(&self, given: bool) -> Result<(), AnalysisError> {
        if self.weighted && !given {
            let message = "the model was fitted with weights, so these data need theirs too";
            return Err(AnalysisError::InvalidSetting(message.to_owned()));
        }
        Ok(())
    }
}
