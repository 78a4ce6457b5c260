//! A Tucker model on its way downhill.

use polyad_array::{Array, ArrayError, ArrayView, Freedom, Mode, TuckerModel};
use polyad_linalg::kernel::{dot, norm, scale};
use polyad_linalg::{Mat, MatRef, NormalSolver, gram, orthonormal_basis, product, vectorize};
use polyad_search::{Alternating, Observation, Random, Run, accelerate};

use super::problem::TuckerProblem;
use crate::FitError;
use crate::constraint::Rules;
use crate::engine::{
    NormalEquations, Patterns, Projecting, Target, random_loadings, roughness_of, sweep_modes,
    update,
};

/// One reduced mode's loadings, and the products made from them.
pub(super) struct Factor {
    loadings: Mat<f64>,
    /// The loadings as they meet the target's array.
    short: Mat<f64>,
    pub(super) gram: Mat<f64>,
    /// For a smooth mode, its strength times the Gram matrix of its second differences.
    pub(super) roughness: Option<Mat<f64>>,
    pub(super) solver: NormalSolver,
}

pub(super) struct State<'a> {
    pub(super) problem: &'a TuckerProblem<'a>,
    target: &'a Target<'a>,
    pub(super) core: Array,
    /// Per mode; `None` where it is left whole.
    pub(super) factors: Vec<Option<Factor>>,
    /// With uneven weights, this much of the model's whole sum of squares is added to the loss.
    pub(super) ridge: f64,
    /// Whether the best core is simply the data projected on orthonormal loadings. The sweep is then a
    /// subspace iteration, which needs no Gram matrices and no core among its parameters.
    projects: bool,
}

impl<'a> State<'a> {
    pub(super) fn new(
        problem: &'a TuckerProblem<'a>,
        target: &'a Target<'a>,
        core: &ArrayView<'_>,
        loadings: Vec<Option<Mat<f64>>>,
    ) -> Result<Self, FitError> {
        let plain = |mode: &Mode| {
            problem.freedom[mode.index()] == Freedom::Mix
                && problem.rules[mode.index()].smoothing.is_none()
        };
        let projects = target.data.uneven.is_none() && problem.reduced.iter().all(plain);
        let factor = |loadings: Mat<f64>| {
            let solver = NormalSolver::new(loadings.ncols());
            Factor { loadings, short: Mat::new(), gram: Mat::new(), roughness: None, solver }
        };
        let factors = loadings.into_iter().map(|loadings| loadings.map(factor)).collect();
        let core = core.in_order(target.array.order()).into_owned();
        Ok(Self { problem, target, core, factors, ridge: 0.0, projects })
    }

    pub(super) fn random(
        problem: &'a TuckerProblem<'a>,
        target: &'a Target<'a>,
        random: &mut Random,
    ) -> Result<Self, FitError> {
        let mut loadings = vec![None; problem.rules.len()];
        let shape = target.model_shape();
        for n in problem.reduced.iter().map(|mode| mode.index()) {
            loadings[n] =
                Some(random_loadings(random, &problem.rules[n], shape[n], problem.core_shape[n]));
        }
        let elements = polyad_array::cell_count(&problem.core_shape)?;
        let signed = Rules { non_negative: problem.core.non_negative, ..Rules::default() };
        let mut core = vectorize(random_loadings(random, &signed, elements, 1).as_ref());
        // Where cells are missing, what the data never reach keeps its start, so that had better be small.
        scale(&mut core, 1e-3 * target.data.total.sqrt());
        let mut core = Array::new(core, &problem.core_shape, polyad_array::Order::C)?;
        problem.core.impose_zeros(&mut core);
        Self::new(problem, target, &core, loadings)
    }

    pub(super) fn point(&self) -> Vec<f64> {
        let mut point: Vec<_> =
            self.factors.iter().flatten().flat_map(|f| vectorize(f.loadings.as_ref())).collect();
        // In units of the data, the core weighs about as much as the unit columns.
        let unit = self.target.data.total.sqrt().recip();
        point.extend(self.core.values().iter().filter(|_| !self.projects).map(|g| g * unit));
        point
    }

    fn move_to(&mut self, mut point: &[f64]) -> Result<(), FitError> {
        for &mode in &self.problem.reduced {
            let (rows, rank) = self.factor(mode)?.loadings.shape();
            let own = point.split_off(..rows * rank).unwrap_or_default();
            self.set_loadings(mode, MatRef::from_column_major_slice(own, rows, rank).to_owned())?;
        }
        let unit = self.target.data.total.sqrt();
        self.core.values_mut().iter_mut().zip(point).for_each(|(g, x)| *g = x * unit);
        Ok(())
    }

