//! What a model leaves of its data, cell by cell and in sum.

use polyad_array::{
    Array, ArrayError, ArrayView, Axis, CpModel, Labelled, Lanes, Mat, Mode, Order, label_key,
};

use polyad_linalg::kernel::fold_pairs;

use crate::{AnalysisError, Model, Parameters};

/// The cells of a CP model's array that are held at a time.
const BLOCK: usize = 1 << 18;

/// Root mean squares of the residuals over the observed cells. They are NaN where there is none.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Misfit {
    /// Per mode and level.
    pub by_level: Vec<Vec<f64>>,
    /// Per pair of levels of the last two modes.
    pub map: Mat<f64>,
}

impl Model {
    /// Returns the data as they were fitted.
    ///
    /// # Errors
    ///
    /// If they have another shape or other labels than those that were fitted.
    pub fn prepared<'a>(&self, data: &'a Labelled<'_>) -> Result<ArrayView<'a>, AnalysisError> {
        self.preprocessing.repeat(self.cleaned(data)?)
    }

    fn cleaned<'a>(&self, data: &'a Labelled<'_>) -> Result<ArrayView<'a>, AnalysisError> {
        self.require_own(data)?;
        // The stored labels serve data that come without theirs.
        let relabelled = Labelled::new(data.array().view(), self.raw_layout().1.to_vec())?;
        Ok(match self.raw {
            Some(_) => {
                self.options.cleaning.run(&relabelled, None, self.samples)?.array.into_owned()
            }
            None => data.array().view(),
        })
    }

    /// Returns the shape and the axes of the data before cleaning.
    pub fn raw_layout(&self) -> (Vec<usize>, &[Axis]) {
        self.raw.as_ref().map_or_else(
            || (self.parameters.shape(), &self.axes[..]),
            |raw| (raw.shape.clone(), &raw.axes),
        )
    }

    pub(crate) fn require_own(&self, data: &Labelled<'_>) -> Result<(), AnalysisError> {
        self.check()?;
        let (shape, axes) = self.raw_layout();
        ArrayError::require_shape("the data", &shape, data.array().shape())?;
        for (mode, (own, given)) in Mode::all(axes.len()).zip(axes.iter().zip(data.axes())) {
            let mut pairs = own.labels.iter().flatten().zip(given.labels.iter().flatten());
            if let Some((own, given)) =
                pairs.find(|(own, given)| label_key(own) != label_key(given))
            {
                let message =
                    format!("mode {mode} of the data has {given:?} where the model has {own:?}");
                return Err(AnalysisError::Mismatch(message));
            }
        }
        Ok(())
    }

    /// Returns the prepared data less the model's array. Missing cells stay missing.
    ///
    /// # Errors
    ///
    /// As for [`prepared`](Self::prepared).
    pub fn residuals(&self, data: &Labelled<'_>) -> Result<Array, AnalysisError> {
        Ok(difference(&self.prepared(data)?, self.fitted()?))
    }

    /// Returns the cleaned data less the model's array, with centring and scaling undone.
    ///
    /// # Errors
    ///
    /// As for [`prepared`](Self::prepared).
    pub fn residuals_in_original_units(&self, data: &Labelled<'_>) -> Result<Array, AnalysisError> {
        Ok(difference(&self.cleaned(data)?, self.fitted_in_original_units()?))
    }

    /// Returns where the model misses the prepared data.
    ///
    /// # Errors
    ///
    /// As for [`prepared`](Self::prepared).
    pub fn misfit(&self, data: &Labelled<'_>) -> Result<Misfit, AnalysisError> {
        let prepared = self.prepared(data)?;
        let (shape, count, unit) =
            (prepared.shape(), prepared.modes(), prepared.magnitude()?.max(f64::MIN_POSITIVE));
        let kept = (0..count)
            .map(|mode| mode..mode + 1)
            .chain(std::iter::once(count.saturating_sub(2)..count));
        let mut tallies: Vec<_> = kept.map(|modes| Tally::new(shape, modes, unit)).collect();
        let mut add = |block: &Array, corner: &[usize]| {
            tallies.iter_mut().for_each(|tally| tally.add(block, corner))
        };
        let mut corner = vec![0; count];
        if let Parameters::Cp(model) = &self.parameters {
            let slowest = if prepared.order() == Order::C { 0 } else { count - 1 };
            let slab = prepared.values().len() / shape[slowest];
            for values in prepared.values().chunks(BLOCK.div_ceil(slab) * slab) {
                let rows = |mode: Mode| {
                    let factor = model.factor(mode);
                    if mode.index() == slowest {
                        factor.subrows(corner[slowest], values.len() / slab)
                    } else {
                        factor
                    }
                    .to_owned()
                };
                let fitted =
                    CpModel::new(&model.modes().map(rows).collect::<Vec<_>>())?.to_array()?;
                add(
                    &difference(
                        &ArrayView::borrowed(values, fitted.shape(), prepared.order())?,
                        fitted,
                    ),
                    &corner,
                );
                corner[slowest] += values.len() / slab;
            }
        } else {
            add(&difference(&prepared, self.fitted()?), &corner);
        }
        let mut by_level: Vec<_> = tallies.iter().map(Tally::root_mean_squares).collect();
        let (map, rows) = (by_level.pop().unwrap_or_default(), shape[count.saturating_sub(2)]);
        Ok(Misfit { by_level, map: Mat::from_fn(rows, map.len() / rows, |i, j| map[i + rows * j]) })
    }
}

