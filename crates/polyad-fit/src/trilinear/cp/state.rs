//! A CP model on its way downhill, with the products that its normal equations are made of.

use polyad_array::{ArrayError, CpModel, Level, Mode, Mttkrp, cancelling_groups};
use polyad_linalg::kernel::{dot, multiply, scale};
use polyad_linalg::{Mat, MatMut, MatRef, NormalSolver, vectorize};
use polyad_search::{Alternating, Observation};

use super::weighted::WeightedGrams;
use crate::FitError;
use crate::constraint::Rules;
use crate::engine::{Basis, NormalEquations, Target, roughness_of, update};

pub(crate) struct State<'a> {
    pub(crate) target: &'a Target<'a>,
    pub(crate) rules: &'a [Rules],
    pub(crate) model: CpModel,
    /// Per mode, the Gram matrix of its loadings.
    pub(crate) grams: Vec<Mat<f64>>,
    /// Per mode, the equations as last formed.
    pub(crate) equations: Vec<NormalEquations<'a>>,
    /// With uneven weights, this much of the model's whole sum of squares is added to the loss.
    pub(crate) ridge: f64,
    /// Two modes that have the same loadings.
    pub(crate) tied: Option<[Mode; 2]>,
    /// Per smooth mode, its strength times the Gram matrix of its second differences.
    roughness: Vec<Option<Vec<f64>>>,
    cells: Mttkrp<'a>,
    /// The model in the coordinates of the target's array, if they are not its own.
    projected: Option<(CpModel, Vec<f64>)>,
    weights: Option<WeightedGrams<'a>>,
    /// The levels that have fewer cells than there are components.
    sparse: Vec<Level>,
    solver: NormalSolver,
}

impl<'a> State<'a> {
    pub(crate) fn new(
        target: &'a Target<'a>,
        rules: &'a [Rules],
        model: CpModel,
    ) -> Result<Self, FitError> {
        let rank = model.rank();
        let patterns = target.data.uneven.as_ref().map(|uneven| &uneven.patterns);
        let equations = model.modes().zip(model.shape()).map(|(mode, &levels)| {
            NormalEquations::zeros(levels, rank, patterns.and_then(|p| p.of_levels(mode)))
        });
        let projects = model.shape() != target.array.shape();
        let projected = projects.then(|| CpModel::zeros(target.array.shape(), rank)).transpose()?;
        let is_own_row = |level: &Level| {
            let (rules, mode) = (&rules[level.mode.index()], level.mode.index());
            matches!(target.bases[mode], Basis::Whole)
                && !(rules.fills_gaps()
                    || rules.orthogonal
                    || rules.unimodal
                    || rules.zeros.is_some())
        };
        let sparse = target.data.levels_with(1..rank).into_iter().filter(is_own_row);
        let mut state = Self {
            target,
            rules,
            grams: vec![Mat::zeros(rank, rank); rules.len()],
            equations: equations.collect(),
            ridge: 0.0,
            tied: None,
            roughness: vec![None; rules.len()],
            cells: Mttkrp::new(&target.array),
            projected: projected.map(|model| (model, Vec::new())),
            weights: patterns.map(|patterns| WeightedGrams::new(patterns, rank)).transpose()?,
            sparse: sparse.collect(),
            solver: NormalSolver::new(rank),
            model,
        };
        state.model.modes().for_each(|mode| state.notice(mode));
        Ok(state)
    }

    pub(crate) fn loadings(&self, mode: Mode) -> &[f64] {
        &self.model.parameters()[self.model.span(mode)]
    }

    pub(crate) fn move_to(&mut self, point: &[f64]) {
        self.model.parameters_mut().copy_from_slice(point);
        self.model.modes().for_each(|mode| self.notice(mode));
    }

    /// Brings the products of one mode up to date with its loadings.
    pub(crate) fn notice(&mut self, mode: Mode) {
        let factor = self.model.factor(mode);
        let smoothing = self.rules[mode.index()].smoothing;
        self.roughness[mode.index()] =
            smoothing.map(|strength| vectorize(roughness_of(factor, strength).as_ref()));
        multiply(self.grams[mode.index()].as_mut(), factor.transpose(), factor);
        if let Some((projected, _)) = &mut self.projected {
            match &self.target.bases[mode.index()] {
                Basis::Projected(basis) => {
                    multiply(projected.factor_mut(mode), basis.transpose(), factor)
                }
                Basis::Whole | Basis::Coordinates(_) => {
                    projected.factor_mut(mode).copy_from(factor)
                }
            }
        }
        if let Some(weights) = &mut self.weights {
            weights.notice(&self.model, mode);
        }
    }

