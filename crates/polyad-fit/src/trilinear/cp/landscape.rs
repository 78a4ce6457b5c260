//! Where CP's starts come from, and how they descend.

use polyad_array::random::normal;
use polyad_array::{CpModel, Mat, Mode, best_partners};
use polyad_linalg::kernel::{norm, scale};
use polyad_search::{Landscape, Random, Run, Stopping, accelerate, alternate, damp};

use super::gauss_newton::GaussNewton;
use super::problem::CpProblem;
use super::state::State;
use crate::FitError;
use crate::constraint::Rules;
use crate::engine::{Basis, Target, lean, random_loadings};

pub(super) struct CpLandscape<'a> {
    pub(super) problem: &'a CpProblem<'a>,
    /// What random starts descend on.
    pub(super) rough: &'a Target<'a>,
    /// Takes the place of start 0.
    pub(super) warm: Option<&'a CpModel>,
}

impl Landscape for CpLandscape<'_> {
    type Point = CpModel;
    type Error = FitError;

    /// The starts are of several kinds, each of which finds optima that the others miss.
    fn explore(
        &self,
        start: usize,
        random: &mut Random,
        run: &mut Run<'_>,
    ) -> Result<CpModel, FitError> {
        if let Some(warm) = self.warm.filter(|_| start == 0) {
            return self.resume(warm, random, run);
        }
        let rules = self.problem.rules;
        let mut model = self.random_model(random)?;
        let grown =
            start % 3 == 2 && !rules.iter().any(|rules| rules.has_places() || rules.has_sign());
        if grown {
            self.grow(&mut model)?;
        }
        if start % 2 == 1 && rules.iter().any(|rules| rules.has_sign() || rules.zeros.is_some()) {
            let relax = |rules: &Rules| Rules {
                non_negative: false,
                unimodal: false,
                zeros: None,
                ..rules.clone()
            };
            self.warm_up(&mut model, &rules.iter().map(relax).collect::<Vec<_>>(), 1e-2, 30)?;
            orient(&mut model, rules);
            model = seat(&model, rules)?;
        }
        if self.rough.data.uneven.is_some() && !grown {
            self.warm_up(&mut model, rules, 3e-2, 30)?;
            self.warm_up(&mut model, rules, 1e-3, 30)?;
        }
        let model = self.descend(self.rough, model, run)?;
        let expand = |(mode, basis): (Mode, &Basis)| basis.expand(model.factor(mode));
        Ok(CpModel::new(
            &model.modes().zip(&self.rough.bases).map(expand).collect::<Result<Vec<_>, _>>()?,
        )?)
    }

    fn refine(&self, model: CpModel, run: &mut Run<'_>) -> Result<CpModel, FitError> {
        self.descend(&self.problem.exact, model, run)
    }

    fn resolution(&self) -> f64 {
        self.rough.resolution()
    }
}