/// Returns the root mean square of the observed cells at each level of `mode`, each square times its weight.
pub(crate) fn root_mean_squares(
    array: &ArrayView<'_>,
    weights: Option<&ArrayView<'_>>,
    mode: Mode,
) -> Result<Vec<f64>, ArrayError> {
    let mut cells = array.view();
    if let Some(weights) = weights.map(|weights| weights.in_order(array.order())) {
        cells
            .values_mut()
            .iter_mut()
            .zip(weights.values())
            .for_each(|(x, weight)| *x *= weight.sqrt());
    }
    // With the other modes merged on either side, the runs of cells are long.
    let Lanes { inner, levels, outer } = cells.lanes(mode)?;
    let shape = if inner == 1 { &[outer, levels][..] } else { &[outer, levels, inner] };
    let cells = ArrayView::borrowed(cells.values(), shape, Order::C)?;
    let mut tally = Tally::new(cells.shape(), 1..2, cells.magnitude()?.max(f64::MIN_POSITIVE));
    tally.add(&cells, &[0; 3]);
    Ok(tally.root_mean_squares())
}

pub(crate) fn difference(observed: &ArrayView<'_>, mut fitted: Array) -> Array {
    let observed = observed.in_order(fitted.order());
    fitted
        .values_mut()
        .iter_mut()
        .zip(observed.values())
        .for_each(|(cell, observed)| *cell = observed - *cell);
    fitted
}

/// Sums of squares and counts of cells, over all modes but some.
struct Tally {
    /// Per mode, how far apart its levels lie in `sums`: 0 if it is summed over.
    strides: Vec<usize>,
    sums: Vec<[f64; 2]>,
    /// What cells are divided by, so that their squares do not overflow.
    unit: f64,
}

impl Tally {
    fn new(shape: &[usize], kept: std::ops::Range<usize>, unit: f64) -> Self {
        let stride =
            |mode| if kept.contains(&mode) { shape[kept.start..mode].iter().product() } else { 0 };
        Self {
            strides: (0..shape.len()).map(stride).collect(),
            sums: vec![[0.0; 2]; shape[kept.clone()].iter().product()],
            unit,
        }
    }

    fn add(&mut self, block: &ArrayView<'_>, corner: &[usize]) {
        let (shape, within) = (block.shape(), block.strides());
        let fastest = if block.order() == Order::C { shape.len() - 1 } else { 0 };
        let (step, scale) = (self.strides[fastest], self.unit.recip());
        for (lane, offset) in
            block.values().chunks(shape[fastest]).zip((0..).step_by(shape[fastest]))
        {
            let first: usize = (0..shape.len())
                .map(|mode| {
                    (corner[mode] + offset / within[mode] % shape[mode]) * self.strides[mode]
                })
                .sum();
            let plus = |[sum, count]: [f64; 2], x: &f64| {
                if x.is_nan() { [sum, count] } else { [sum + (x * scale).powi(2), count + 1.0] }
            };
            if step == 0 {
                self.sums[first][0] +=
                    fold_pairs(lane, lane, |x, _| plus([0.0; 2], &x)[0], |a, b| a + b);
                self.sums[first][1] += lane.iter().filter(|x| !x.is_nan()).count() as f64;
            } else {
                self.sums[first..]
                    .iter_mut()
                    .step_by(step)
                    .zip(lane)
                    .for_each(|(sums, x)| *sums = plus(*sums, x));
            }
        }
    }

    fn root_mean_squares(&self) -> Vec<f64> {
        self.sums.iter().map(|[sum, count]| self.unit * (sum / count).sqrt()).collect()
    }
}
