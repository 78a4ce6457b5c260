//! Direct fitting: with `Bₖ = Pₖ H` and orthonormal `Pₖ`, the slabs `PₖᵀXₖ` follow a CP model.

use std::ops::Range;

use polyad_array::{Array, ArrayError, CpModel, Mode, Order};
use polyad_linalg::kernel::multiply;
use polyad_linalg::{Mat, MatMut, MatRef, orthonormal_basis, polar_factor, product, vectorize};
use polyad_search::{Alternating, Observation};

use crate::FitError;
use crate::constraint::Rules;
use crate::engine::{Basis, Data, Target};
use crate::trilinear::cp::State;

/// The modes of the small CP model: `H`, the shared loadings `V`, and the amounts.
pub(super) const COMMON: Mode = Mode::A;
pub(super) const SHARED: Mode = Mode::B;
pub(super) const AMOUNTS: Mode = Mode::C;

/// The slabs of a target, one below the other.
pub(super) struct Slabs<'a> {
    pub(super) target: &'a Target<'a>,
    /// The cells in Fortran order, with NaN where one is missing.
    cells: Array,
    pub(super) rows: Vec<Range<usize>>,
}

impl<'a> Slabs<'a> {
    pub(super) fn new(target: &'a Target<'a>, rows: &[Range<usize>]) -> Self {
        Self { target, cells: target.cells().clone().into_owned(), rows: rows.to_vec() }
    }

    /// Replaces each complete slab that is longer than it is wide by its triangular factor. Only `Pₖ`
    /// can tell the difference.
    pub(super) fn shortened(&self, rank: usize) -> Result<Self, FitError> {
        let (matrix, width) = (self.matrix(), self.matrix().ncols());
        if self.target.data.uneven.is_some() || width < rank {
            return Ok(Self::new(self.target, &self.rows));
        }
        let mut short = Mat::zeros(self.rows.iter().map(|rows| rows.len().min(width)).sum(), width);
        let mut rows: Vec<Range<usize>> = Vec::new();
        for long in &self.rows {
            let slab = matrix.subrows(long.start, long.len());
            let first = rows.last().map_or(0, |last| last.end);
            let mut out = short.subrows_mut(first, long.len().min(width));
            rows.push(first..first + out.nrows());
            if long.len() > width {
                multiply(out, orthonormal_basis(slab)?.transpose(), slab);
            } else {
                out.copy_from(slab);
            }
        }
        let cells = Array::new(vectorize(short.as_ref()), &[short.nrows(), width], Order::Fortran)?;
        Ok(Self { target: self.target, cells, rows })
    }

    pub(super) fn matrix(&self) -> MatRef<'_, f64> {
        as_matrix(&self.cells)
    }

    pub(super) fn basis(&self) -> &Basis {
        &self.target.bases[1]
    }

    /// If the weights are uneven, returns the slabs completed from the model `scores * loadingsᵀ`.
    pub(super) fn completed(
        &self,
        scores: MatRef<'_, f64>,
        loadings: MatRef<'_, f64>,
    ) -> Result<Option<Array>, FitError> {
        if self.target.data.uneven.is_none() {
            return Ok(None);
        }
        let mut fitted = Array::zeros(self.cells.shape(), Order::Fortran)?;
        let out = MatMut::from_column_major_slice_mut(
            fitted.values_mut(),
            scores.nrows(),
            loadings.nrows(),
        );
        multiply(out, scores, loadings.transpose());
        self.target.data.complete(fitted.values_mut());
        Ok(Some(fitted))
    }

    pub(super) fn residuals(
        &self,
        scores: Mat<f64>,
        loadings: MatRef<'_, f64>,
    ) -> Result<f64, ArrayError> {
        CpModel::new(&[scores, loadings.to_owned()])?
            .loss(&self.cells, self.target.data.weights.as_ref())
    }
}

pub(super) fn as_matrix(cells: &Array) -> MatRef<'_, f64> {
    MatRef::from_column_major_slice(cells.values(), cells.shape()[0], cells.shape()[1])
}

/// The best `Pₖ` for a model, one below the other, and the slabs `PₖᵀXₖ`.
pub(super) struct Projection<'a> {
    rows: &'a [Range<usize>],
    directions: Mat<f64>,
    slabs: Array,
}

