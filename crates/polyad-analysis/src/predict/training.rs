//! What a model remembers of how its own samples fitted.

use polyad_array::{ArrayError, ArrayView, Mode};
use polyad_fit::Summary;
use serde::{Deserialize, Serialize};

use crate::residuals::{difference, root_mean_squares};
use crate::statistics::upper_limit;
use crate::task::Task;
use crate::{AnalysisError, Parameters};

/// A median and a spread need no more samples than this, or than fill so many cells.
const SAMPLES: usize = 16;
const CELLS: usize = 1 << 15;

/// A residual below this share of its sample is rounding error.
const ROUNDING: f64 = 1e-6;

/// How the samples of a fit were weighted, and how well they fitted.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Training {
    /// Whether the cells had weights.
    pub weighted: bool,
    /// The weighted sum of squares of the prepared data, by which they are recognised, if a double holds it.
    pub sum_of_squares: Option<f64>,
    /// The root mean square residual above which a sample is out of line with these.
    pub residual_limit: f64,
    /// The same for the residual over the sample's own root mean square.
    pub relative_limit: f64,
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

    pub(crate) fn relative(&self) -> Vec<f64> {
        self.residuals
            .iter()
            .zip(&self.sizes)
            .map(|(residual, size)| residual / size.max(f64::MIN_POSITIVE))
            .collect()
    }

    /// Returns the limits of the residual and of the relative residual. A model follows the noise of few samples more
    /// closely than it does that of new ones.
    pub(crate) fn limits(&self) -> [f64; 2] {
        let factor = 1.5 + 2.0 / self.sizes.len() as f64;
        [
            upper_limit(&self.residuals, factor).max(0.0),
            upper_limit(&self.relative(), factor).max(ROUNDING),
        ]
    }

    /// Returns, per sample, whether it passes both limits. A sample that is only stronger than the others passes one.
    pub(crate) fn beyond(&self, [absolute, relative]: [f64; 2]) -> Vec<bool> {
        self.residuals
            .iter()
            .zip(self.relative())
            .map(|(&own, share)| own > absolute && share > relative)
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
        let [residual_limit, relative_limit] =
            SampleFits::new(&model.of_samples(task.samples, &levels)?, task.samples, data)?
                .limits();
        let sum_of_squares = Some(fit.sum_of_squares).filter(|total| total.is_normal());
        Ok(Self {
            weighted: task.weights.is_some(),
            sum_of_squares,
            residual_limit,
            relative_limit,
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