    /// Forms the normal equations of `mode` at the current loadings of the others.
    pub(crate) fn form(&mut self, mode: Mode) -> Result<(), FitError> {
        let equations = &mut self.equations[mode.index()];
        let (levels, rank) = (equations.levels, equations.rank);
        match (&mut self.projected, &self.target.bases[mode.index()]) {
            (None, _) => self.cells.compute(&self.model, mode, &mut equations.rhs)?,
            (Some((projected, short)), Basis::Projected(basis)) => {
                short.resize(basis.ncols() * rank, 0.0);
                self.cells.compute(projected, mode, short)?;
                let rhs = MatMut::from_column_major_slice_mut(&mut equations.rhs, levels, rank);
                multiply(
                    rhs,
                    basis.as_ref(),
                    MatRef::from_column_major_slice(short, basis.ncols(), rank),
                );
            }
            (Some((projected, _)), _) => self.cells.compute(projected, mode, &mut equations.rhs)?,
        }
        match &mut self.weights {
            Some(weights) => weights.compute(mode, equations)?,
            None => hadamard_without(&self.grams, &[mode], &mut equations.grams),
        }
        self.add_penalties(mode);
        Ok(())
    }

    fn add_penalties(&mut self, mode: Mode) {
        let equations = &mut self.equations[mode.index()];
        let without = |skipped: &[Mode]| hadamard_of(&self.grams, skipped);
        if self.ridge > 0.0 {
            equations.add_to_grams(self.ridge, &without(&[mode]));
        }
        for (other, roughness) in
            self.model.modes().zip(&self.roughness).filter(|(other, _)| *other != mode)
        {
            if let Some(roughness) = roughness {
                let term: Vec<_> =
                    without(&[mode, other]).iter().zip(roughness).map(|(g, k)| g * k).collect();
                equations.add_to_grams(1.0, &term);
            }
        }
        let smoothing = self.rules[mode.index()].smoothing;
        equations.roughness =
            smoothing.map(|strength| without(&[mode]).iter().map(|g| strength * g).collect());
    }

    /// Returns what the smooth modes add to the loss.
    pub(crate) fn penalty(&self) -> f64 {
        let of_mode = |(mode, own): (Mode, &Option<Vec<f64>>)| {
            Some(dot(own.as_ref()?, &hadamard_of(&self.grams, &[mode])))
        };
        self.model.modes().zip(&self.roughness).filter_map(of_mode).sum()
    }

    /// Moves one mode to its best loadings, given the others.
    pub(crate) fn update(&mut self, mode: Mode) -> Result<(), FitError> {
        self.form(mode)?;
        self.solve(mode)
    }

    /// Updates one mode from its equations as they stand.
    pub(crate) fn solve(&mut self, mode: Mode) -> Result<(), FitError> {
        self.shrink_sparse_rows(mode)?;
        let span = self.model.span(mode);
        let (rules, equations) = (&self.rules[mode.index()], &mut self.equations[mode.index()]);
        update(&mut self.solver, rules, equations, &mut self.model.parameters_mut()[span])?;
        self.notice(mode);
        Ok(())
    }

    /// An update leaves what the data do not determine where it is, and that can be so far out as to look like
    /// divergence. This moves such rows to the least model that fits their cells.
    fn shrink_sparse_rows(&mut self, mode: Mode) -> Result<(), FitError> {
        for level in self.sparse.iter().filter(|level| {
            level.mode == mode && self.tied.is_none_or(|pair| !pair.contains(&mode))
        }) {
            let (equations, whole) =
                (&self.equations[mode.index()], hadamard_of(&self.grams, &[mode]));
            let (own, rank) = (equations.gram_values(level.index), equations.rank);
            let trace =
                |gram: &[f64]| gram.iter().step_by(rank + 1).sum::<f64>().max(f64::MIN_POSITIVE);
            let gram: Vec<_> = own
                .iter()
                .zip(&whole)
                .map(|(g, w)| g + 1e-8 * trace(own) * (w / trace(&whole)))
                .collect();
            let (rhs, mut row) =
                (equations.rhs[level.index..].iter().step_by(equations.levels), vec![0.0; rank]);
            self.solver.solve_each(
                |_| &gram,
                self.rules[mode.index()].bounds(),
                &rhs.copied().collect::<Vec<_>>(),
                &mut row,
            )?;
            self.model.columns_mut(mode).zip(row).for_each(|(column, x)| column[level.index] = x);
        }
        Ok(())
    }

