//! The array that a descent works on: the data, or a compression of them.

use polyad_array::{ArrayView, CpModel, Mode};
use polyad_linalg::{Mat, product};
use polyad_search::Search;

use crate::FitError;
use crate::constraint::Rules;
use crate::engine::{Compression, Data};

/// How a mode of the target's array relates to the loadings.
pub(super) enum Basis {
    /// The mode is not compressed.
    Whole,
    /// The loadings are coordinates in this basis until the descent ends.
    Coordinates(Mat<f64>),
    /// The loadings keep their length, for the sake of their constraints, and are projected on this
    /// basis for each contraction (Cohen, Farias and Comon 2015).
    Projected(Mat<f64>),
}

pub(super) struct Target<'a> {
    pub(super) data: &'a Data<'a>,
    pub(super) array: ArrayView<'a>,
    pub(super) bases: Vec<Basis>,
}

impl<'a> Target<'a> {
    pub(super) fn exact(data: &'a Data<'a>) -> Self {
        let bases = data.cells.shape().iter().map(|_| Basis::Whole).collect();
        Self { data, array: data.weighted_cells().view(), bases }
    }

    /// Compresses to `width` every mode where that pays and is sound. A mode whose levels differ in their
    /// weights is left whole, because weighting does not commute with mixing its slabs.
    pub(super) fn compressed(
        data: &'a Data<'a>,
        rules: &[Rules],
        width: usize,
        search: &Search,
    ) -> Result<Self, FitError> {
        let shape = data.cells.shape();
        let width_of = |mode: Mode| {
            let even = data.uneven.as_ref().is_none_or(|u| u.patterns.of_levels(mode).is_none());
            let worthwhile = 3 * shape[mode.index()] > 4 * width;
            (even && worthwhile && rules[mode.index()].fixed.is_none()).then_some(width)
        };
        let widths: Vec<_> = Mode::all(shape.len()).map(width_of).collect();
        if widths.iter().all(Option::is_none) {
            return Ok(Self::exact(data));
        }
        let Compression { core, bases } = Compression::new(data.weighted_cells(), &widths, search)?;
        let basis = |(basis, rules): (_, &Rules)| match basis {
            None => Basis::Whole,
            Some(basis) if rules.survives_rotation() => Basis::Coordinates(basis),
            Some(basis) => Basis::Projected(basis),
        };
        Ok(Self { data, array: core, bases: bases.into_iter().zip(rules).map(basis).collect() })
    }

    pub(super) fn is_exact(&self) -> bool {
        self.bases.iter().all(|basis| matches!(basis, Basis::Whole))
    }

    /// Returns the shape of the models that descend on this target.
    pub(super) fn model_shape(&self) -> Vec<usize> {
        let levels = |(basis, &levels): (&Basis, _)| match basis {
            Basis::Projected(basis) => basis.nrows(),
            Basis::Whole | Basis::Coordinates(_) => levels,
        };
        self.bases.iter().zip(self.array.shape()).map(levels).collect()
    }

    /// Turns a model of this target into one of the data.
    pub(super) fn expand(&self, model: &CpModel) -> Result<CpModel, FitError> {
        let factor = |(mode, basis): (Mode, &Basis)| match basis {
            Basis::Coordinates(basis) => product(basis.as_ref(), model.factor(mode)),
            Basis::Whole | Basis::Projected(_) => Ok(model.factor(mode).to_owned()),
        };
        let factors: Result<Vec<_>, _> = model.modes().zip(&self.bases).map(factor).collect();
        Ok(CpModel::new(&factors?)?)
    }
}
