//! How far a fitted model can be trusted: outliers, split halves, the jack-knife and the bootstrap.

mod bootstrap;
mod influence;
mod jackknife;
mod joint;
mod replicates;
pub(crate) mod split_half;
mod words;

use polyad_array::{ArrayView, Labelled, Mat, Matrix, Mode, Table};
use polyad_fit::Search;
use serde::{Deserialize, Serialize};

pub use self::bootstrap::{Bootstrap, Resampled};
pub(crate) use self::influence::leverages;
pub use self::influence::{Influence, Outlier};
pub use self::jackknife::Jackknife;
pub(crate) use self::replicates::Replicates;
pub use self::split_half::{Agreement, SplitHalf};
use crate::jobs::Repeated;
use crate::parts::{Part, Parts, Role};
use crate::residuals::difference;
use crate::task::Task;
use crate::{AnalysisError, Model, Parameters, Rank, Resources, Spec};

/// A refit has to settle to well within the spread of the refits, and no further.
const TOLERANCE: f64 = 1e-8;
const MAX_ITERATIONS: usize = 500;

/// Which resampling to do. If none of the three kinds is set, all are done.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Validate {
    /// The number of splits into halves.
    pub splits: Option<usize>,
    /// Whether to leave each sample out in turn.
    pub jackknife: Option<bool>,
    /// The number of bootstrap refits.
    pub bootstrap: Option<usize>,
    /// What the bootstrap draws. By default the samples, if there are five per component and at least 15.
    pub resample: Option<Resampled>,
    /// The level of the intervals; 0.95 by default.
    pub level: Option<f64>,
    /// The seed of the draws; by default that of the fit.
    pub seed: Option<u64>,
}

impl Validate {
    /// The usual number of splits.
    pub const SPLITS: usize = 10;
    /// The usual number of bootstrap refits.
    pub const BOOTSTRAP: usize = 200;
}

/// The size of the errors of one table.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Spread {
    /// The table: a mode's letter, or `shifts`.
    pub name: String,
    /// Per component, the root mean square error: for shifts in levels, else as a share of that of the loadings.
    pub by_component: Vec<f64>,
}

impl Spread {
    fn of(part: &Part, errors: &Mat<f64>) -> Self {
        let (errors, known) = (polyad_array::missing_as_zero(errors.as_ref()), part.known());
        let unit = |r: usize| match part.role {
            Role::Shifts { .. } => (known.nrows() as f64).sqrt(),
            _ => Some(known.col(r).norm_l2())
                .filter(|length| length.is_normal())
                .unwrap_or(f64::INFINITY),
        };
        Self {
            name: part.name.clone(),
            by_component: (0..known.ncols()).map(|r| errors.col(r).norm_l2() / unit(r)).collect(),
        }
    }
}

/// The result of [`Model::validate`]. What was not asked for, or cannot be judged, is `None`.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Validation {
    /// The model's name.
    pub model: &'static str,
    /// Its size.
    pub rank: Rank,
    /// The shape of the data, after cleaning.
    pub shape: Vec<usize>,
    /// The mode of the samples.
    pub samples: Mode,
    /// The seed of the draws.
    pub seed: u64,
    /// What was found, a sentence or two each.
    pub findings: Vec<String>,
    /// The samples that stand out.
    #[serde(flatten)]
    pub influence: Influence,
    /// The agreement of halves.
    pub split_half: Option<SplitHalf>,
    /// The standard errors.
    pub jackknife: Option<Jackknife>,
    /// The intervals.
    pub bootstrap: Option<Bootstrap>,
    /// The figures per level.
    #[serde(skip)]
    pub tables: Vec<Table>,
}

/// What one replicate leaves: aligned parts, and figures whose meaning is up to its kind. One whose
/// samples cannot bear the model leaves the default.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Refit {
    values: Vec<Matrix>,
    figures: Vec<f64>,
    converged: bool,
}

impl Refit {
    fn value(&self, part: usize, row: usize, column: usize) -> f64 {
        self.values.get(part).map_or(f64::NAN, |own| own.0[(row, column)])
    }
}

