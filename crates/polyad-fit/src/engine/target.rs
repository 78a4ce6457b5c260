//! The array that a descent works on: the data, or a compression of them.

use polyad_array::{ArrayError, ArrayView, Mode};
use polyad_linalg::{Mat, MatRef, product};
use polyad_search::{Found, Observation, Search};

use super::{Compression, Data};
use crate::FitError;
use crate::constraint::Rules;

/// How a mode of the target's array relates to the loadings.
#[derive(Clone)]
pub(crate) enum Basis {
    /// The mode is not compressed.
    Whole,
    /// The loadings are coordinates in this basis until the descent ends.
    Coordinates(Mat<f64>),
    /// The loadings keep their length, for the sake of their constraints, and are projected on this
    /// basis for each contraction (Cohen, Farias and Comon 2015).
    Projected(Mat<f64>),
}

impl Basis {
    /// Returns loadings as they meet the target's array.
    pub(crate) fn shorten(&self, loadings: MatRef<'_, f64>) -> Result<Mat<f64>, FitError> {
        Ok(match self {
            Self::Projected(basis) => product(basis.transpose(), loadings)?,
            Self::Whole | Self::Coordinates(_) => loadings.to_owned(),
        })
    }

    /// Returns a contraction of the target's array at the length of the loadings.
    pub(crate) fn lengthen(&self, contraction: Mat<f64>) -> Result<Mat<f64>, FitError> {
        Ok(match self {
            Self::Projected(basis) => product(basis.as_ref(), contraction.as_ref())?,
            Self::Whole | Self::Coordinates(_) => contraction,
        })
    }

    /// Turns loadings for the target into loadings for the data.
    pub(crate) fn expand(&self, loadings: MatRef<'_, f64>) -> Result<Mat<f64>, FitError> {
        Ok(match self {
            Self::Coordinates(basis) => product(basis.as_ref(), loadings)?,
            Self::Whole | Self::Projected(_) => loadings.to_owned(),
        })
    }
}

pub(crate) struct Target<'a> {
    pub(crate) data: &'a Data<'a>,
    pub(crate) array: ArrayView<'a>,
    pub(crate) bases: Vec<Basis>,
    /// The sum of squares that the compression left out.
    outside: f64,
}

/// How far each mode may be compressed.
pub(crate) struct Plan<'a> {
    pub(crate) rules: &'a [Rules],
    /// Per mode, the number of its components, or `None` to leave it whole.
    pub(crate) ranks: Vec<Option<usize>>,
    /// Two modes that must have the same basis.
    pub(crate) tied: Option<[Mode; 2]>,
}

impl<'a> Target<'a> {
    pub(crate) fn exact(data: &'a Data<'a>) -> Self {
        let bases = vec![Basis::Whole; data.cells.modes()];
        Self { data, array: data.weighted_cells().view(), bases, outside: 0.0 }
    }

