//! A Tucker fit from checked data to a reported result.

use polyad_array::{Array, ArrayError, Freedom, Level, Mode, TuckerModel, missing_as_zero};
use polyad_linalg::kernel::{norm, scale};
use polyad_linalg::{Mat, leading_vectors};
use polyad_search::{Found, Landscape, Outcome, Random, Run, Search, Stopping, accelerate};

use super::core::CoreRules;
use super::state::{State, loss_of};
use crate::constraint::Rules;
use crate::engine::{Data, Plan, Target};
use crate::{Fit, FitError, Summary};

pub(crate) struct TuckerProblem<'a> {
    data: &'a Data<'a>,
    exact: Target<'a>,
    /// The rules that the updates enforce.
    pub(super) rules: Vec<Rules>,
    pub(super) core: CoreRules,
    pub(super) core_shape: Vec<usize>,
    pub(super) reduced: Vec<Mode>,
    pub(super) freedom: Vec<Freedom>,
    search: &'a Search,
}

impl<'a> TuckerProblem<'a> {
    pub(crate) fn new(
        data: &'a Data<'a>,
        rules: &[Rules],
        ranks: &[Option<usize>],
        core: CoreRules,
        search: &'a Search,
    ) -> Result<Self, FitError> {
        data.check_fixed(rules)?;
        let shape = data.cells.shape();
        let core_shape: Vec<_> =
            ranks.iter().zip(shape).map(|(rank, &levels)| rank.unwrap_or(levels)).collect();
        let reduced: Vec<_> =
            Mode::all(shape.len()).filter(|mode| ranks[mode.index()].is_some()).collect();
        let elements = polyad_array::cell_count(&core_shape)?;
        let unobserved =
            |mode: Mode| data.undetermined(rules).iter().filter(|level| level.mode == mode).count();
        // With zeros in the core, a component that is redundant in a full one can have its use.
        for &mode in reduced.iter().filter(|_| core.pattern.is_none()) {
            let (rank, dimensions) = (
                core_shape[mode.index()],
                rules[mode.index()].dimensions(shape[mode.index()] - unobserved(mode)),
            );
            if rank > dimensions {
                return Err(FitError::TooShort { mode, dimensions, rank });
            } else if rank > elements / rank {
                return Err(FitError::RedundantCore { mode, rank, most: elements / rank });
            }
        }
        core.check(&core_shape, &reduced, rules)?;
        let freedom: Vec<_> = rules.iter().map(|rules| core.limit(rules.freedom())).collect();
        // Loadings that can be mixed are made orthonormal at no cost, so their update need not see to it.
        let enforced = |(rules, freedom): (&Rules, &Freedom)| Rules {
            orthogonal: rules.orthogonal && *freedom != Freedom::Mix,
            ..rules.clone()
        };
        let rules = rules.iter().zip(&freedom).map(enforced).collect();
        Ok(Self {
            data,
            exact: Target::exact(data),
            rules,
            core,
            core_shape,
            reduced,
            freedom,
            search,
        })
    }

    pub(crate) fn search(&self) -> Result<Found<TuckerModel>, FitError> {
        let rank_of =
            |mode: Mode| self.reduced.contains(&mode).then(|| self.core_shape[mode.index()]);
        let ranks = Mode::all(self.rules.len())
            .map(|mode| rank_of(mode).filter(|_| self.data.uneven.is_none()));
        let plan = Plan { rules: &self.rules, ranks: ranks.collect(), tied: None };
        Target::search(self.data, &plan, self.search, |rough| {
            self.search.run(&Starts { problem: self, rough })
        })
    }

    pub(super) fn resume(&self, start: &TuckerModel) -> Result<Found<TuckerModel>, FitError> {
        ArrayError::require_shape("the start", self.data.cells.shape(), &start.shape())?;
        ArrayError::require_shape("the core of the start", &self.core_shape, start.core().shape())?;
        let mut loadings = vec![None; self.rules.len()];
        for &mode in &self.reduced {
            let own = start.factor(mode).ok_or(ArrayError::NoLoadings(mode))?;
            let fixed = self.rules[mode.index()].fixed.as_ref();
            loadings[mode.index()] = Some(missing_as_zero(fixed.map_or(own, Mat::as_ref)));
        }
        let mut core = start.core().map(|g| if g.is_nan() { 0.0 } else { g / self.data.unit });
        self.core.impose_zeros(&mut core);
        let mix_or_scale = |&own| if own == Freedom::Mix { own } else { Freedom::ScaleInPlace };
        let freedom: Vec<_> = self.freedom.iter().map(mix_or_scale).collect();
        let start = TuckerModel::new(core, loadings)?.canonical(&freedom)?;
        let mut run = Run::new(self.search.stopping, &self.search.control);
        let end = Starts { problem: self, rough: &self.exact }.refine(start, &mut run)?;
        Ok(Outcome::new(end, &run).into())
    }