    /// Returns by how much the loss is below the data's sum of squares, from the equations of `mode`. No
    /// other mode may have moved since they were formed.
    pub(crate) fn explained(&self, mode: Mode) -> f64 {
        self.equations[mode.index()].explained(self.loadings(mode))
    }

    /// Reports the loss, under the condition of [`explained`](Self::explained).
    pub(crate) fn observe(&self, mode: Mode) -> Result<Observation, FitError> {
        let residuals = || {
            Ok(self.model.loss(self.target.cells(), self.target.data.weights.as_ref())?
                + self.penalty())
        };
        self.observe_on(self.target, Some(self.explained(mode)), residuals)
    }

    /// Reports a loss on `target`, with this model's growth.
    pub(crate) fn observe_on(
        &self,
        target: &Target<'_>,
        explained: Option<f64>,
        residuals: impl FnOnce() -> Result<f64, ArrayError>,
    ) -> Result<Observation, FitError> {
        let (rank, inner) = (self.model.rank(), hadamard_of(&self.grams, &[]));
        let size = inner.iter().step_by(rank + 1).sum::<f64>() / target.data.nominal_total();
        let groups = cancelling_groups(MatRef::from_column_major_slice(&inner, rank, rank));
        let growth = groups.iter().map(|group| group.growth).fold(size, f64::max);
        Ok(Observation { growth, ..target.observe(explained, size, residuals)? })
    }

    pub(crate) fn moving_modes(&self) -> impl DoubleEndedIterator<Item = Mode> + Clone + use<'a> {
        let rules = self.rules;
        self.model.modes().filter(move |mode| rules[mode.index()].fixed.is_none())
    }

    /// Copies the loadings out with each component's size spread evenly over the moving modes, so that
    /// equal models are equal points.
    pub(crate) fn write_balanced(&self, point: &mut [f64]) {
        point.copy_from_slice(self.model.parameters());
        let modes = self.moving_modes();
        for r in 0..self.model.rank() {
            let square = |mode: Mode| self.grams[mode.index()][(r, r)];
            let product: f64 = modes.clone().map(square).product();
            if product.is_normal() {
                let even = product.powf(1.0 / modes.clone().count() as f64);
                for mode in modes.clone() {
                    let levels = self.model.shape()[mode.index()];
                    let column = &mut point[self.model.span(mode).start + r * levels..][..levels];
                    scale(column, (even / square(mode)).sqrt());
                }
            }
        }
    }
}

impl Alternating for State<'_> {
    type Error = FitError;

    fn sweep(&mut self, point: &mut [f64]) -> Result<Observation, FitError> {
        self.move_to(point);
        if let Some(pair) = self.tied {
            return self.sweep_tied(pair, point);
        }
        self.moving_modes().try_for_each(|mode| self.update(mode))?;
        self.write_balanced(point);
        self.observe(self.moving_modes().next_back().ok_or(FitError::AllFixed)?)
    }
}

/// Writes the elementwise product of the Gram matrices of all modes but the `skipped`.
pub(crate) fn hadamard_without(grams: &[Mat<f64>], skipped: &[Mode], out: &mut [f64]) {
    out.fill(1.0);
    for (_, gram) in Mode::all(grams.len()).zip(grams).filter(|(mode, _)| !skipped.contains(mode)) {
        for (s, column) in out.chunks_exact_mut(gram.nrows()).enumerate() {
            column.iter_mut().zip(gram.col_as_slice(s)).for_each(|(out, g)| *out *= g);
        }
    }
}

pub(crate) fn hadamard_of(grams: &[Mat<f64>], skipped: &[Mode]) -> Vec<f64> {
    let mut product = vec![0.0; grams[0].nrows().pow(2)];
    hadamard_without(grams, skipped, &mut product);
    product
}
