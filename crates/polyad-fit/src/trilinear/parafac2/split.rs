//! Profiles with a sign, by the method of multipliers.
//!
//! The scores `E` keep the constraints of the varying mode, and a copy `Z`, with slabs `Pₖ H diag(cₖ)`, keeps
//! the common cross-product. For a fixed stiffness `μ` and scaled multipliers `U`, accelerated sweeps lower
//!
//! ```text
//! ‖X - E Vᵀ‖² + μ ‖E - Z + U‖²
//! ```
//!
//! and then `U` moves by `E - Z`. The columns of `V` have unit length, or shrinking `E` would evade the
//! second term. Its `Z` side is direct fitting of `E + U`, with the identity for `V`.

use polyad_array::{CpModel, Mode};
use polyad_linalg::kernel::{dot, norm, scale};
use polyad_linalg::{Mat, MatRef, NormalSolver, gram, product, vectorize};
use polyad_search::{Alternating, Control, Observation, Run, Stopping, Termination, accelerate};

use super::direct::{Projection, Slabs, as_matrix};
use crate::FitError;
use crate::constraint::Rules;
use crate::engine::{Basis, NormalEquations, update};

/// A fit takes well under a hundred rounds, unless a peak keeps changing places.
const MOST_ROUNDS: usize = 400;

/// Everything that a split fit carries from one round to the next.
#[derive(Clone)]
pub(super) struct Split {
    /// `E` in mode A and `V` in mode B.
    pub(super) stacked: CpModel,
    /// `H`, the identity and the amounts.
    pub(super) coupling: CpModel,
    pub(super) multipliers: Mat<f64>,
    pub(super) stiffness: f64,
    /// `H`, if it is given.
    pub(super) held: Option<Mat<f64>>,
}

impl Split {
    /// Alternates rounds of sweeps with moves of the multipliers, until both `E - Z` and the loss settle.
    pub(super) fn descend(
        &mut self,
        slabs: &Slabs<'_>,
        rules: &[Rules; 3],
        run: &mut Run<'_>,
        control: &Control,
    ) -> Result<(), FitError> {
        let rank = self.stacked.rank();
        let identity = Rules { fixed: Some(Mat::identity(rank, rank)), ..Rules::default() };
        let common = Rules { fixed: self.held.clone(), ..Rules::default() };
        let coupling_rules = [common, identity, rules[2].clone()];
        let mut round =
            Round { split: self, slabs, rules, coupling_rules, solver: NormalSolver::new(rank) };
        let mut last_gap = f64::INFINITY;
        while run.termination().is_none() {
            let mut point = round.point();
            let mut sweeps = Run::new(Stopping::relative(1e-11).max_iterations(12), control);
            accelerate(&mut round, &mut point, &mut sweeps, usize::MAX)?;
            round.move_to(&point);
            let copy = round.couple()?;
            let gap = round.split.stacked.factor(Mode::A) - copy;
            let seen = round.observe()?;
            let Split { multipliers, stiffness, .. } = &mut *round.split;
            *multipliers += &gap;
            // Closing the gap would cost about this much loss.
            let owed = *stiffness * gap.norm_l2() * (gap.norm_l2() + 2.0 * multipliers.norm_l2());
            let moved = (run.current().loss - seen.loss).abs();
            // Both are first-order errors, so they are held to a hundred times the tolerance.
            if run.is_negligible(&Observation {
                loss: run.current().loss - 1e-2 * (owed + moved),
                ..seen
            }) {
                run.end(seen, Termination::Converged);
            } else if *stiffness > 1e5 || run.iterations() >= MOST_ROUNDS {
                // The gap is closed by force, and all else would only creep.
                run.end(seen, Termination::IterationLimit);
            } else {
                run.advance(seen);
            }
            // Stiffness closes the gap, but slows all else. It rises when the gap is what holds things up.
            if gap.norm_l2() > 0.8 * last_gap && owed > 0.1 * moved {
                *stiffness *= 1.5;
                *multipliers /= 1.5;
            }
            last_gap = gap.norm_l2();
        }
        Ok(())
    }
}

struct Round<'a> {
    split: &'a mut Split,
    slabs: &'a Slabs<'a>,
    /// Those of the varying mode, the shared mode and the amounts.
    rules: &'a [Rules; 3],
    coupling_rules: [Rules; 3],
    solver: NormalSolver,
}