fn refit(task: &Task<'_>, start: &Parameters) -> Result<(Parameters, bool), AnalysisError> {
    let mut search: Search = task.search();
    search.stopping.relative = search.stopping.relative.max(TOLERANCE);
    search.stopping.max_iterations = task.spec.max_iterations.unwrap_or(MAX_ITERATIONS);
    let (found, summary) = task.fit_from(Some(start), search)?;
    Ok((found, summary.converged()))
}

impl Model {
    /// Examines the model on the data that it was fitted to. Resampling is done after preprocessing.
    ///
    /// # Errors
    ///
    /// If the data or the weights are other ones, or a setting is out of its range.
    pub fn validate(
        &self,
        data: &Labelled<'_>,
        weights: Option<&ArrayView<'_>>,
        options: &Validate,
        resources: &Resources,
    ) -> Result<Validation, AnalysisError> {
        self.require_own(data)?;
        self.training.require_weights(weights.is_some())?;
        let spec = Spec { seed: options.seed.unwrap_or(self.options.seed), ..self.options.clone() };
        let data = Labelled::new(data.array().view(), self.raw_layout().1.to_vec())?;
        resources.perform(&data, weights, &spec, |task| self.examine(task, options, resources))
    }

    fn examine(
        &self,
        task: &Task<'_>,
        options: &Validate,
        resources: &Resources,
    ) -> Result<Validation, AnalysisError> {
        self.require_same_cells(task)?;
        let (plan, mut findings) = Replicates::plan(task, &self.parameters, options)?;
        let (influence, mut tables) = influence::examine(task, &self.parameters)?;
        tables.extend(self.joint_plots()?.into_iter().flatten());

        let mut refits = plan.run(task, resources)?;
        let (resampled, left_out) =
            (refits.split_off(plan.splits + plan.jackknife), refits.split_off(plan.splits));
        let splits: Vec<_> =
            refits.into_iter().map(|own| own.figures).filter(|own| !own.is_empty()).collect();
        findings.extend(
            (splits.is_empty() && plan.splits > 0)
                .then(|| "Halves of the samples hold too little to be fitted.".to_owned()),
        );
        let parts = Parts::of(&*self.reported()?, task.spec, task.samples)?;
        let jackknife =
            (!left_out.is_empty()).then(|| jackknife::summarize(task, &parts, &left_out));
        let bootstrap = (!resampled.is_empty())
            .then(|| bootstrap::summarize(task, &parts, &resampled, plan.resampled, plan.level));
        let ((jackknife, of_jackknife), (bootstrap, of_bootstrap)) =
            (jackknife.unzip(), bootstrap.unzip());
        tables.extend([of_jackknife, of_bootstrap].into_iter().flatten().flatten());
        let mut validation = Validation {
            model: task.spec.method.name(),
            rank: self.parameters.rank(),
            shape: task.array.shape().to_vec(),
            samples: task.samples,
            seed: task.spec.seed,
            findings: Vec::new(),
            influence,
            split_half: split_half::summarize(&parts, &splits),
            jackknife,
            bootstrap,
            tables,
        };
        findings.splice(0..0, words::findings(&validation));
        validation.findings = findings;
        Ok(validation)
    }

    fn require_same_cells(&self, task: &Task<'_>) -> Result<(), AnalysisError> {
        polyad_array::ArrayError::require_shape(
            "the cleaned data",
            &self.parameters.shape(),
            task.array.shape(),
        )?;
        let unit = task.array.magnitude()?.max(f64::MIN_POSITIVE);
        let zero = polyad_array::CpModel::zeros(task.array.shape(), 1)?;
        let square = |cells: &ArrayView<'_>| zero.loss(&cells.map(|x| x / unit), task.weights);
        let left = 100.0 * square(&difference(&task.array, self.fitted()?))? / square(&task.array)?;
        let is_near = |explained: f64| (left + explained - 100.0).abs() <= 1e-3 * left + 1e-8;
        if !self.training.explained_percent.is_none_or(is_near) {
            return Err(AnalysisError::Mismatch(
                "these are not the data or the weights that the model was fitted to; read them with \
                 the same options".to_owned(),
            ));
        }
        Ok(())
    }
}