impl CpLandscape<'_> {
    fn state<'s>(
        &self,
        target: &'s Target<'s>,
        rules: &'s [Rules],
        model: &CpModel,
    ) -> Result<State<'s>, FitError> {
        let mut state = State::new(target, rules, model.clone())?;
        state.tied = self.problem.tied;
        Ok(state)
    }

    fn side_run(&self, tolerance: f64, sweeps: usize) -> Run<'_> {
        Run::new(Stopping::relative(tolerance).max_iterations(sweeps), &self.problem.search.control)
    }

    fn random_model(&self, random: &mut Random) -> Result<CpModel, FitError> {
        let CpProblem { rules, rank, .. } = *self.problem;
        let mut model = CpModel::zeros(&self.rough.model_shape(), rank)?;
        let moving = rules.iter().filter(|rules| rules.fixed.is_none()).count();
        let length = (self.rough.data.total / rank as f64).powf(0.5 / moving as f64);
        for (mode, rules) in model.modes().zip(rules) {
            model.set_factor(
                mode,
                random_loadings(random, rules, model.shape()[mode.index()], rank).as_ref(),
            )?;
            model
                .columns_mut(mode)
                .filter(|_| rules.fixed.is_none())
                .for_each(|column| scale(column, length));
        }
        Ok(model)
    }

    /// Fits 1, 2, 4, … of the components first. Where one source dwarfs the others, components that start
    /// together all chase it, and then cancel each other.
    fn grow(&self, model: &mut CpModel) -> Result<(), FitError> {
        let rank = model.rank();
        for fitted in (0..).map(|power| 1 << power).take_while(|&fitted| fitted < rank) {
            let mut part = model.select(&(0..fitted).map(Some).collect::<Vec<_>>())?;
            self.warm_up(&mut part, self.problem.rules, 0.0, 10)?;
            model.modes().for_each(|mode| {
                model.factor_mut(mode).subcols_mut(0, fitted).copy_from(part.factor(mode))
            });
        }
        Ok(())
    }

    /// Takes a few sweeps on an easier problem. From noise, constraints with a sign tend to kill a
    /// component or trap a peak, so `rules` may leave them out. And components tend to hide where cells
    /// are missing and grow there, which the `ridge` prevents.
    fn warm_up(
        &self,
        model: &mut CpModel,
        rules: &[Rules],
        ridge: f64,
        sweeps: usize,
    ) -> Result<(), FitError> {
        let mut state = self.state(self.rough, rules, model)?;
        state.ridge =
            self.rough.data.uneven.as_ref().map_or(0.0, |uneven| ridge * uneven.mean_weight);
        accelerate(&mut state, model.parameters_mut(), &mut self.side_run(1e-4, sweeps), usize::MAX)
    }

    /// Descends from the caller's start. One that does not move may be a saddle, so it is also pushed.
    fn resume(
        &self,
        warm: &CpModel,
        random: &mut Random,
        run: &mut Run<'_>,
    ) -> Result<CpModel, FitError> {
        let (exact, rules, fresh_run) = (&self.problem.exact, self.problem.rules, run.clone());
        let model = self.descend(exact, warm.clone(), run)?;
        if run.iterations() > 3 {
            return Ok(model);
        }
        let mut pushed = model.clone();
        for mode in model.modes().filter(|mode| rules[mode.index()].fixed.is_none()) {
            for column in pushed.columns_mut(mode) {
                let spread = 0.2 * norm(column) / (column.len() as f64).sqrt();
                column.iter_mut().for_each(|x| *x += spread * normal(random));
            }
        }
        // Plain sweeps slide off a saddle, where extrapolation could jump back onto it.
        let mut slide = self.side_run(0.0, 10);
        alternate(&mut self.state(exact, rules, &pushed)?, pushed.parameters_mut(), &mut slide)?;
        if slide.current().loss >= run.current().loss * (1.0 - 1e-6) - exact.resolution() {
            return Ok(model);
        }
        *run = fresh_run;
        self.descend(exact, pushed, run)
    }

    /// Takes accelerated sweeps, which are cheap and settle most problems, in turns with damped steps, which
    /// cross the swamps where sweeps crawl.
    fn descend(
        &self,
        target: &Target<'_>,
        mut model: CpModel,
        run: &mut Run<'_>,
    ) -> Result<CpModel, FitError> {
        let mut state = self.state(target, self.problem.rules, &model)?;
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
}

/// Reflects the columns of modes with a sign so that they lean positive. A mode without a sign makes up
/// for it, if there is one.
fn orient(model: &mut CpModel, rules: &[Rules]) {
    let mut signs = vec![1.0; model.rank()];
    for mode in model.modes().filter(|mode| rules[mode.index()].has_sign()) {
        for (column, sign) in model.columns_mut(mode).zip(&mut signs) {
            *sign *= lean(column);
            scale(column, lean(column));
        }
    }
    if let Some(mode) = model.modes().find(|mode| rules[mode.index()].freedom().reflects()) {
        model.columns_mut(mode).zip(signs).for_each(|(column, sign)| scale(column, sign));
    }
}

/// Moves each component to the place whose pattern of zeros suits it best.
fn seat(model: &CpModel, rules: &[Rules]) -> Result<CpModel, FitError> {
    if rules.iter().any(|rules| rules.fixed.is_some()) {
        return Ok(model.clone());
    }
    let lost = |place: usize, r: usize| -> f64 {
        let in_mode = |(mode, rules): (Mode, &Rules)| {
            let column = model.columns(mode).nth(r)?;
            let zeros = &rules.zeros.as_ref()?[place * column.len()..];
            let held: f64 =
                column.iter().zip(zeros).filter(|(_, zero)| **zero).map(|(x, _)| x * x).sum();
            Some(held / norm(column).powi(2).max(f64::MIN_POSITIVE))
        };
        model.modes().zip(rules).filter_map(in_mode).sum()
    };
    let scores = Mat::from_fn(model.rank(), model.rank(), |place, r| -lost(place, r));
    Ok(model.select(&best_partners(scores.as_ref())?)?)
}
