//! A CP fit from checked data to a reported result.

use polyad_array::{ArrayError, CpModel, Mode, cancelling_groups};
use polyad_linalg::kernel::{norm, scale};
use polyad_linalg::{Mat, MatRef, numerical_rank};
use polyad_search::{Found, Outcome, Run, Search, Termination, alternate};

use super::landscape::{CpLandscape, impose_fixed};
use super::state::{State, hadamard_without};
use super::target::Target;
use crate::constraint::Rules;
use crate::engine::Data;
use crate::{Fit, FitError, Summary};

pub(crate) struct CpProblem<'a> {
    data: &'a Data<'a>,
    exact: Target<'a>,
    rules: &'a [Rules],
    rank: usize,
    search: &'a Search,
    /// The first mode that is not fixed. It carries the units of the data.
    carrier: Mode,
}

impl<'a> CpProblem<'a> {
    pub(crate) fn new(
        data: &'a Data<'a>,
        rules: &'a [Rules],
        rank: usize,
        search: &'a Search,
    ) -> Result<Self, FitError> {
        let mut moving = Mode::all(rules.len()).filter(|mode| rules[mode.index()].fixed.is_none());
        let carrier = moving.next().ok_or(FitError::AllFixed)?;
        Ok(Self { data, exact: Target::exact(data), rules, rank, search, carrier })
    }

    /// Converts a caller's model to the units of the fit.
    pub(crate) fn adopt(&self, model: &CpModel) -> Result<CpModel, FitError> {
        ArrayError::require_shape("the start", self.data.cells.shape(), model.shape())?;
        ArrayError::require_shape("the rank of the start", &[self.rank], &[model.rank()])?;
        let mut adopted = model.with_missing_as_zero();
        let root = 1.0 / self.rules.len() as f64;
        let weights = model.weights();
        // A start need not be in the data's units; one that is far from them is brought near.
        let size = norm(&weights) / self.data.unit / self.data.total.sqrt();
        let unit =
            if (1e-10..1e10).contains(&size) { self.data.unit } else { self.data.unit * size };
        for mode in model.modes() {
            for (column, weight) in adopted.columns_mut(mode).zip(&weights) {
                let factor = (weight / unit).powf(root) / norm(column);
                scale(column, if factor.is_normal() { factor } else { 1.0 });
            }
        }
        impose_fixed(&mut adopted, self.rules)?;
        Ok(adopted)
    }

    pub(crate) fn alternate(&self, mut model: CpModel) -> Result<Found<CpModel>, FitError> {
        let mut run = Run::new(self.search.stopping, &self.search.control);
        let mut state = State::new(&self.exact, self.rules, model.clone())?;
        alternate(&mut state, model.parameters_mut(), &mut run)?;
        Ok(Outcome::new(model, &run).into())
    }