    /// Runs to the end, and returns the model at the full length of the data.
    pub(super) fn descend(
        mut self,
        mut point: Vec<f64>,
        run: &mut Run<'_>,
    ) -> Result<TuckerModel, FitError> {
        accelerate(&mut self, &mut point, run, usize::MAX)?;
        self.move_to(&point)?;
        if self.projects {
            self.core = self.project(&self.target.array, &self.problem.reduced)?;
        }
        let factors = self.factors.iter().zip(&self.target.bases);
        let loadings = factors.map(|(factor, basis)| {
            factor.as_ref().map(|f| basis.expand(f.loadings.as_ref())).transpose()
        });
        let loadings = loadings.collect::<Result<_, _>>()?;
        Ok(TuckerModel::new(self.core, loadings)?)
    }

    fn factor(&mut self, mode: Mode) -> Result<&mut Factor, ArrayError> {
        self.factors[mode.index()].as_mut().ok_or(ArrayError::NoLoadings(mode))
    }

    fn set_loadings(&mut self, mode: Mode, loadings: Mat<f64>) -> Result<(), FitError> {
        let short = self.target.bases[mode.index()].shorten(loadings.as_ref())?;
        let (smoothing, projects) = (self.problem.rules[mode.index()].smoothing, self.projects);
        let factor = self.factor(mode)?;
        if !projects {
            factor.gram = gram(loadings.as_ref());
            factor.roughness = smoothing.map(|strength| roughness_of(loadings.as_ref(), strength));
        }
        (factor.loadings, factor.short) = (loadings, short);
        Ok(())
    }

    /// Multiplies the core by a matrix of each reduced mode but `skipped`.
    pub(super) fn core_times<'s>(
        &'s self,
        skipped: Option<Mode>,
        matrix: impl Fn(Mode, &'s Factor) -> &'s Mat<f64>,
    ) -> Result<ArrayView<'s>, ArrayError> {
        let factors = Mode::all(self.factors.len())
            .zip(&self.factors)
            .filter(|(mode, _)| Some(*mode) != skipped);
        let by = factors
            .filter_map(|(mode, factor)| Some((mode, matrix(mode, factor.as_ref()?).as_ref())));
        self.core.transform(&by.collect::<Vec<_>>())
    }

    /// The core times the Gram matrices, with the roughness in place of that of one smooth mode.
    fn core_times_roughness(
        &self,
        skipped: Option<Mode>,
    ) -> impl Iterator<Item = Result<ArrayView<'_>, ArrayError>> {
        let factors = Mode::all(self.factors.len())
            .zip(&self.factors)
            .filter(move |(mode, _)| Some(*mode) != skipped);
        factors.filter_map(move |(smooth, factor)| {
            let roughness = factor.as_ref()?.roughness.as_ref()?;
            Some(self.core_times(
                skipped,
                |mode, factor| if mode == smooth { roughness } else { &factor.gram },
            ))
        })
    }

    fn equations(
        &self,
        mode: Mode,
        partial: &ArrayView<'_>,
    ) -> Result<NormalEquations<'a>, FitError> {
        let patterns = self.target.data.uneven.as_ref().map(|uneven| &uneven.patterns);
        let rhs =
            self.target.bases[mode.index()].lengthen(partial.cross_product(&self.core, mode)?)?;
        let mut equations = NormalEquations::zeros(
            rhs.nrows(),
            rhs.ncols(),
            patterns.and_then(|p| p.of_levels(mode)),
        );
        equations.rhs = vectorize(rhs.as_ref());
        let inner = |metric: &ArrayView<'_>| {
            Ok::<_, ArrayError>(vectorize(metric.cross_product(&self.core, mode)?.as_ref()))
        };
        if self.projects {
            equations.grams = inner(&self.core)?;
            return Ok(equations);
        }
        let whole = inner(&self.core_times(Some(mode), |_, factor| &factor.gram)?)?;
        if let Some(patterns) = patterns {
            let design = self.core_times(Some(mode), |_, factor| &factor.loadings)?;
            equations.unpack_grams(&weighted_grams(patterns, &design, mode)?);
        }
        equations.add_to_grams(if patterns.is_some() { self.ridge } else { 1.0 }, &whole);
        for metric in self.core_times_roughness(Some(mode)) {
            equations.add_to_grams(1.0, &inner(&metric?)?);
        }
        let smoothing = self.problem.rules[mode.index()].smoothing;
        equations.roughness =
            smoothing.map(|strength| whole.iter().map(|g| strength * g).collect());
        Ok(equations)
    }

    /// Makes the loadings orthonormal or of unit length, as far as the rules allow, at the core's expense.
    fn normalize(&mut self, mode: Mode, loadings: MatRef<'_, f64>) -> Result<Mat<f64>, FitError> {
        let (rows, rank) = loadings.shape();
        if self.problem.freedom[mode.index()] == Freedom::Mix {
            let basis = orthonormal_basis(loadings)?;
            if !self.projects {
                self.core =
                    self.core.mode_product(mode, product(basis.transpose(), loadings)?.as_ref())?;
            }
            return Ok(basis);
        }
        let length = |r: usize| {
            Some(norm(&vectorize(loadings.subcols(r, 1)))).filter(|length| length.is_normal())
        };
        let lengths: Vec<_> = (0..rank).map(|r| length(r).unwrap_or(1.0)).collect();
        let diagonal = Mat::from_fn(rank, rank, |r, s| f64::from(r == s) * lengths[r]);
        self.core = self.core.mode_product(mode, diagonal.as_ref())?;
        Ok(Mat::from_fn(rows, rank, |i, r| loadings[(i, r)] / lengths[r]))
    }

    fn fitted(&self) -> Result<ArrayView<'_>, ArrayError> {
        self.core_times(None, |_, factor| &factor.short)
    }

    /// `projection` is the target contracted with all loadings, unless the weights are uneven.
    fn observe(&self, projection: Option<&Array>) -> Result<Observation, FitError> {
        let (data, core) = (self.target.data, self.core.values());
        let whole = if self.projects {
            dot(core, core)
        } else {
            dot(core, self.core_times(None, |_, f| &f.gram)?.values())
        };
        let mut penalty = self.ridge * whole;
        for metric in self.core_times_roughness(None) {
            penalty += dot(core, metric?.values());
        }
        let explained =
            projection.map(|projection| 2.0 * dot(core, projection.values()) - whole - penalty);
        // The columns have unit length, so the core holds the sizes of the parts.
        let size = dot(core, core) / data.nominal_total();
        let seen = self
            .target
            .observe(explained, size, || Ok(loss_of(self.target, &self.fitted()?) + penalty))?;
        // A full core can make up for any loadings, so its size alone shows no divergence.
        let growth =
            if self.problem.core.pattern.is_some() { size } else { whole / data.nominal_total() };
        Ok(Observation { growth, ..seen })
    }
}

