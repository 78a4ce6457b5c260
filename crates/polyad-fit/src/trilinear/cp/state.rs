//! A CP model on its way downhill, with the products that its normal equations are made of.

use polyad_array::{CpModel, Mode, Mttkrp, cancelling_groups};
use polyad_linalg::kernel::{add_scaled, dot, multiply, scale};
use polyad_linalg::{Mat, MatMut, MatRef, NormalSolver};
use polyad_search::{Alternating, Observation};

use super::target::{Basis, Target};
use crate::FitError;
use crate::constraint::Rules;
use crate::engine::{NormalEquations, Patterns, update};

pub(super) struct State<'a> {
    pub(super) target: &'a Target<'a>,
    pub(super) rules: &'a [Rules],
    pub(super) model: CpModel,
    /// Per mode, the Gram matrix of its loadings.
    pub(super) grams: Vec<Mat<f64>>,
    /// Per mode, the equations as last formed.
    pub(super) equations: Vec<NormalEquations<'a>>,
    /// With uneven weights, this much of the model's whole sum of squares is added to the loss.
    pub(super) ridge: f64,
    cells: Mttkrp<'a>,
    /// The model in the coordinates of the target's array, if they are not its own.
    projected: Option<(CpModel, Vec<f64>)>,
    weights: Option<WeightedGrams<'a>>,
    solver: NormalSolver,
}

impl<'a> State<'a> {
    pub(super) fn new(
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
        let mut state = Self {
            target,
            rules,
            grams: vec![Mat::zeros(rank, rank); rules.len()],
            equations: equations.collect(),
            ridge: 0.0,
            cells: Mttkrp::new(&target.array),
            projected: projected.map(|model| (model, Vec::new())),
            weights: patterns.map(|patterns| WeightedGrams::new(patterns, rank)).transpose()?,
            solver: NormalSolver::new(rank),
            model,
        };
        state.model.modes().for_each(|mode| state.notice(mode));
        Ok(state)
    }

    pub(super) fn loadings(&self, mode: Mode) -> &[f64] {
        &self.model.parameters()[self.model.span(mode)]
    }

    pub(super) fn move_to(&mut self, point: &[f64]) {
        self.model.parameters_mut().copy_from_slice(point);
        self.model.modes().for_each(|mode| self.notice(mode));
    }

    /// Brings the products of one mode up to date with its loadings.
    fn notice(&mut self, mode: Mode) {
        let factor = self.model.factor(mode);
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
    pub(super) fn form(&mut self, mode: Mode) -> Result<(), FitError> {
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
        if self.ridge > 0.0 {
            let mut whole = vec![0.0; rank * rank];
            hadamard_without(&self.grams, &[mode], &mut whole);
            let grams = equations.grams.chunks_exact_mut(rank * rank);
            grams.for_each(|gram| add_scaled(gram, self.ridge, &whole));
        }
        Ok(())
    }

    /// Moves one mode to its best loadings, given the others.
    pub(super) fn update(&mut self, mode: Mode) -> Result<(), FitError> {
        self.form(mode)?;
        let span = self.model.span(mode);
        let (rules, equations) = (&self.rules[mode.index()], &mut self.equations[mode.index()]);
        update(&mut self.solver, rules, equations, &mut self.model.parameters_mut()[span])?;
        self.notice(mode);
        Ok(())
    }

    /// Reports the loss, from the equations of `mode`. No other mode may have moved since they were formed.
    pub(super) fn observe(&self, mode: Mode) -> Result<Observation, FitError> {
        let (data, rank) = (self.target.data, self.model.rank());
        let expanded = data.total - self.equations[mode.index()].explained(self.loadings(mode));
        let mut inner = vec![0.0; rank * rank];
        hadamard_without(&self.grams, &[], &mut inner);
        let size = inner.iter().step_by(rank + 1).sum::<f64>() / data.nominal_total();
        let residuals = || self.model.loss(&data.cells, data.weights.as_ref());
        let seen = data.observe(expanded, size, self.target.is_exact().then_some(residuals))?;
        let groups = cancelling_groups(MatRef::from_column_major_slice(&inner, rank, rank));
        Ok(Observation { growth: groups.iter().map(|g| g.growth).fold(size, f64::max), ..seen })
    }

    pub(super) fn moving_modes(&self) -> impl DoubleEndedIterator<Item = Mode> + Clone + use<'a> {
        let rules = self.rules;
        self.model.modes().filter(move |mode| rules[mode.index()].fixed.is_none())
    }

