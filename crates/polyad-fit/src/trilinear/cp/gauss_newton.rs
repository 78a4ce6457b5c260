//! Damped Gauss-Newton steps for free loadings and complete data.
//!
//! With `Γₙ` the elementwise product of the Gram matrices of all modes but `n`, and `Γₙₘ` that without
//! `m` too, the Gauss-Newton matrix acts on a step `V` as
//!
//! ```text
//! (JᵀJ V)ₙ = Vₙ Γₙ + Aₙ Σₘ≠ₙ Γₙₘ ∗ (Vₘᵀ Aₘ)
//! ```
//!
//! That does not touch the data, so conjugate gradients solve for the step at little cost at any size.
//! The first term, which alone gives alternating least squares, is the preconditioner (Sorber, Van Barel
//! and De Lathauwer 2013).

use polyad_array::{CpModel, Mode};
use polyad_linalg::kernel::{add_scaled, dot, multiply, multiply_add, scale};
use polyad_linalg::{Mat, MatRef, NormalSolver};
use polyad_search::{Damped, Trial};

use super::state::{State, hadamard_without};
use super::tied::{third_of, tie};
use crate::FitError;

pub(super) struct GaussNewton<'s, 'a> {
    state: &'s mut State<'a>,
    /// The last accepted point.
    pub(super) current: CpModel,
    /// Half the gradient at `current`, pointing downhill.
    descent: CpModel,
    /// The Gram matrices at `current`.
    grams: Vec<Mat<f64>>,
    /// Per mode, the damped `Γₙ` and its factorisation.
    blocks: Vec<(Vec<f64>, NormalSolver)>,
    /// `Γₙₘ` at index `n * modes + m`.
    couplings: Vec<Vec<f64>>,
    /// Per mode, `Vₘᵀ Aₘ`.
    overlaps: Vec<Mat<f64>>,
    mixed: Mat<f64>,
}

impl<'s, 'a> GaussNewton<'s, 'a> {
    pub(super) fn applies_to(state: &State<'_>) -> bool {
        state.target.data.uneven.is_none() && state.rules.iter().all(|rules| rules.is_free())
    }

    pub(super) fn new(state: &'s mut State<'a>, point: &[f64]) -> Self {
        state.move_to(point);
        let (modes, rank) = (state.rules.len(), state.model.rank());
        let square = Mat::zeros(rank, rank);
        Self {
            current: state.model.clone(),
            descent: state.model.clone(),
            grams: state.grams.clone(),
            blocks: vec![(vec![0.0; rank * rank], NormalSolver::new(rank)); modes],
            couplings: vec![vec![0.0; rank * rank]; modes * modes],
            overlaps: vec![square.clone(); modes],
            mixed: square,
            state,
        }
    }

    /// Writes the damped Gauss-Newton matrix times `step`.
    fn apply(&mut self, step: &CpModel, out: &mut CpModel) {
        let (modes, rank) = (self.grams.len(), step.rank());
        for (mode, overlap) in step.modes().zip(&mut self.overlaps) {
            multiply(overlap.as_mut(), step.factor(mode).transpose(), self.current.factor(mode));
        }
        for (n, mode) in step.modes().enumerate() {
            for s in 0..rank {
                let mixed = self.mixed.col_as_slice_mut(s);
                mixed.fill(0.0);
                for m in (0..modes).filter(|&m| m != n) {
                    let coupling = &self.couplings[n * modes + m][s * rank..];
                    let terms = coupling.iter().zip(self.overlaps[m].col_as_slice(s));
                    mixed.iter_mut().zip(terms).for_each(|(sum, (c, o))| *sum += c * o);
                }
            }
            let block = MatRef::from_column_major_slice(&self.blocks[n].0, rank, rank);
            multiply(out.factor_mut(mode), step.factor(mode), block);
            multiply_add(out.factor_mut(mode), 1.0, self.current.factor(mode), self.mixed.as_ref());
        }
    }

    fn precondition(&mut self, residual: &[f64], out: &mut [f64]) -> Result<(), FitError> {
        out.fill(0.0);
        for (mode, (_, solver)) in self.current.modes().zip(&mut self.blocks) {
            let span = self.current.span(mode);
            solver.solve_shared(&residual[span.clone()], &mut out[span])?;
        }
        Ok(())
    }

    /// Returns the step, solved until an iteration adds little to its gain (Nash and Sofer 1990).
    fn conjugate_gradients(&mut self) -> Result<Vec<f64>, FitError> {
        const MOST_ITERATIONS: usize = 100;
        let mut residual = self.descent.parameters().to_vec();
        let (mut step, mut scaled) = (vec![0.0; residual.len()], vec![0.0; residual.len()]);
        let (mut direction, mut image) = (self.descent.clone(), self.descent.clone());
        let (mut previous, mut gain) = (f64::INFINITY, 0.0);
        for iteration in 1..=MOST_ITERATIONS {
            self.precondition(&residual, &mut scaled)?;
            let remaining = dot(&residual, &scaled);
            scale(direction.parameters_mut(), remaining / previous);
            add_scaled(direction.parameters_mut(), 1.0, &scaled);
            self.apply(&direction, &mut image);
            let length = remaining / dot(direction.parameters(), image.parameters());
            if !(length.is_finite() && length > 0.0) {
                break;
            }
            add_scaled(&mut step, length, direction.parameters());
            add_scaled(&mut residual, -length, image.parameters());
            previous = remaining;
            gain += length * remaining;
            if iteration as f64 * length * remaining <= 0.02 * gain {
                break;
            }
        }
        Ok(step)
    }
}

impl Damped for GaussNewton<'_, '_> {
    type Error = FitError;

    fn linearize(&mut self) -> Result<(), FitError> {
        let modes = self.current.modes();
        for mode in modes.clone() {
            self.state.form(mode)?;
            let out = &mut self.descent.parameters_mut()[self.current.span(mode)];
            self.state.equations[mode.index()].descent(self.state.loadings(mode), out);
        }
        self.grams.clone_from(&self.state.grams);
        let pairs = modes.clone().flat_map(|n| modes.clone().map(move |m| [n, m]));
        for (pair, coupling) in pairs.zip(&mut self.couplings) {
            hadamard_without(&self.grams, &pair, coupling);
        }
        Ok(())
    }

    fn try_step(&mut self, damping: f64) -> Result<Trial, FitError> {
        let (modes, rank) = (self.grams.len(), self.current.rank());
        for (n, (block, solver)) in self.blocks.iter_mut().enumerate() {
            block.copy_from_slice(&self.couplings[n * modes + n]);
            block.iter_mut().step_by(rank + 1).for_each(|diagonal| *diagonal *= 1.0 + damping);
            solver.share_gram(block)?;
        }
        let mut point = self.conjugate_gradients()?;
        let predicted_gain = dot(&point, self.descent.parameters());
        add_scaled(&mut point, 1.0, self.current.parameters());
        self.state.move_to(&point);
        // With symmetric data the step is symmetric too, but for rounding.
        if let Some(pair @ [_, second]) = self.state.tied {
            tie(&mut self.state.model, pair);
            self.state.notice(second);
        }
        // The loss needs one mode's equations anyway. Solving them keeps the step in a curved valley.
        let solved = self.state.tied.map_or(Mode::A, third_of);
        self.state.update(solved)?;
        Ok(Trial { observation: self.state.observe(solved)?, predicted_gain })
    }

    fn accept(&mut self) {
        self.current.clone_from(&self.state.model);
    }
}
