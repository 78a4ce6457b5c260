//! A CP fit from checked data to a reported result.

use polyad_array::{ArrayError, CpModel, Freedom, Mode, cancelling_groups};
use polyad_linalg::kernel::{norm, scale};
use polyad_linalg::{MatRef, numerical_rank};
use polyad_search::{Found, Outcome, Run, Search, Termination, alternate};

use super::landscape::CpLandscape;
use super::state::{State, hadamard_of};
use super::tied::third_of;
use crate::constraint::Rules;
use crate::engine::{Data, Plan, Target};
use crate::{Fit, FitError, Summary};

pub(crate) struct CpProblem<'a> {
    data: &'a Data<'a>,
    pub(crate) exact: Target<'a>,
    pub(super) rules: &'a [Rules],
    pub(super) rank: usize,
    pub(super) search: &'a Search,
    /// Two modes of three that have the same loadings. The third then carries the sizes.
    pub(crate) tied: Option<[Mode; 2]>,
    /// What the canonical form may do to each mode.
    pub(crate) freedom: Vec<Freedom>,
}

impl<'a> CpProblem<'a> {
    pub(crate) fn new(
        data: &'a Data<'a>,
        rules: &'a [Rules],
        rank: usize,
        search: &'a Search,
    ) -> Result<Self, FitError> {
        if rules.iter().all(|rules| rules.fixed.is_some()) {
            return Err(FitError::AllFixed);
        }
        data.check_fixed(rules)?;
        let freedom = rules.iter().map(Rules::freedom).collect();
        Ok(Self { data, exact: Target::exact(data), rules, rank, search, tied: None, freedom })
    }

    /// Returns the mode that carries the sizes of the components.
    fn carrier(&self) -> Mode {
        let moving = self.rules.iter().take_while(|rules| rules.fixed.is_some()).count();
        self.tied.map_or(Mode::new(moving), third_of)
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
        for (mode, rules) in model.modes().zip(self.rules) {
            rules.unit_fixed().map_or(Ok(()), |fixed| adopted.set_factor(mode, fixed.as_ref()))?;
        }
        Ok(adopted)
    }

    pub(crate) fn alternate(&self, mut model: CpModel) -> Result<Found<CpModel>, FitError> {
        let mut run = Run::new(self.search.stopping, &self.search.control);
        let mut state = State::new(&self.exact, self.rules, model.clone())?;
        alternate(&mut state, model.parameters_mut(), &mut run)?;
        Ok(Outcome::new(model, &run).into())
    }

    /// Searches from a caller's model, or else from random starts.
    pub(crate) fn search_from(&self, warm: Option<&CpModel>) -> Result<Found<CpModel>, FitError> {
        match warm {
            Some(model) => self.search(Some(&self.adopt(model)?)),
            None => self.search_without_surplus(),
        }
    }

    pub(crate) fn search(&self, warm: Option<&CpModel>) -> Result<Found<CpModel>, FitError> {
        let search =
            Search { starts: self.search.starts.or(warm.map(|_| 1)), ..self.search.clone() };
        let run_on = |rough: &Target<'_>| search.run(&CpLandscape { problem: self, rough, warm });
        if warm.is_some() && search.starts == Some(1) {
            return run_on(&self.exact);
        }
        let plan = Plan {
            rules: self.rules,
            ranks: vec![Some(self.rank); self.rules.len()],
            tied: self.tied,
        };
        Target::search(self.data, &plan, &search, run_on)
    }

    /// An exact fit with components to spare can split and cancel them at will. This returns the fewest
    /// that fit exactly, and leaves the rest empty.
    pub(crate) fn search_without_surplus(&self) -> Result<Found<CpModel>, FitError> {
        let found = self.search(None)?;
        let nearly_exact = found.best.loss <= 1e-12 * self.data.total;
        if !nearly_exact
            || self.rules.iter().any(Rules::has_places)
            || needs_every_component(&found.best.point)?
        {
            return Ok(found);
        }
        for rank in 1..self.rank {
            let smaller =
                Self { tied: self.tied, ..Self::new(self.data, self.rules, rank, self.search)? };
            let mut fewer = smaller.search(None)?;
            match fewer.best.termination {
                Termination::Cancelled => break,
                Termination::Converged if self.data.is_exact_fit(fewer.best.loss) => {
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
        let mut model = found.best.point.clone();
        self.fill_unobserved(&mut model, 0.0);
        model = model.canonical_from(self.carrier(), &self.freedom)?;
        let parts = self.parts(&model)?;
        let mut summary = Summary::new(self.data, self.rules, &found, &parts);
        let residuals = || model.loss(&self.data.cells, self.data.weights.as_ref());
        summary.separate_penalty(self.data, self.rules, found.best.loss, residuals)?;
        let weights = model.weights();
        let mean_weight = self.data.total / self.data.nominal_total();
        let hidden = |&r: &usize| parts[r] < 0.05 * mean_weight * weights[r] * weights[r];
        summary.hidden_components = (0..self.rank).filter(hidden).collect();
        summary.sparse_levels = self.data.levels_with(1..self.rank);
        summary.sparse_levels.retain(|level| !self.rules[level.mode.index()].fills_gaps());
        summary.cancelling = cancelling_groups(model.relative_inner_products()?.as_ref());

        let mut units = vec![self.data.unit; self.rank];
        for (mode, rules) in model.modes().zip(self.rules) {
            if let Some(fixed) = &rules.fixed {
                model.set_factor(mode, fixed.as_ref())?;
                let known = model.with_missing_as_zero();
                let lengths = known.columns(mode).map(norm);
                units.iter_mut().zip(lengths).filter(|(_, l)| *l > 0.0).for_each(|(u, l)| *u /= l);
            }
        }
        model.columns_mut(self.carrier()).zip(units).for_each(|(column, unit)| scale(column, unit));
        if !model.factor(self.carrier()).is_all_finite() {
            return Err(FitError::Overflow);
        }
        self.fill_unobserved(&mut model, f64::NAN);
        Ok(Fit { model, summary })
    }

    fn fill_unobserved(&self, model: &mut CpModel, value: f64) {
        for level in self.data.undetermined(self.rules) {
            model.factor_mut(level.mode).row_mut(level.index).fill(value);
        }
    }

    /// Returns each component's sum of squares over the observed cells.
    fn parts(&self, model: &CpModel) -> Result<Vec<f64>, FitError> {
        if self.data.uneven.is_none() {
            return Ok(model.weights().iter().map(|weight| weight * weight).collect());
        }
        let unpenalised = vec![Rules::default(); self.rules.len()];
        let mut state = State::new(&self.exact, &unpenalised, model.clone())?;
        state.form(Mode::A)?;
        Ok(state.equations[0].parts(state.loadings(Mode::A)))
    }
}

/// Returns whether an unfolding of the model has full rank, which proves that no smaller model equals it.
fn needs_every_component(model: &CpModel) -> Result<bool, FitError> {
    let rank = model.rank();
    let grams: Vec<_> = model.modes().map(|mode| polyad_linalg::gram(model.factor(mode))).collect();
    for mode in model.modes() {
        let others = hadamard_of(&grams, &[mode]);
        let others = MatRef::from_column_major_slice(&others, rank, rank);
        if numerical_rank(others)? == rank && numerical_rank(grams[mode.index()].as_ref())? == rank
        {
            return Ok(true);
        }
    }
    Ok(false)
}