    /// Copies the loadings out with each component's size spread evenly over the moving modes, so that
    /// equal models are equal points.
    fn write_balanced(&self, point: &mut [f64]) {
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
        self.moving_modes().try_for_each(|mode| self.update(mode))?;
        self.write_balanced(point);
        self.observe(self.moving_modes().next_back().ok_or(FitError::AllFixed)?)
    }
}

/// Writes the elementwise product of the Gram matrices of all modes but the `skipped`.
pub(super) fn hadamard_without(grams: &[Mat<f64>], skipped: &[Mode], out: &mut [f64]) {
    out.fill(1.0);
    for (_, gram) in Mode::all(grams.len()).zip(grams).filter(|(mode, _)| !skipped.contains(mode)) {
        for (s, column) in out.chunks_exact_mut(gram.nrows()).enumerate() {
            column.iter_mut().zip(gram.col_as_slice(s)).for_each(|(out, g)| *out *= g);
        }
    }
}

/// The Gram matrix of each row under weights. For mode A of three,
///
/// ```text
/// Gᵢ[r,s] = Σⱼₖ w[i,j,k] (b[j,r] b[j,s]) (c[k,r] c[k,s])
/// ```
///
/// which is the contraction that gives the right-hand sides, applied to the weights and to the products
/// of pairs of columns. Levels with one pattern are summed first.
struct WeightedGrams<'a> {
    patterns: &'a Patterns,
    weights: Mttkrp<'a>,
    /// A column per pair `s ≤ r`, and a row per pattern.
    pairs: CpModel,
    packed: Vec<f64>,
}

impl<'a> WeightedGrams<'a> {
    fn new(patterns: &'a Patterns, rank: usize) -> Result<Self, FitError> {
        let pairs = CpModel::zeros(patterns.distinct.shape(), rank * (rank + 1) / 2)?;
        Ok(Self { patterns, weights: Mttkrp::new(&patterns.distinct), pairs, packed: Vec::new() })
    }

    fn notice(&mut self, model: &CpModel, mode: Mode) {
        let columns = model.columns(mode);
        let pairs = columns
            .clone()
            .enumerate()
            .flat_map(|(r, first)| columns.clone().take(r + 1).map(move |second| (first, second)));
        for (sums, (first, second)) in self.pairs.columns_mut(mode).zip(pairs) {
            let Some(patterns) = self.patterns.of_levels(mode) else {
                sums[0] = dot(first, second);
                continue;
            };
            sums.fill(0.0);
            patterns.iter().zip(first).zip(second).for_each(|((&p, a), b)| sums[p] += a * b);
        }
    }

    fn compute(&mut self, mode: Mode, equations: &mut NormalEquations<'_>) -> Result<(), FitError> {
        let (rank, count) = (equations.rank, self.pairs.shape()[mode.index()]);
        self.packed.resize(count * self.pairs.rank(), 0.0);
        self.weights.compute(&self.pairs, mode, &mut self.packed)?;
        let pairs = (0..rank).flat_map(|r| (0..=r).map(move |s| (r, s)));
        for ((r, s), column) in pairs.zip(self.packed.chunks_exact(count)) {
            for (gram, &value) in equations.grams.chunks_exact_mut(rank * rank).zip(column) {
                (gram[r * rank + s], gram[s * rank + r]) = (value, value);
            }
        }
        Ok(())
    }
}