    /// Runs a search whose starts descend on a core a little wider than the model. If the result shows
    /// that this core may have hidden a better optimum, it searches again on a better target.
    pub(crate) fn search<P>(
        data: &'a Data<'a>,
        plan: &Plan<'_>,
        search: &Search,
        run_on: impl Fn(&Target<'_>) -> Result<Found<P>, FitError>,
    ) -> Result<Found<P>, FitError> {
        let rough = Self::compressed(data, plan, 1, search)?;
        let found = run_on(&rough)?;
        let loss = found.best.loss;
        let lossy = found.refinement_gain > 2e-2 * loss.min(data.total - loss) + 1e-12 * data.total;
        let unresolved = !data.is_exact_fit(loss) && loss < 1e3 * rough.resolution();
        if rough.is_exact() || search.control.cancel.is_cancelled() || !(lossy || unresolved) {
            return Ok(found);
        }
        let again = run_on(&if unresolved {
            Self::exact(data)
        } else {
            Self::compressed(data, plan, 3, search)?
        })?;
        Ok(if loss < again.best.loss * (1.0 - 1e-5) { found } else { again })
    }

    /// Compresses every mode where that pays and is sound. A mode whose levels differ in their weights is
    /// left whole, because weighting does not commute with mixing its slabs.
    fn compressed(
        data: &'a Data<'a>,
        plan: &Plan<'_>,
        times: usize,
        search: &Search,
    ) -> Result<Self, FitError> {
        let cells = data.weighted_cells();
        let width_of = |mode: Mode| {
            let (width, rules) =
                (times * (plan.ranks[mode.index()]? + 4), &plan.rules[mode.index()]);
            let even = data.uneven.as_ref().is_none_or(|u| u.patterns.of_levels(mode).is_none());
            let worthwhile = 3 * cells.shape()[mode.index()] > 4 * width;
            (even && worthwhile && rules.fixed.is_none()).then_some(width)
        };
        let mut widths: Vec<_> = Mode::all(cells.modes()).map(width_of).collect();
        if widths.iter().all(Option::is_none) {
            return Ok(Self::exact(data));
        }
        // What lies outside a mode's given subspace cannot be fitted, so it is projected away first.
        let subspace_of =
            |mode: Mode| widths[mode.index()].and(plan.rules[mode.index()].subspace.as_ref());
        let subspaces: Vec<_> = Mode::all(cells.modes())
            .filter_map(|m| Some((m, subspace_of(m)?.transpose())))
            .collect();
        let confined = cells.transform(&subspaces)?;
        widths
            .iter_mut()
            .zip(confined.shape())
            .for_each(|(width, &levels)| *width = width.map(|w| w.min(levels)));
        let Compression { mut core, mut bases } = Compression::new(&confined, &widths, search)?;
        for (mode, subspace) in subspaces {
            let basis = &mut bases[mode.index()];
            *basis = basis
                .as_ref()
                .map(|inner| product(subspace.transpose(), inner.as_ref()))
                .transpose()?;
        }
        if let Some([first, second]) = plan.tied {
            bases[second.index()] = bases[first.index()].clone();
            let by = Mode::all(bases.len())
                .zip(&bases)
                .filter_map(|(m, b)| Some((m, b.as_ref()?.transpose())));
            core = cells.transform(&by.collect::<Vec<_>>())?.into_owned();
        }
        let basis = |(basis, rules): (_, &Rules)| match basis {
            None => Basis::Whole,
            Some(basis) if rules.survives_rotation() => Basis::Coordinates(basis),
            Some(basis) => Basis::Projected(basis),
        };
        let outside = (data.total - core.sum_of_squares()).max(0.0);
        Ok(Self {
            data,
            array: core,
            bases: bases.into_iter().zip(plan.rules).map(basis).collect(),
            outside,
        })
    }

    pub(crate) fn is_exact(&self) -> bool {
        self.bases.iter().all(|basis| matches!(basis, Basis::Whole))
    }

    /// Returns whether a model's residuals on the target's array make up its loss.
    fn has_residuals(&self) -> bool {
        let projects = self.bases.iter().any(|basis| matches!(basis, Basis::Projected(_)));
        self.is_exact() || (self.data.uneven.is_none() && !projects)
    }

    /// Returns the cells that residuals are taken from, with NaN where one is missing.
    pub(crate) fn cells(&self) -> &ArrayView<'a> {
        if self.is_exact() { &self.data.cells } else { &self.array }
    }

    /// Returns the difference below which losses on this target cannot be told apart.
    pub(crate) fn resolution(&self) -> f64 {
        self.data.total * if self.has_residuals() { Data::EXACT } else { 1e-12 }
    }

    /// Returns the shape of the models that descend on this target.
    pub(crate) fn model_shape(&self) -> Vec<usize> {
        let levels = |(basis, &levels): (&Basis, _)| match basis {
            Basis::Projected(basis) => basis.nrows(),
            Basis::Whole | Basis::Coordinates(_) => levels,
        };
        self.bases.iter().zip(self.array.shape()).map(levels).collect()
    }

    /// Reports a loss from `explained = 2⟨x, x̂⟩ - ‖x̂‖²`. Near an exact fit that expansion cancels to noise,
    /// so the loss is then taken from `residuals`, as it is without `explained`. `size` is the sum of
    /// squares of the model's parts over that of the data.
    pub(crate) fn observe(
        &self,
        explained: Option<f64>,
        size: f64,
        residuals: impl FnOnce() -> Result<f64, ArrayError>,
    ) -> Result<Observation, FitError> {
        let parts = self.data.total * size.max(1.0);
        let (loss, noise) = match explained.map(|explained| self.data.total - explained) {
            Some(loss) if loss.is_nan() => (f64::INFINITY, 0.0),
            Some(loss) if loss >= 1e-6 * parts || !self.has_residuals() => {
                (loss.max(0.0), 1e-15 * parts)
            }
            _ => {
                let loss = self.outside + residuals()?;
                (loss, 1e-15 * (loss * parts).sqrt() + 1e-27 * parts)
            }
        };
        Ok(Observation { loss, noise, growth: size })
    }
}