impl<'a> Projection<'a> {
    pub(super) fn new(
        matrix: MatRef<'_, f64>,
        rows: &'a [Range<usize>],
        basis: &Basis,
        model: &CpModel,
    ) -> Result<Self, FitError> {
        let (rank, width) = (model.rank(), matrix.ncols());
        let mut directions = product(matrix, basis.shorten(model.factor(SHARED))?.as_ref())?;
        let mut slabs = Array::zeros(&[rank, width, rows.len()], Order::Fortran)?;
        for ((k, rows), out) in
            rows.iter().enumerate().zip(slabs.values_mut().chunks_exact_mut(rank * width))
        {
            if rows.is_empty() {
                continue;
            }
            let mut own = directions.subrows_mut(rows.start, rows.len());
            let polar =
                polar_factor(product(own.as_ref(), scaled_common(model, k).transpose())?.as_ref())?;
            own.copy_from(&polar);
            let out = MatMut::from_column_major_slice_mut(out, rank, width);
            multiply(out, polar.transpose(), matrix.subrows(rows.start, rows.len()));
        }
        Ok(Self { rows, directions, slabs })
    }

    /// Returns the scores `Pₖ H diag(cₖ)`, one below the other.
    pub(super) fn scores(&self, model: &CpModel) -> Mat<f64> {
        let mut scores = Mat::zeros(self.directions.nrows(), model.rank());
        for (k, rows) in self.rows.iter().enumerate() {
            let own = self.directions.subrows(rows.start, rows.len());
            multiply(
                scores.subrows_mut(rows.start, rows.len()),
                own,
                scaled_common(model, k).as_ref(),
            );
        }
        scores
    }

    /// Takes two CP sweeps on the projected slabs, which cost less than the projection, and lets `inspect`
    /// see the state after them.
    pub(super) fn improve<T>(
        &self,
        basis: &Basis,
        rules: &[Rules],
        model: &mut CpModel,
        inspect: impl FnOnce(&State<'_>) -> Result<T, FitError>,
    ) -> Result<T, FitError> {
        let data = Data::intermediate(self.slabs.view());
        let mut target = Target::exact(&data);
        if let Basis::Projected(_) = basis {
            target.bases[SHARED.index()] = basis.clone();
        }
        let mut state = State::new(&target, rules, model.clone())?;
        state.moving_modes().chain(state.moving_modes()).try_for_each(|mode| state.update(mode))?;
        state.write_balanced(model.parameters_mut());
        inspect(&state)
    }
}

/// Returns `H diag(cₖ)`.
fn scaled_common(model: &CpModel, k: usize) -> Mat<f64> {
    let (common, amounts) = (model.factor(COMMON), model.factor(AMOUNTS));
    Mat::from_fn(model.rank(), model.rank(), |p, r| common[(p, r)] * amounts[(k, r)])
}

/// The sweep of direct fitting. Its point is the small CP model and, with uneven weights, the scores that
/// complete the slabs.
pub(super) struct Direct<'a> {
    pub(super) slabs: &'a Slabs<'a>,
    pub(super) rules: &'a [Rules],
    pub(super) model: CpModel,
}

impl Alternating for Direct<'_> {
    type Error = FitError;

    fn sweep(&mut self, point: &mut [f64]) -> Result<Observation, FitError> {
        let Self { slabs, rules, ref mut model } = *self;
        let (own, scores) = point.split_at_mut(model.parameters().len());
        model.parameters_mut().copy_from_slice(own);
        let old_scores =
            MatRef::from_column_major_slice(scores, scores.len() / model.rank(), model.rank());
        let completed = slabs.completed(old_scores, model.factor(SHARED))?;
        let matrix = completed.as_ref().map_or(slabs.matrix(), as_matrix);
        let projection = Projection::new(matrix, &slabs.rows, slabs.basis(), model)?;
        let seen = projection.improve(slabs.basis(), rules, model, |state| {
            let residuals = || {
                Ok(slabs.residuals(projection.scores(&state.model), state.model.factor(SHARED))?
                    + state.penalty())
            };
            state.observe_on(
                slabs.target,
                completed.is_none().then(|| state.explained(AMOUNTS)),
                residuals,
            )
        })?;
        own.copy_from_slice(model.parameters());
        if completed.is_some() {
            scores.copy_from_slice(&vectorize(projection.scores(model).as_ref()));
        }
        Ok(seen)
    }
}
