//! Where CP's starts come from, and how they descend.

use polyad_array::random::{normal, uniform};
use polyad_array::{CpModel, Mode};
use polyad_linalg::kernel::{norm, scale};
use polyad_search::{Control, Landscape, Random, Run, Stopping, accelerate, alternate, damp};

use super::gauss_newton::GaussNewton;
use super::state::State;
use super::target::Target;
use crate::FitError;
use crate::constraint::Rules;

pub(super) struct CpLandscape<'a> {
    pub(super) exact: &'a Target<'a>,
    /// What random starts descend on.
    pub(super) rough: &'a Target<'a>,
    pub(super) rules: &'a [Rules],
    pub(super) rank: usize,
    /// Takes the place of start 0.
    pub(super) warm: Option<&'a CpModel>,
    pub(super) control: &'a Control,
}

impl Landscape for CpLandscape<'_> {
    type Point = CpModel;
    type Error = FitError;

    fn explore(
        &self,
        start: usize,
        random: &mut Random,
        run: &mut Run<'_>,
    ) -> Result<CpModel, FitError> {
        if let Some(warm) = self.warm.filter(|_| start == 0) {
            return self.resume(warm, random, run);
        }
        let mut model = self.random_model(random)?;
        // Either kind of start finds optima that the other misses.
        if self.rules.iter().any(Rules::has_sign) && start % 2 == 1 {
            let relax =
                |rules: &Rules| Rules { non_negative: false, unimodal: false, ..rules.clone() };
            self.warm_up(&mut model, &self.rules.iter().map(relax).collect::<Vec<_>>(), 1e-2)?;
            orient(&mut model, self.rules);
        }
        if self.exact.data.uneven.is_some() {
            self.warm_up(&mut model, self.rules, 3e-2)?;
            self.warm_up(&mut model, self.rules, 1e-3)?;
        }
        self.rough.expand(&descend(self.rough, self.rules, model, run)?)
    }

    fn refine(&self, model: CpModel, run: &mut Run<'_>) -> Result<CpModel, FitError> {
        descend(self.exact, self.rules, model, run)
    }

    fn resolution(&self) -> f64 {
        self.exact.data.resolution()
    }
}

impl CpLandscape<'_> {
    fn random_model(&self, random: &mut Random) -> Result<CpModel, FitError> {
        let mut model = CpModel::zeros(&self.rough.model_shape(), self.rank)?;
        let length = (self.exact.data.total / self.rank as f64).powf(0.5 / self.rules.len() as f64);
        for (mode, rules) in model.modes().zip(self.rules) {
            for column in model.columns_mut(mode) {
                column.fill_with(|| {
                    if rules.has_sign() { uniform(random, 0.0, 1.0) } else { normal(random) }
                });
                scale(column, length / norm(column));
            }
        }
        impose_fixed(&mut model, self.rules)?;
        Ok(model)
    }

    /// Takes a few sweeps on an easier problem. From noise, constraints with a sign tend to kill a
    /// component or trap a peak, so `rules` may leave them out. And components tend to hide where cells
    /// are missing and grow there, which the `ridge` prevents.
    fn warm_up(&self, model: &mut CpModel, rules: &[Rules], ridge: f64) -> Result<(), FitError> {
        let mut state = State::new(self.rough, rules, model.clone())?;
        state.ridge =
            self.exact.data.uneven.as_ref().map_or(0.0, |uneven| ridge * uneven.mean_weight);
        let mut run = Run::new(Stopping::relative(1e-4).max_iterations(30), self.control);
        accelerate(&mut state, model.parameters_mut(), &mut run, usize::MAX)
    }

    /// Descends from the caller's start. One that does not move may be a saddle, so it is also pushed.
    fn resume(
        &self,
        warm: &CpModel,
        random: &mut Random,
        run: &mut Run<'_>,
    ) -> Result<CpModel, FitError> {
        let mut second_run = run.clone();
        let model = descend(self.exact, self.rules, warm.clone(), run)?;
        if run.iterations() > 3 {
            return Ok(model);
        }
        let mut pushed = model.clone();
        for mode in model.modes().filter(|mode| self.rules[mode.index()].fixed.is_none()) {
            for column in pushed.columns_mut(mode) {
                let spread = 0.2 * norm(column) / (column.len() as f64).sqrt();
                column.iter_mut().for_each(|x| *x += spread * normal(random));
            }
        }
        // Plain sweeps slide off a saddle, where extrapolation could jump back onto it.
        let mut state = State::new(self.exact, self.rules, pushed.clone())?;
        let mut slide = Run::new(Stopping::relative(0.0).max_iterations(10), self.control);
        alternate(&mut state, pushed.parameters_mut(), &mut slide)?;
        if slide.current().loss >= run.current().loss * (1.0 - 1e-6) - self.resolution() {
            return Ok(model);
        }
        std::mem::swap(run, &mut second_run);
        descend(self.exact, self.rules, pushed, run)
    }
}

/// Takes accelerated sweeps, which are cheap and settle most problems, in turns with damped steps, which
/// cross the swamps where sweeps crawl.
fn descend(
    target: &Target<'_>,
    rules: &[Rules],
    mut model: CpModel,
    run: &mut Run<'_>,
) -> Result<CpModel, FitError> {
    let mut state = State::new(target, rules, model.clone())?;
    let sweeps = if GaussNewton::applies_to(&state) { 64 } else { usize::MAX };
    let mut turn: usize = 32;
    while run.termination().is_none() {
        accelerate(&mut state, model.parameters_mut(), run, sweeps)?;
        if run.termination().is_none() {
            let mut steps = GaussNewton::new(&mut state, model.parameters());
            damp(&mut steps, run, turn)?;
            model = steps.current;
            turn = turn.saturating_mul(2);
        }
    }
    Ok(model)
}

/// Puts in the fixed loadings, scaled to unit columns so that their units do not matter.
pub(super) fn impose_fixed(model: &mut CpModel, rules: &[Rules]) -> Result<(), FitError> {
    for (mode, rules) in model.modes().zip(rules) {
        if let Some(fixed) = &rules.fixed {
            model.set_factor(mode, fixed.0.as_ref())?;
            for column in model.columns_mut(mode) {
                let length = norm(column).max(f64::MIN_POSITIVE);
                column.iter_mut().for_each(|x| *x /= length);
            }
        }
    }
    Ok(())
}

/// Reflects the columns of modes with a sign so that they lean positive. A mode without a sign makes up
/// for it, if there is one.
fn orient(model: &mut CpModel, rules: &[Rules]) {
    let rules_of = |mode: &Mode| &rules[mode.index()];
    let mut signs = vec![1.0; model.rank()];
    for mode in model.modes().filter(|mode| rules_of(mode).has_sign()) {
        for (column, sign) in model.columns_mut(mode).zip(&mut signs) {
            let lean = column.iter().map(|x| x * x.abs()).sum::<f64>().signum();
            scale(column, lean);
            *sign *= lean;
        }
    }
    let signless = |mode: &Mode| !rules_of(mode).has_sign() && rules_of(mode).fixed.is_none();
    if let Some(mode) = model.modes().find(signless) {
        model.columns_mut(mode).zip(signs).for_each(|(column, sign)| scale(column, sign));
    }
}
