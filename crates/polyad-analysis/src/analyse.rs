//! Running a [`Spec`] on data.

use std::sync::{Arc, Mutex};
use std::time::Instant;

use polyad_array::{Array, ArrayView, Labelled};
use polyad_fit::{Control, Search, Summary};
use serde::Serialize;

use crate::jobs::Sender;
use crate::task::Task;
use crate::verdict::settle;
use crate::{
    AnalysisError, Method, Model, Parameters, Rank, ShiftReport, Spec, Training, Verdict, Workers,
};

/// What an analysis may use, and who watches it. None of it changes the result.
#[derive(Clone, Debug, Default)]
pub struct Resources {
    /// The number of threads; by default those of the current rayon pool, which has one per core.
    pub threads: Option<usize>,
    /// Progress and cancelling.
    pub control: Control,
    /// Other processes that take over the starts of a fit, the sizes of a scan and the replicates of a validation.
    pub workers: Option<Arc<dyn Workers>>,
}

impl Resources {
    /// The most threads of one analysis.
    pub const MAX_THREADS: usize = 1024;

    /// Prepares the data and does some work on them.
    pub(crate) fn perform<T: Send>(
        &self,
        data: &Labelled<'_>,
        weights: Option<&ArrayView<'_>>,
        spec: &Spec,
        work: impl FnOnce(&Task<'_>) -> Result<T, AnalysisError> + Send,
    ) -> Result<T, AnalysisError> {
        self.install(|| Task::with(data, weights, spec, &self.control, work))
    }

    pub(crate) fn install<T: Send>(
        &self,
        work: impl FnOnce() -> Result<T, AnalysisError> + Send,
    ) -> Result<T, AnalysisError> {
        let Some(threads) = self.threads else { return work() };
        if !(1..=Self::MAX_THREADS).contains(&threads) {
            let most = Self::MAX_THREADS;
            let message = format!("the number of threads must be from 1 to {most}, not {threads}");
            return Err(AnalysisError::InvalidSetting(message));
        }
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build();
        pool.map_err(|error| AnalysisError::Threads(error.to_string()))?.install(work)
    }
}

/// Wall-clock times.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Seconds {
    /// From the array in memory to the final model: threads, preprocessing and all starts.
    pub fit: f64,
    /// From there to the verdict.
    pub verdict: f64,
}

/// What is known of a fit besides its parameters: what `summary.json` holds.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Report {
    /// The model's name.
    pub model: &'static str,
    /// Its size.
    pub rank: Rank,
    /// The shape of the data.
    pub shape: Vec<usize>,
    /// Whether the best run converged.
    pub converged: bool,
    /// How well the model fits, and how the search went.
    #[serde(flatten)]
    pub fit: Summary,
    /// For a shifted model, what the shifts bring.
    #[serde(flatten)]
    pub shifted: Option<ShiftReport>,
    /// Whether to believe it.
    pub verdict: Verdict,
    /// How long it took.
    pub seconds: Seconds,
}

/// The result of an analysis.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Analysis {
    /// The fitted model.
    pub model: Model,
    /// What is known of it.
    pub report: Report,
    /// For a shifted model, the prepared data with the shifts taken out.
    pub aligned: Option<Array>,
}

/// Preprocesses `data`, fits the model of `spec` and judges the fit.
///
/// # Errors
///
/// If the data cannot be prepared or the model cannot be fitted to them. The message uses their labels.
pub fn analyse(
    data: &Labelled<'_>,
    spec: &Spec,
    resources: &Resources,
) -> Result<Analysis, AnalysisError> {
    analyse_weighted(data, None, spec, resources)
}

/// Like [`analyse`], with a weight per cell. The weights apply to the preprocessed cells; those of weight
/// 0 are left out of the preprocessing too.
///
/// # Errors
///
/// As for [`analyse`], and if the weights have another shape or a negative or non-finite cell.
pub fn analyse_weighted(
    data: &Labelled<'_>,
    weights: Option<&ArrayView<'_>>,
    spec: &Spec,
    resources: &Resources,
) -> Result<Analysis, AnalysisError> {
    let began = Instant::now();
    resources.perform(data, weights, spec, |task| run(task, resources, began))
}

fn run(task: &Task<'_>, resources: &Resources, began: Instant) -> Result<Analysis, AnalysisError> {
    let Task { array, weights, axes, spec, control, .. } = task;
    let sender = |workers| {
        Arc::new(Sender { workers, spec: (*spec).clone(), earlier: Mutex::default() }) as _
    };
    let search = Search { relay: resources.workers.clone().map(sender), ..task.search() };
    let (mut parameters, mut fit) = task.fit_from(None, search)?;
    let settled = settle(task, &mut parameters, &mut fit)?;
    let fit_time = began.elapsed() - settled.judging;

    let (mut shifted, mut aligned) = (None, None);
    if let (Method::Shifted(options), Parameters::Shifted(model)) = (&spec.method, &parameters) {
        shifted = Some(ShiftReport::new(options, (model, &fit), (array, *weights), control)?);
        aligned = Some(model.aligned(array)?);
    }
    fit.unobserved_levels
        .iter_mut()
        .chain(&mut fit.sparse_levels)
        .for_each(|level| level.label_from(axes));
    let model = Model {
        options: (*spec).clone(),
        raw: task.raw.cloned(),
        preprocessing: task.preprocessing.clone(),
        axes: axes.to_vec(),
        samples: task.samples,
        training: Training::new(task, &parameters, &fit)?,
        parameters,
    };
    let verdict = Verdict::of_fit(task, &model, &fit, &settled, shifted.as_ref())?;
    let report = Report {
        model: spec.method.name(),
        rank: model.parameters.rank(),
        shape: array.shape().to_vec(),
        converged: fit.converged(),
        fit,
        shifted,
        verdict,
        seconds: Seconds {
            fit: fit_time.as_secs_f64(),
            verdict: (began.elapsed() - fit_time).as_secs_f64(),
        },
    };
    Ok(Analysis { model, report, aligned })
}