impl Projecting for State<'_> {
    fn basis(&self, mode: Mode) -> Option<MatRef<'_, f64>> {
        self.factors[mode.index()].as_ref().map(|factor| factor.short.as_ref())
    }

    fn improve(&mut self, mode: Mode, partial: &ArrayView<'_>) -> Result<(), FitError> {
        let rules = &self.problem.rules[mode.index()];
        if rules.fixed.is_some() {
            return Ok(());
        }
        if self.projects {
            self.core = self.project(partial, &[mode])?;
        }
        let mut equations = self.equations(mode, partial)?;
        let factor = self.factor(mode)?;
        let mut values = vectorize(factor.loadings.as_ref());
        update(&mut factor.solver, rules, &mut equations, &mut values)?;
        let loadings = self.normalize(
            mode,
            MatRef::from_column_major_slice(&values, equations.levels, equations.rank),
        )?;
        self.set_loadings(mode, loadings)
    }
}

impl Alternating for State<'_> {
    type Error = FitError;

    fn sweep(&mut self, point: &mut [f64]) -> Result<Observation, FitError> {
        self.move_to(point)?;
        let (target, reduced) = (self.target, &self.problem.reduced);
        let mut projection = sweep_modes(&target.array, reduced, self)?;
        if target.data.uneven.is_some() {
            let mut completed = self.fitted()?.into_owned();
            target.data.complete(completed.values_mut());
            projection = self.project(&completed, reduced)?;
        }
        if self.projects {
            self.core.clone_from(&projection);
        } else {
            self.update_core(&projection)?;
        }
        point.copy_from_slice(&self.point());
        self.observe(target.data.uneven.is_none().then_some(&projection))
    }
}

/// Returns the weighted sum of squares of the residuals of `fitted` on the target.
pub(super) fn loss_of(target: &Target<'_>, fitted: &ArrayView<'_>) -> f64 {
    if target.is_exact() {
        return target.data.loss_of(fitted);
    }
    fitted
        .in_order(target.array.order())
        .values()
        .iter()
        .zip(target.array.values())
        .map(|(fitted, x)| (x - fitted).powi(2))
        .sum()
}

/// Returns `Σ w z[r] z[s]` per pattern of `mode`, packed by pairs, where `z` is a fibre of `design`.
fn weighted_grams(
    patterns: &Patterns,
    design: &ArrayView<'_>,
    mode: Mode,
) -> Result<Vec<f64>, FitError> {
    let lanes = design.lanes(mode)?;
    let mut pairs = design.zeros_with(mode, lanes.levels * (lanes.levels + 1) / 2)?;
    let mut outputs = pairs.values_mut().chunks_exact_mut(lanes.inner);
    for block in design.values().chunks_exact(lanes.block()) {
        for (r, first) in block.chunks_exact(lanes.inner).enumerate() {
            for (second, out) in block.chunks_exact(lanes.inner).take(r + 1).zip(&mut outputs) {
                out.iter_mut().zip(first).zip(second).for_each(|((out, a), b)| *out = a * b);
            }
        }
    }
    for other in Mode::all(design.modes()).filter(|&other| other != mode) {
        if patterns.distinct.shape()[other.index()] < design.shape()[other.index()] {
            pairs = patterns.pool(&pairs, other)?;
        }
    }
    Ok(vectorize(patterns.distinct.cross_product(&pairs, mode)?.as_ref()))
}
