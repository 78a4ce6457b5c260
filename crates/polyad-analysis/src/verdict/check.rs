//! The verdict on loadings from another program.

use polyad_array::{ArrayError, ArrayView, CpModel, Labelled, Mode};
use polyad_fit::{Constraint, Cp, FitError, Termination};
use polyad_linalg::kernel::{dot, norm, scale};
use polyad_stationary::Point;
use polyad_theory::degeneracy::{Course, groups};
use serde::Serialize;

use super::{Verdict, words};
use crate::task::Task;
use crate::{AnalysisError, IndscalOptions, Method, Parameters, Resources, Spec};

/// How well given loadings fit, and whether to believe them.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Check {
    /// The model's name.
    pub model: &'static str,
    /// The number of components.
    pub rank: usize,
    /// The shape of the data.
    pub shape: Vec<usize>,
    /// The loss of the loadings; infinite if that overflows.
    pub loss: f64,
    /// The percentage of the sum of squares that they explain.
    pub explained_percent: f64,
    /// Unless they are a minimum, the percentage that a fit reaches from them.
    pub continued_percent: Option<f64>,
    /// Whether to believe them.
    pub verdict: Verdict,
}

/// Judges `loadings` as a solution of the CP or INDSCAL model of `spec`, after its preprocessing.
///
/// If all their columns have length 1, the sizes of the components are taken to be missing and are estimated.
///
/// # Errors
///
/// If the model is another, the loadings do not match the data or break the constraints, or the data are unusable.
pub fn check(
    data: &Labelled<'_>,
    weights: Option<&ArrayView<'_>>,
    spec: &Spec,
    loadings: &CpModel,
    resources: &Resources,
) -> Result<Check, AnalysisError> {
    let (Method::Cp { rank } | Method::Indscal(IndscalOptions { rank, .. })) = spec.method else {
        return Err(AnalysisError::InvalidSetting(
            "only the loadings of cp and indscal can be checked".into(),
        ));
    };
    ArrayError::require_shape("the number of components", &[rank], &[loadings.rank()])?;
    resources.perform(data, weights, spec, |task| judge(task, loadings.clone()))
}

fn judge(task: &Task<'_>, mut model: CpModel) -> Result<Check, AnalysisError> {
    ArrayError::require_shape("the rows of the loadings", task.array.shape(), model.shape())?;
    for (level, length) in
        task.preprocessing.sample_lengths().iter().flat_map(|step| step.values.values()).enumerate()
    {
        model.factor_mut(task.samples).row_mut(level).iter_mut().for_each(|score| *score /= length);
    }
    task.objective()?.require_feasible(&model)?;
    let mut notes = Vec::new();
    let known = model.with_missing_as_zero();
    if known.modes().all(|mode| known.columns(mode).all(|column| (norm(column) - 1.0).abs() < 0.01))
    {
        estimate_sizes(task, &mut model)?;
        notes.push(
            "All columns have length 1, so the sizes of the components were estimated.".to_owned(),
        );
    }
    let unit = task.array.magnitude()?;
    let (cells, mut shrunk) = (task.array.map(|x| x / unit), model.with_missing_as_zero());
    shrunk.columns_mut(Mode::A).flatten().for_each(|x| *x /= unit);
    let (loss, total) = (
        shrunk.loss(&cells, task.weights)?,
        CpModel::zeros(model.shape(), 1)?.loss(&cells, task.weights)?,
    );
    if !(loss.is_finite() && total > 0.0) {
        let why = "the data are all zero, or the loadings are out of all proportion to them";
        return Err(AnalysisError::InvalidSetting(why.into()));
    }
    let explained_percent = 100.0 * (1.0 - loss / total);

    let classification = task.classify(&model)?;
    let mut point = classification.as_ref().map_or(Point::NotAssessed, |found| found.point);
    let (mut course, mut continued_percent) =
        (Course::between(&model, &model, Termination::Converged)?, None);
    if point != Point::Minimum {
        let start = classification
            .as_ref()
            .and_then(|found| found.descent.as_ref())
            .map_or(&model, |descent| &descent.model);
        if let (Parameters::Cp(end), fit) =
            task.fit_from(Some(&Parameters::Cp(start.clone())), task.search())?
        {
            continued_percent = Some(fit.explained_percent);
            course = Course::between(&model, &end, fit.termination)?;
            if point == Point::NotAssessed
                && fit.explained_percent - explained_percent
                    > 0.01 * (100.0 - explained_percent) + 1e-6
            {
                point = Point::NotStationary;
            }
        }
    }
    if groups(&model)?.is_empty() {
        // That a fit cancels where it ends says nothing against these components.
        course = if course == Course::Bounded { Course::Sound } else { course };
    } else if course == Course::Diverging {
        point = Point::Degenerate;
    }
    let mut verdict = Verdict { notes, ..Verdict::new(point, course, classification.as_ref()) };
    verdict.examine_components(task, &model)?;
    verdict.summary = words::summary(&verdict, task, None)?;

    Ok(Check {
        model: task.spec.method.name(),
        rank: model.rank(),
        shape: model.shape().to_vec(),
        loss: loss * unit * unit,
        explained_percent,
        continued_percent,
        verdict,
    })
}

/// Solves for one mode, and gives each of its columns the length of that solution along it.
fn estimate_sizes(task: &Task<'_>, model: &mut CpModel) -> Result<(), AnalysisError> {
    let tied = task.tied()?;
    let carrier = model
        .modes()
        .find(|mode| tied.is_none_or(|pair| !pair.contains(mode)))
        .ok_or(FitError::AllFixed)?;
    let hold =
        |cp: Cp, mode: Mode| cp.constrain(mode, Constraint::Fixed(model.factor(mode).into()));
    let others =
        model.modes().filter(|&mode| mode != carrier).fold(Cp::new(model.rank()).starts(1), hold);
    let own = task.constraints()?.into_iter().filter(|(mode, _)| *mode == carrier);
    let solved = own
        .fold(others, |cp, (mode, c)| cp.constrain(mode, c))
        .fit_weighted(&task.array, task.weights)?;
    let (solved, known) = (solved.model().with_missing_as_zero(), model.with_missing_as_zero());
    let sizes = solved
        .columns(carrier)
        .zip(known.columns(carrier))
        .map(|(best, given)| dot(best, given) / dot(given, given));
    model.columns_mut(carrier).zip(sizes).for_each(|(column, size)| scale(column, size));
    Ok(())
}
