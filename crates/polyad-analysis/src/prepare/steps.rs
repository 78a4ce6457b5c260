//! Centring and scaling (Bro and Smilde 2003), kept so that they can be undone and replayed.

use polyad_array::{Array, ArrayError, ArrayView, Lanes, Level, Mode};
use polyad_fit::FitError;
use serde::{Deserialize, Serialize};

use super::scalar_products::{from_dissimilarities, to_dissimilarities};
use crate::AnalysisError;

/// What centring leaves below this share of what it was given is rounding error.
const ROUNDING: f64 = 1e-13;

/// A kind of preprocessing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Operation {
    /// From each fibre along the mode, subtract the mean of its observed cells.
    Center,
    /// Divide each slab of the mode by the root of the sum of squares of its observed cells.
    Scale,
    /// Scale the samples, before all else. Their scores are multiplied back, and one that is all zero stays so.
    Normalize,
}

/// One operation on one mode, with the numbers that it used.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Step {
    /// What was done.
    pub operation: Operation,
    /// The mode that was centred across or scaled within.
    pub mode: Mode,
    /// The means, as an array with one level in `mode`, or the divisors, as a vector. They are missing
    /// where no cell was observed.
    pub values: Array,
}

impl Step {
    pub(super) fn estimate(
        operation: Operation,
        mode: Mode,
        array: &ArrayView<'_>,
    ) -> Result<Self, ArrayError> {
        if operation == Operation::Center {
            return Ok(Self { operation, mode, values: fibre_means(array, mode)? });
        }
        let mut lengths = slab_lengths(array, mode)?;
        lengths.iter_mut().filter(|length| **length == 0.0).for_each(|length| *length = 1.0);
        let count = lengths.len();
        Ok(Self { operation, mode, values: Array::new(lengths, &[count], array.order())? })
    }

    /// Replaces each cell by `change(cell, the step's number for it)`.
    fn combine(
        &self,
        array: &mut ArrayView<'_>,
        change: fn(f64, f64) -> f64,
    ) -> Result<(), ArrayError> {
        let lanes = array.lanes(self.mode)?;
        let mut expected = array.shape().to_vec();
        match self.operation {
            Operation::Center => expected[self.mode.index()] = 1,
            _ => expected = vec![lanes.levels],
        }
        let what = format_args!("the preprocessing of mode {}", self.mode);
        ArrayError::require_shape(what, &expected, self.values.shape())?;
        let numbers = self.values.in_order(array.order());
        for (index, run) in array.values_mut().chunks_exact_mut(lanes.inner).enumerate() {
            let (block, level) = (index / lanes.levels, index % lanes.levels);
            if self.operation == Operation::Center {
                let means = &numbers.values()[block * lanes.inner..];
                run.iter_mut().zip(means).for_each(|(x, &mean)| *x = change(*x, mean));
            } else {
                let length = numbers.values()[level];
                run.iter_mut().for_each(|x| *x = change(*x, length));
            }
        }
        Ok(())
    }

    pub(super) fn apply(&self, array: &mut ArrayView<'_>) -> Result<(), ArrayError> {
        match self.operation {
            Operation::Center => self.combine(array, |x, mean| x - mean),
            _ => self.combine(array, |x, length| x / length),
        }
    }

    fn undo(&self, array: &mut ArrayView<'_>) -> Result<(), ArrayError> {
        match self.operation {
            Operation::Center => self.combine(array, |x, mean| x + mean),
            _ => self.combine(array, |x, length| x * length),
        }
    }

    /// Returns whether the step has numbers of its own for each level of `mode`.
    fn varies_with(&self, mode: Mode) -> bool {
        (self.mode == mode) == (self.operation != Operation::Center)
    }
}

/// The steps that prepared an array, in order. Each acts once: where several modes are scaled, or cells
/// are missing, a later step disturbs what an earlier one made exact.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Preprocessing {
    /// If dissimilarities were converted to scalar products before the steps, the mode of their subjects.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    scalar_products_by: Option<Mode>,
    steps: Vec<Step>,
}

