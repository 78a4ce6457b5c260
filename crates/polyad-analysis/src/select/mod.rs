//! Choosing the size of a model: a scan of ranks, and a recommendation with its reasons.

mod consistency;
mod held_out;
mod hull;
mod recommend;

use polyad_array::{ArrayView, Labelled};
use serde::{Deserialize, Serialize};

pub use self::consistency::core_consistency;
use self::held_out::HeldOut;
use crate::jobs::{Kind, Repeated};
use crate::task::{Task, unless_too_little};
use crate::validate::split_half;
use crate::verdict::settle;
use crate::{AnalysisError, Method, Parameters, Rank, Resources, Spec};

/// A scan compares fits by a few digits, and its larger models crawl, so it stops sooner than a fit.
const TOLERANCE: f64 = 1e-7;
const MAX_ITERATIONS: usize = 500;

/// Models that are too large have optima without number, and would draw all the extra starts that a fit allows.
const STARTS: usize = 10;
const SHIFTED_STARTS: usize = 4;

/// One size of a model, with the evidence on it. What does not apply, or cannot be judged, is `None`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Candidate {
    /// Its size.
    pub rank: Rank,
    /// The percentage of the sum of squares that it explains.
    pub explained_percent: f64,
    /// The same for cells that were held out of a second fit.
    pub held_out_percent: Option<f64>,
    /// See [`core_consistency`].
    pub core_consistency: Option<f64>,
    /// The least congruence between the components of two halves of the samples.
    pub split_half: Option<f64>,
    /// How many starts reached the best fit, and how many ran.
    pub starts: [usize; 2],
    /// Whether components cancel each other.
    pub degenerate: bool,
    /// The squared error of each held-out cell, relative to their sum of squares.
    #[serde(skip)]
    errors: Vec<f64>,
}

/// The result of [`select`].
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Selection {
    /// The model's name.
    pub model: &'static str,
    /// The shape of the data.
    pub shape: Vec<usize>,
    /// The size that the evidence supports best.
    pub recommended_rank: Rank,
    /// Whether some of the evidence points elsewhere.
    pub mixed: bool,
    /// Why, in sentences.
    pub reasons: Vec<String>,
    /// The sizes from small to large; for Tucker models, the best of each total number of components.
    pub candidates: Vec<Candidate>,
}

/// Fits every size of a model up to that in `spec`, and recommends one.
///
/// # Errors
///
/// If the data cannot be prepared, or one of the sizes cannot be fitted.
pub fn select(
    data: &Labelled<'_>,
    weights: Option<&ArrayView<'_>>,
    spec: &Spec,
    resources: &Resources,
) -> Result<Selection, AnalysisError> {
    let mut spec = spec.clone();
    spec.starts.get_or_insert(if matches!(spec.method, Method::Shifted(_)) {
        SHIFTED_STARTS
    } else {
        STARTS
    });
    spec.tolerance.get_or_insert(TOLERANCE);
    spec.max_iterations.get_or_insert(MAX_ITERATIONS);
    resources.perform(data, weights, &spec, |task| scan(task, resources))
}

/// The sizes of a scan, as numbered pieces of work.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Scan(Vec<Method>);

impl From<Scan> for Kind {
    fn from(scan: Scan) -> Self {
        Self::Scan(scan)
    }
}

impl Repeated for Scan {
    type Outcome = (Candidate, Vec<f64>);

    fn count(&self) -> usize {
        self.0.len()
    }

    fn begin<'t>(
        &'t self,
        task: &'t Task<'_>,
    ) -> Result<impl Fn(usize) -> Result<Self::Outcome, AnalysisError> + Sync + 't, AnalysisError>
    {
        let held_out = task.spec.method.components().map(|_| HeldOut::draw(task)).transpose()?;
        Ok(move |number: usize| {
            let spec = Spec { method: self.0[number].clone(), ..task.spec.clone() };
            candidate(
                &Task { spec: &spec, ..task.on(task.array.view(), task.weights) },
                held_out.as_ref(),
            )
        })
    }
}

fn scan(task: &Task<'_>, resources: &Resources) -> Result<Selection, AnalysisError> {
    let method = &task.spec.method;
    let judged = Scan(method.sizes_up_to(task.array.shape())?).run(task, resources)?;
    let mut candidates: Vec<_> =
        judged.into_iter().map(|(own, errors)| Candidate { errors, ..own }).collect();
    let choice = if method.components().is_some() {
        recommend::by_evidence(&candidates)
    } else {
        let observed = task.array.values().iter().filter(|cell| !cell.is_nan()).count();
        hull::elbow(&mut candidates, task.array.shape(), observed)
    };
    Ok(Selection {
        model: method.name(),
        shape: task.array.shape().to_vec(),
        recommended_rank: candidates[choice.index].rank.clone(),
        mixed: !choice.doubts.is_empty(),
        reasons: [choice.reasons, choice.doubts].concat(),
        candidates,
    })
}

/// A candidate by its place, with what speaks for and against it.
struct Choice {
    index: usize,
    reasons: Vec<String>,
    doubts: Vec<String>,
}

/// Also returns the errors of the held-out cells.
fn candidate(
    task: &Task<'_>,
    held_out: Option<&HeldOut>,
) -> Result<(Candidate, Vec<f64>), AnalysisError> {
    let (mut parameters, mut fit) = task.fit()?;
    settle(task, &mut parameters, &mut fit)?;
    let errors =
        unless_too_little(held_out.map(|cells| cells.errors(task, &parameters)).transpose())?
            .flatten()
            .unwrap_or_default();
    let core_consistency = match &parameters {
        Parameters::Cp(model) if task.array.modes() > 2 => core_consistency(model, &task.array)?,
        _ => None,
    };
    let has_sources = held_out.is_some() && !matches!(task.spec.method, Method::Pca { .. });
    let halves = (has_sources && split_half::can_split(task, &parameters))
        .then(|| split_half::split(task, &parameters, 0));
    let candidate = Candidate {
        rank: parameters.rank(),
        explained_percent: fit.explained_percent,
        held_out_percent: (!errors.is_empty()).then(|| 100.0 * (1.0 - errors.iter().sum::<f64>())),
        core_consistency,
        split_half: unless_too_little(halves.transpose())?
            .flatten()
            .map(|each| each.into_iter().fold(1.0, f64::min)),
        starts: [fit.starts.at_best, fit.starts.run],
        degenerate: !fit.cancelling.is_empty(),
        errors: Vec::new(),
    };
    Ok((candidate, errors))
}