    /// Searches on a core a little wider than the rank. Where refining gains so much that the core may
    /// have hidden a better optimum, it searches again on a wider one.
    pub(crate) fn search(&self, warm: Option<&CpModel>) -> Result<Found<CpModel>, FitError> {
        let starts = self.search.starts.or(warm.map(|_| 1));
        let search = Search { starts, ..self.search.clone() };
        let run_on = |rough: &Target<'_>| {
            let (exact, rules, rank) = (&self.exact, self.rules, self.rank);
            search.run(&CpLandscape { exact, rough, rules, rank, warm, control: &search.control })
        };
        if warm.is_some() && starts == Some(1) {
            return run_on(&self.exact);
        }
        let width = self.rank + 4;
        let rough = Target::compressed(self.data, self.rules, width, &search)?;
        let found = run_on(&rough)?;
        let at_stake = found.best.loss.min(self.data.total - found.best.loss);
        let lossy = found.refinement_gain > 2e-2 * at_stake + self.data.resolution();
        if !lossy || rough.is_exact() || search.control.cancel.is_cancelled() {
            return Ok(found);
        }
        let wider = run_on(&Target::compressed(self.data, self.rules, 3 * width, &search)?)?;
        Ok(if found.best.loss < wider.best.loss * (1.0 - 1e-5) { found } else { wider })
    }

    /// An exact fit with components to spare can split and cancel them at will. This returns the fewest
    /// that fit exactly, and leaves the rest empty.
    pub(crate) fn search_without_surplus(&self) -> Result<Found<CpModel>, FitError> {
        let found = self.search(None)?;
        let exact = found.best.loss <= self.data.resolution();
        let tied = self.rules.iter().any(|rules| rules.fixed.is_some());
        if !exact || tied || needs_every_component(&found.best.point)? {
            return Ok(found);
        }
        for rank in 1..self.rank {
            let mut fewer = Self::new(self.data, self.rules, rank, self.search)?.search(None)?;
            let as_good = fewer.best.loss <= found.best.loss + 1e-22 * self.data.total;
            match fewer.best.termination {
                Termination::Cancelled => break,
                Termination::Converged if as_good => {
                    let padded: Vec<_> = (0..self.rank).map(|r| (r < rank).then_some(r)).collect();
                    fewer.best.point = fewer.best.point.select(&padded)?;
                    return Ok(fewer);
                }
                _ => {}
            }
        }
        Ok(found)
    }

    /// Returns the best model in the caller's units and in canonical form, with its summary.
    pub(crate) fn report(&self, found: Found<CpModel>) -> Result<Fit<CpModel>, FitError> {
        let freedom: Vec<_> = self.rules.iter().map(Rules::freedom).collect();
        let mut model = found.best.point.clone();
        self.fill_unobserved(&mut model, 0.0);
        model = model.canonical(&freedom)?;
        let parts = self.parts(&model)?;
        let mut summary = Summary::new(self.data, &found, &parts);
        let weights = model.weights();
        let cosines = model.congruences(&model)?;
        let inner =
            Mat::from_fn(self.rank, self.rank, |r, s| cosines[(r, s)] * weights[r] * weights[s]);
        let mean_weight = self.data.total / self.data.nominal_total();
        let hidden = |&r: &usize| parts[r] < 0.05 * mean_weight * weights[r] * weights[r];
        summary.hidden_components = (0..self.rank).filter(hidden).collect();
        summary.cancelling = cancelling_groups(inner.as_ref());

        let mut units = vec![self.data.unit; self.rank];
        for (mode, rules) in model.modes().zip(self.rules) {
            if let Some(fixed) = &rules.fixed {
                model.set_factor(mode, fixed.0.as_ref())?;
                let lengths = model.columns(mode).map(norm);
                units.iter_mut().zip(lengths).filter(|(_, l)| *l > 0.0).for_each(|(u, l)| *u /= l);
            }
        }
        model.columns_mut(self.carrier).zip(units).for_each(|(column, unit)| scale(column, unit));
        if !model.parameters().iter().all(|x| x.is_finite()) {
            return Err(FitError::Overflow);
        }
        self.fill_unobserved(&mut model, f64::NAN);
        Ok(Fit { model, summary })
    }

    fn fill_unobserved(&self, model: &mut CpModel, value: f64) {
        for level in &self.data.unobserved {
            if self.rules[level.mode.index()].fixed.is_none() {
                model.factor_mut(level.mode).row_mut(level.index).fill(value);
            }
        }
    }

    /// Returns each component's sum of squares over the observed cells.
    fn parts(&self, model: &CpModel) -> Result<Vec<f64>, FitError> {
        if self.data.uneven.is_none() {
            return Ok(model.weights().iter().map(|weight| weight * weight).collect());
        }
        let mut state = State::new(&self.exact, self.rules, model.clone())?;
        state.form(Mode::A)?;
        Ok(state.equations[0].parts(state.loadings(Mode::A)))
    }
}

/// Returns whether an unfolding of the model has full rank, which proves that no smaller model equals it.
fn needs_every_component(model: &CpModel) -> Result<bool, FitError> {
    let rank = model.rank();
    let grams: Vec<_> = model.modes().map(|mode| polyad_linalg::gram(model.factor(mode))).collect();
    let mut others = vec![0.0; rank * rank];
    for mode in model.modes() {
        hadamard_without(&grams, &[mode], &mut others);
        let others = MatRef::from_column_major_slice(&others, rank, rank);
        if numerical_rank(others)? == rank && numerical_rank(grams[mode.index()].as_ref())? == rank
        {
            return Ok(true);
        }
    }
    Ok(false)
}