impl Preprocessing {
    /// Centres `array` across the modes of `center`, then scales it within those of `scale`. With nothing
    /// to do, it returns a view.
    ///
    /// # Errors
    ///
    /// If a mode does not exist, a cell is infinite, centring leaves nothing, or a level to be scaled has
    /// no spread.
    pub fn prepare<'a>(
        array: &'a ArrayView<'_>,
        center: &[Mode],
        scale: &[Mode],
    ) -> Result<(Self, ArrayView<'a>), AnalysisError> {
        Self::prepare_from(array.view(), None, None, center, scale)
    }

    /// Given a mode of `subjects`, the array holds their dissimilarities, which are converted to scalar products first.
    pub(crate) fn prepare_from<'a>(
        array: ArrayView<'a>,
        subjects: Option<Mode>,
        normalize: Option<Mode>,
        center: &[Mode],
        scale: &[Mode],
    ) -> Result<(Self, ArrayView<'a>), AnalysisError> {
        let order = [
            (Operation::Normalize, normalize.as_slice()),
            (Operation::Center, center),
            (Operation::Scale, scale),
        ];
        let plan = order
            .into_iter()
            .flat_map(|(operation, modes)| modes.iter().map(move |&mode| (operation, mode, None)));
        Self::run(array, true, subjects, plan)
    }

    /// Prepares new samples as the original array was prepared. Numbers that all samples shared are
    /// reused; those that each sample had for itself are found anew. Returns the steps as they were
    /// applied, which undo the new array.
    ///
    /// # Errors
    ///
    /// As for [`prepare`](Self::prepare), and if `array` differs from the original in a mode other than
    /// `samples`.
    pub fn replay<'a>(
        &self,
        array: &'a ArrayView<'_>,
        samples: Mode,
    ) -> Result<(Self, ArrayView<'a>), AnalysisError> {
        samples.within(array.modes())?;
        let plan = |step: &'_ Step| {
            (step.operation, step.mode, (!step.varies_with(samples)).then(|| step.clone()))
        };
        Self::run(array.view(), false, self.scalar_products_by, self.steps.iter().map(plan))
    }

    /// Applies the steps with their stored numbers.
    pub(crate) fn repeat<'a>(&self, array: ArrayView<'a>) -> Result<ArrayView<'a>, AnalysisError> {
        let plan = self.steps.iter().map(|step| (step.operation, step.mode, Some(step.clone())));
        Ok(Self::run(array, false, self.scalar_products_by, plan)?.1)
    }

    /// A strict run refuses steps that leave nothing. New samples may be blank.
    fn run<'a>(
        array: ArrayView<'a>,
        is_strict: bool,
        subjects: Option<Mode>,
        plan: impl Iterator<Item = (Operation, Mode, Option<Step>)>,
    ) -> Result<(Self, ArrayView<'a>), AnalysisError> {
        let mut prepared = match subjects {
            Some(mode) => from_dissimilarities(&array, mode)?,
            None => array,
        };
        let (mut plan, mut steps) = (plan.peekable(), Vec::new());
        if plan.peek().is_some() {
            prepared.magnitude()?;
            let mut raw = prepared.clone();
            while let Some((operation, mode, known)) = plan.next() {
                let step = known.map_or_else(|| Step::estimate(operation, mode, &prepared), Ok)?;
                step.values.magnitude().map_err(|_| FitError::Overflow)?;
                if is_strict && operation == Operation::Scale {
                    require_spread(&prepared, &raw, mode)?;
                }
                step.apply(&mut prepared)?;
                if operation != Operation::Center && plan.peek().is_some() {
                    step.apply(&mut raw)?;
                }
                let centred = is_strict && operation == Operation::Center;
                if centred && prepared.magnitude()? < ROUNDING * raw.magnitude()? {
                    return Err(AnalysisError::NothingLeft(mode));
                }
                steps.push(step);
            }
        }
        Ok((Self { scalar_products_by: subjects, steps }, prepared))
    }

    /// Returns what each such step divided the levels of `mode` by.
    pub(crate) fn divisors(
        &self,
        operation: Operation,
        mode: Mode,
    ) -> impl Iterator<Item = &[f64]> {
        self.steps
            .iter()
            .filter(move |step| (step.operation, step.mode) == (operation, mode))
            .map(|step| step.values.values())
    }

    /// Returns what each sample was divided by, if they were normalised.
    pub(crate) fn sample_lengths(&self) -> Option<&Step> {
        self.steps.iter().find(|step| step.operation == Operation::Normalize)
    }

    /// Takes a prepared array, or a model of one, back to the original units.
    ///
    /// # Errors
    ///
    /// If it has another shape than the array that was prepared.
    pub fn undo(&self, array: &mut ArrayView<'_>) -> Result<(), AnalysisError> {
        self.steps.iter().rev().try_for_each(|step| step.undo(array))?;
        if let Some(subjects) = self.scalar_products_by {
            *array = to_dissimilarities(array, subjects)?;
        }
        Ok(())
    }

    /// Returns whether dissimilarities were converted to scalar products before the steps.
    pub fn converts_dissimilarities(&self) -> bool {
        self.scalar_products_by.is_some()
    }

    /// Returns the steps, in the order in which they were applied.
    pub fn steps(&self) -> &[Step] {
        &self.steps
    }
}

