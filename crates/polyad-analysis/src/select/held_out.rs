//! Cross-validation: predicting cells that a fit has not seen.

use polyad_array::random::uniform;
use polyad_array::{Array, Order};
use polyad_search::random_stream;

use crate::task::Task;
use crate::{AnalysisError, Parameters};

const SHARE: f64 = 0.1;

/// Fewer cells say nothing.
const FEWEST: usize = 20;

/// Apart from the streams of the starts.
const STREAM: u64 = 1 << 41;

/// The same cells serve every rank, so that errors can be compared cell by cell.
pub(super) struct HeldOut {
    rest: Array,
    /// The offset of each cell, and its weight.
    cells: Vec<(usize, f64)>,
}

impl HeldOut {
    pub(super) fn draw(task: &Task<'_>) -> Result<Self, AnalysisError> {
        let (random, order) = (&mut random_stream(task.spec.seed, STREAM), task.array.order());
        let draws = task.draw_cells(|cells| cells.fill_with(|| uniform(random, 0.0, 1.0)))?;
        let (mut rest, mut cells) = (task.array.view().into_owned(), Vec::new());
        let weights = task.weights.map(|weights| weights.in_order(order));
        for (offset, (cell, &draw)) in rest.values_mut().iter_mut().zip(draws.values()).enumerate()
        {
            if draw < SHARE && !cell.is_nan() {
                cells.push((
                    offset,
                    weights.as_ref().map_or(1.0, |weights| weights.values()[offset]),
                ));
                *cell = f64::NAN;
            }
        }
        Ok(Self { rest, cells })
    }

    /// Refits without the cells, from `fitted` where the model can, and returns each one's share of error.
    pub(super) fn errors(
        &self,
        task: &Task<'_>,
        fitted: &Parameters,
    ) -> Result<Vec<f64>, AnalysisError> {
        if self.cells.len() < FEWEST {
            return Ok(Vec::new());
        }
        let training = task.on(self.rest.view(), task.weights);
        let (refitted, _) = match fitted {
            Parameters::Cp(_) => training.fit_from(Some(fitted), task.search())?,
            _ => training.fit()?,
        };
        let (order, unit): (Order, _) = (self.rest.order(), task.array.magnitude()?);
        let predicted = refitted.to_array()?;
        let (predicted, observed) = (predicted.in_order(order), task.array.values());
        let total: f64 =
            self.cells.iter().map(|&(at, weight)| weight * (observed[at] / unit).powi(2)).sum();
        // A level that lost all its cells is predicted by zero.
        let miss = |at: usize| {
            Some(observed[at] - predicted.values()[at])
                .filter(|miss| !miss.is_nan())
                .unwrap_or(observed[at])
        };
        Ok(self
            .cells
            .iter()
            .filter(|_| total > 0.0)
            .map(|&(at, weight)| weight * (miss(at) / unit).powi(2) / total)
            .collect())
    }
}