impl Round<'_> {
    /// Each block is in units that make it about as long as the unit columns of `V`.
    fn units(&self) -> [f64; 2] {
        let size = self.slabs.target.data.total.sqrt();
        [size, size.sqrt()]
    }

    fn point(&self) -> Vec<f64> {
        let (Split { stacked, coupling, .. }, [size, root]) = (&*self.split, self.units());
        let mut point = [stacked.parameters(), coupling.parameters()].concat();
        scale(&mut point[stacked.span(Mode::A)], size.recip());
        scale(&mut point[stacked.parameters().len()..], root.recip());
        point
    }

    fn move_to(&mut self, point: &[f64]) {
        let [size, root] = self.units();
        let Split { stacked, coupling, .. } = self.split;
        let (first, second) = point.split_at(stacked.parameters().len());
        stacked.parameters_mut().copy_from_slice(first);
        stacked.columns_mut(Mode::A).for_each(|column| scale(column, size));
        coupling.parameters_mut().copy_from_slice(second);
        scale(coupling.parameters_mut(), root);
        let rank = coupling.rank();
        coupling.factor_mut(Mode::B).copy_from(Mat::<f64>::identity(rank, rank));
    }

    /// Improves `Z`, and returns it.
    fn couple(&mut self) -> Result<Mat<f64>, FitError> {
        let Split { stacked, coupling, multipliers, .. } = self.split;
        let aim = stacked.factor(Mode::A) + &*multipliers;
        let projection = Projection::new(aim.as_ref(), &self.slabs.rows, &Basis::Whole, coupling)?;
        projection.improve(&Basis::Whole, &self.coupling_rules, coupling, |_| Ok(()))?;
        Ok(projection.scores(coupling))
    }

    fn update_scores(&mut self, matrix: MatRef<'_, f64>, aim: &Mat<f64>) -> Result<(), FitError> {
        let Split { stacked, stiffness, .. } = self.split;
        let (rank, loadings) = (stacked.rank(), stacked.factor(Mode::B));
        let normal =
            vectorize((gram(loadings) + Mat::<f64>::identity(rank, rank) * *stiffness).as_ref());
        let rhs =
            product(matrix, self.slabs.basis().shorten(loadings)?.as_ref())? + aim * *stiffness;
        // Only a peak ties a slab's rows together; otherwise all rows are one problem.
        let all = 0..matrix.nrows();
        let parts =
            if self.rules[0].unimodal { &self.slabs.rows[..] } else { std::slice::from_ref(&all) };
        for rows in parts.iter().filter(|rows| !rows.is_empty()) {
            let mut equations = NormalEquations::zeros(rows.len(), rank, None);
            (equations.grams, equations.rhs) =
                (normal.clone(), vectorize(rhs.subrows(rows.start, rows.len())));
            let mut scores = vectorize(stacked.factor(Mode::A).subrows(rows.start, rows.len()));
            update(&mut self.solver, &self.rules[0], &mut equations, &mut scores)?;
            let scores = MatRef::from_column_major_slice(&scores, rows.len(), rank);
            stacked.factor_mut(Mode::A).subrows_mut(rows.start, rows.len()).copy_from(scores);
        }
        Ok(())
    }

    /// On the unit sphere a column's loss is linear, so its best value is the projection of its pull on
    /// the cone of the constraints, rescaled.
    fn update_loadings(&mut self, matrix: MatRef<'_, f64>) -> Result<f64, FitError> {
        let (stacked, rules) = (&mut self.split.stacked, &self.rules[1]);
        let (scores, levels, rank) = (stacked.factor(Mode::A), stacked.shape()[1], stacked.rank());
        let mut equations = NormalEquations::zeros(levels, rank, None);
        equations.rhs =
            vectorize(self.slabs.basis().lengthen(product(matrix.transpose(), scores)?)?.as_ref());
        equations.grams = vectorize(gram(scores).as_ref());
        let span = stacked.span(Mode::B);
        let loadings = &mut stacked.parameters_mut()[span];
        let (mut single, mut solver) =
            (NormalEquations::zeros(levels, 1, None), NormalSolver::new(1));
        single.grams.fill(1.0);
        for r in (0..rank).filter(|_| rules.fixed.is_none()) {
            let (own, weight) = (r * levels..(r + 1) * levels, equations.grams[r * rank + r]);
            let pull =
                |i: usize| equations.slope(loadings, i, r) + weight * loadings[own.start + i];
            single.rhs = (0..levels).map(pull).collect();
            let zeros = rules.zeros.as_ref().map(|zeros| zeros[own.clone()].to_vec());
            let mut column = single.rhs.clone();
            update(&mut solver, &Rules { zeros, ..rules.clone() }, &mut single, &mut column)?;
            if dot(&column, &column) > 0.0 {
                loadings[own.clone()].copy_from_slice(&column);
            }
            let column = &mut loadings[own];
            scale(column, norm(column).max(f64::MIN_POSITIVE).recip());
        }
        Ok(equations.explained(loadings))
    }

    fn observe(&self) -> Result<Observation, FitError> {
        let (stacked, slabs) = (&self.split.stacked, self.slabs);
        let (scores, loadings) = (stacked.factor(Mode::A), stacked.factor(Mode::B));
        let explained = slabs.target.data.uneven.is_none().then(|| {
            let contracted = product(slabs.matrix(), slabs.basis().shorten(loadings)?.as_ref())?;
            let inner = |a: MatRef<'_, f64>, b: MatRef<'_, f64>| dot(&vectorize(a), &vectorize(b));
            Ok::<_, FitError>(
                2.0 * inner(contracted.as_ref(), scores)
                    - inner(gram(scores).as_ref(), gram(loadings).as_ref()),
            )
        });
        self.observe_with(explained.transpose()?, 0.0)
    }

    fn observe_with(&self, explained: Option<f64>, penalty: f64) -> Result<Observation, FitError> {
        let (scores, loadings) =
            (self.split.stacked.factor(Mode::A), self.split.stacked.factor(Mode::B));
        let size = scores.squared_norm_l2() / self.slabs.target.data.nominal_total();
        let seen = self
            .slabs
            .target
            .observe(explained, size, || self.slabs.residuals(scores.to_owned(), loadings))?;
        Ok(Observation { loss: seen.loss + penalty, ..seen })
    }
}

impl Alternating for Round<'_> {
    type Error = FitError;

    fn sweep(&mut self, point: &mut [f64]) -> Result<Observation, FitError> {
        self.move_to(point);
        let (slabs, stacked) = (self.slabs, &self.split.stacked);
        let completed = slabs.completed(stacked.factor(Mode::A), stacked.factor(Mode::B))?;
        let matrix = completed.as_ref().map_or(slabs.matrix(), as_matrix);
        let aim = self.couple()? - &self.split.multipliers;
        self.update_scores(matrix, &aim)?;
        let explained = self.update_loadings(matrix)?;
        point.copy_from_slice(&self.point());
        let penalty =
            self.split.stiffness * (self.split.stacked.factor(Mode::A) - aim).squared_norm_l2();
        self.observe_with(completed.is_none().then_some(explained), penalty)
    }
}