/// Refuses to scale a level of which centring left only rounding error. `raw` is the array before centring.
fn require_spread(
    array: &ArrayView<'_>,
    raw: &ArrayView<'_>,
    mode: Mode,
) -> Result<(), AnalysisError> {
    let mut pairs = slab_lengths(array, mode)?.into_iter().zip(slab_lengths(raw, mode)?);
    let flat = pairs.position(|(now, was)| now <= ROUNDING * was);
    flat.map_or(Ok(()), |level| Err(AnalysisError::NoSpread(Level::new(mode, level))))
}

fn fibre_means(array: &ArrayView<'_>, mode: Mode) -> Result<Array, ArrayError> {
    let lanes @ Lanes { inner, .. } = array.lanes(mode)?;
    let mut means = array.zeros_with(mode, 1)?;
    let mut counts = vec![0.0; inner];
    let blocks = array.values().chunks_exact(lanes.block());
    for (block, means) in blocks.zip(means.values_mut().chunks_exact_mut(inner)) {
        counts.fill(0.0);
        for run in block.chunks_exact(inner) {
            for ((x, sum), count) in run.iter().zip(&mut *means).zip(&mut counts) {
                *sum += if x.is_nan() { 0.0 } else { *x };
                *count += f64::from(!x.is_nan());
            }
        }
        means.iter_mut().zip(&counts).for_each(|(sum, count)| *sum /= count);
    }
    Ok(means)
}

/// Returns the Euclidean length of each slab's observed cells, or NaN if it has none.
fn slab_lengths(array: &ArrayView<'_>, mode: Mode) -> Result<Vec<f64>, ArrayError> {
    let lanes = array.lanes(mode)?;
    let runs = || array.values().chunks_exact(lanes.inner).zip((0..lanes.levels).cycle());
    // Dividing by each slab's largest cell first keeps its squares from overflowing.
    let mut largest = vec![f64::NAN; lanes.levels];
    for (run, level) in runs() {
        largest[level] = run.iter().fold(largest[level], |largest, x| largest.max(x.abs()));
    }
    let mut sums = vec![0.0; lanes.levels];
    for (run, level) in runs() {
        sums[level] += run.iter().map(|x| (x / largest[level]).powi(2).max(0.0)).sum::<f64>();
    }
    Ok(sums.iter().zip(largest).map(|(sum, largest)| sum.sqrt() * largest).collect())
}