    pub(super) fn hosvd(&self) -> Result<Found<TuckerModel>, FitError> {
        if self
            .data
            .weights
            .iter()
            .flat_map(Array::values)
            .any(|&weight| weight != 0.0 && weight != 1.0)
        {
            return Err(FitError::InvalidSetting(
                "the HOSVD takes no weights, other than 0 to mask a cell".to_owned(),
            ));
        }
        let mut cells = self.data.cells.view();
        if self.data.uneven.is_some() {
            let fitted = self.search()?.best.point.to_array()?;
            let fitted = fitted.in_order(cells.order());
            cells
                .values_mut()
                .iter_mut()
                .zip(fitted.values())
                .filter(|(x, _)| x.is_nan())
                .for_each(|(x, fitted)| *x = *fitted);
        }
        let mut loadings = vec![None; cells.modes()];
        let mut core = cells.view();
        for &mode in &self.reduced {
            let vectors =
                leading_vectors(cells.unfold(mode)?.as_ref(), self.core_shape[mode.index()])?;
            core = core.mode_product(mode, vectors.transpose())?;
            loadings[mode.index()] = Some(vectors);
        }
        let model = TuckerModel::new(core.into_owned(), loadings)?;
        let loss = loss_of(&self.exact, &model.to_array()?);
        Ok(Outcome::direct(model, loss).into())
    }

    /// Returns the best model in the caller's units, with its summary.
    pub(super) fn report(&self, found: Found<TuckerModel>) -> Result<Fit<TuckerModel>, FitError> {
        let model = &found.best.point;
        let mut summary = Summary::new(self.data, &self.rules, &found, &self.parts(model)?);
        summary.empty_components.clear();
        let residuals = || Ok(loss_of(&self.exact, &model.to_array()?));
        summary.separate_penalty(self.data, &self.rules, found.best.loss, residuals)?;

        let (mut core, mut loadings) = found.best.point.into_parts();
        scale(core.values_mut(), self.data.unit);
        for (mode, rules) in Mode::all(self.rules.len()).zip(&self.rules) {
            if let Some(fixed) = &rules.fixed {
                let known = missing_as_zero(fixed.as_ref());
                let length = |r: usize| {
                    Some(norm(known.col_as_slice(r))).filter(|&length| length > 0.0).unwrap_or(1.0)
                };
                let undo = Mat::from_fn(fixed.ncols(), fixed.ncols(), |r, s| {
                    f64::from(r == s) / length(r)
                });
                (core, loadings[mode.index()]) =
                    (core.mode_product(mode, undo.as_ref())?, Some(fixed.clone()));
            }
        }
        if !core.values().iter().all(|g| g.is_finite()) {
            return Err(FitError::Overflow);
        }
        for &Level { mode, index, .. } in &summary.unobserved_levels {
            if let Some(factor) = &mut loadings[mode.index()] {
                factor.row_mut(index).fill(f64::NAN);
            } else {
                let lanes = core.lanes(mode)?;
                let runs = core
                    .values_mut()
                    .chunks_exact_mut(lanes.inner)
                    .skip(index)
                    .step_by(lanes.levels);
                runs.for_each(|run| run.fill(f64::NAN));
            }
        }
        Ok(Fit { model: TuckerModel::new(core, loadings)?, summary })
    }

    /// Returns each core element's own sum of squares over the observed cells.
    fn parts(&self, model: &TuckerModel) -> Result<Vec<f64>, ArrayError> {
        let weights = self.data.uneven.as_ref().map(|_| {
            let mut weights = self.data.cells.map(|x| f64::from(!x.is_nan()));
            let given = self.data.weights.iter().flat_map(Array::values);
            weights.values_mut().iter_mut().zip(given).for_each(|(weight, given)| *weight *= given);
            weights
        });
        let squares: Vec<_> = model
            .factors()
            .map(|(mode, a)| (mode, Mat::from_fn(a.ncols(), a.nrows(), |r, i| a[(i, r)].powi(2))))
            .collect();
        let reach = match &weights {
            Some(weights) => weights.transform(
                &squares.iter().map(|(mode, m)| (*mode, m.as_ref())).collect::<Vec<_>>(),
            )?,
            None => Array::from_fn(&self.core_shape, |i| {
                squares.iter().map(|(mode, m)| m.row(i[mode.index()]).sum()).product()
            })?,
        };
        let reach = reach.in_order(model.core().order());
        Ok(model
            .core()
            .values()
            .iter()
            .zip(reach.values())
            .map(|(g, reach)| g * g * reach)
            .collect())
    }
}

struct Starts<'a> {
    problem: &'a TuckerProblem<'a>,
    rough: &'a Target<'a>,
}

impl Landscape for Starts<'_> {
    type Point = TuckerModel;
    type Error = FitError;

    fn explore(
        &self,
        _: usize,
        random: &mut Random,
        run: &mut Run<'_>,
    ) -> Result<TuckerModel, FitError> {
        let mut state = State::random(self.problem, self.rough, random)?;
        let mut point = state.point();
        if let Some(uneven) = &self.rough.data.uneven {
            // The ridge keeps components from hiding where cells are missing.
            for ridge in [3e-2, 1e-3, 0.0] {
                state.ridge = ridge * uneven.mean_weight;
                let mut warm_up = Run::new(
                    Stopping::relative(1e-4).max_iterations(15),
                    &self.problem.search.control,
                );
                accelerate(
                    &mut state,
                    &mut point,
                    &mut warm_up,
                    if ridge > 0.0 { usize::MAX } else { 0 },
                )?;
            }
        }
        state.descend(point, run)
    }

    fn refine(&self, model: TuckerModel, run: &mut Run<'_>) -> Result<TuckerModel, FitError> {
        let (core, loadings) = model.into_parts();
        let state = State::new(self.problem, &self.problem.exact, &core, loadings)?;
        let point = state.point();
        state.descend(point, run)
    }

    fn resolution(&self) -> f64 {
        self.rough.resolution()
    }
}
