//! Percentile intervals from resampled data (Kiers 2004).

use polyad_array::random::{fill_signs, uniform};
use polyad_array::{Array, Mat, Table};
use polyad_search::random_stream;
use serde::{Deserialize, Serialize};

use super::split_half::components_of_samples;
use super::{Refit, Spread, refit};
use crate::parts::Parts;
use crate::predict::score;
use crate::samples::ties_samples;
use crate::statistics::quantile;
use crate::task::Task;
use crate::{AnalysisError, Parameters};

/// Apart from the streams of the starts.
const STREAM: u64 = 1 << 43;

/// With fewer samples than this per component, many a draw of them would lack one.
const SAMPLES_PER_COMPONENT: usize = 5;

/// What a bootstrap draws anew.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Resampled {
    /// The samples, with replacement. Scores and shifts are then found for all samples, with their noise drawn anew.
    Samples,
    /// The sign of every residual (Wu 1986). It takes the model to be right, and the noise independent.
    Residuals,
}

/// How precise the parameters are.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Bootstrap {
    /// The number of refits.
    pub refits: usize,
    /// How many of them did not converge.
    pub unconverged: usize,
    /// What was drawn anew.
    pub resampled: Resampled,
    /// The share of the refits that an interval holds.
    pub level: f64,
    /// Half the width of the intervals.
    pub half_widths: Vec<Spread>,
}

impl Resampled {
    pub(super) fn suiting(task: &Task<'_>, model: &Parameters) -> Result<Self, AnalysisError> {
        let are_enough = task.sample_count()
            >= SAMPLES_PER_COMPONENT * components_of_samples(task, model).max(3);
        let are_alike = ties_samples(&task.constraints()?, task.samples).is_none();
        Ok(if are_enough && are_alike { Self::Samples } else { Self::Residuals })
    }
}

/// The fitted array, and its residuals at the size of the noise.
pub(super) struct Noise {
    fitted: Array,
    /// A fit takes up part of the noise, and this makes up for it.
    inflation: f64,
}

impl Noise {
    pub(super) fn new(task: &Task<'_>, model: &Parameters) -> Result<Self, AnalysisError> {
        let observed = (task.array.values().len() - task.array.missing_count()) as f64;
        let left = (observed - model.degrees_of_freedom() as f64).max(1.0);
        Ok(Self {
            fitted: model.to_array()?.in_order(task.array.order()).into_owned(),
            inflation: (observed / left).sqrt(),
        })
    }

    pub(super) fn replicate(
        &self,
        task: &Task<'_>,
        model: &Parameters,
        resampled: Resampled,
        number: usize,
    ) -> Result<Refit, AnalysisError> {
        let (random, count) =
            (&mut random_stream(task.spec.seed, STREAM + number as u64), task.sample_count());
        let mut cells = task.draw_cells(|cells| fill_signs(random, cells))?;
        for ((cell, fitted), observed) in
            cells.values_mut().iter_mut().zip(self.fitted.values()).zip(task.array.values())
        {
            *cell = fitted + *cell * self.inflation * (observed - fitted);
        }
        let (found, converged) = if resampled == Resampled::Residuals {
            task.on(cells, task.weights)
                .on_samples(&(0..count).collect::<Vec<_>>(), |own| refit(own, model))?
        } else {
            let mut levels: Vec<_> = (0..count)
                .map(|_| (uniform(random, 0.0, count as f64) as usize).min(count - 1))
                .collect();
            levels.sort_unstable();
            let (found, converged) = task
                .on_samples(&levels, |own| refit(own, &model.of_samples(own.samples, &levels)?))?;
            (
                score(&found, task.spec, task.samples, (&cells, task.weights), task.control)?,
                converged,
            )
        };
        let [found, reference] = [&found, model].map(|own| own.unnormalized(task.preprocessing));
        let parts = Parts::aligned(&*found?, &*reference?, task.spec, task.samples)?;
        Ok(Refit {
            values: parts.list.into_iter().map(|part| part.values.into()).collect(),
            converged,
            figures: Vec::new(),
        })
    }
}

/// Also returns the tables `B_estimate`, `B_lower`, `B_upper` and so on.
pub(super) fn summarize(
    task: &Task<'_>,
    parts: &Parts,
    refits: &[Refit],
    resampled: Resampled,
    level: f64,
) -> (Bootstrap, Vec<Table>) {
    let (mut tables, mut half_widths) = (Vec::new(), Vec::new());
    for (place, part) in parts.list.iter().enumerate() {
        let [lower, upper] = [0.5 - 0.5 * level, 0.5 + 0.5 * level].map(|share| {
            let end = |i, r| quantile(refits.iter().map(|own| own.value(place, i, r)), share);
            Mat::from_fn(part.values.nrows(), part.values.ncols(), end)
        });
        half_widths.push(Spread::of(part, &((&upper - &lower) * 0.5)));
        let named = [("_estimate", &part.values), ("_lower", &lower), ("_upper", &upper)];
        tables.extend(named.map(|(suffix, values)| part.table(suffix, values.as_ref(), task.axes)));
    }
    let unconverged = refits.iter().filter(|own| !own.converged).count();
    (Bootstrap { refits: refits.len(), unconverged, resampled, level, half_widths }, tables)
}
