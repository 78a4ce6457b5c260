//! Uniqueness within the model that was fitted: with its constraints, and from the cells that are observed.

use polyad_array::shift::Mixing;
use polyad_array::{CpModel, Mode};
use polyad_fit::Summary;
use polyad_stationary::Point;
use polyad_theory::uniqueness::{Condition, Unique, Uniqueness, uniqueness};

use crate::task::Task;
use crate::{AnalysisError, Method, Model, Parameters, ShiftReport};

/// The theory speaks of the whole fitted array and of free loadings. Its answer stands only where that carries over.
pub(super) fn of_components(
    task: &Task<'_>,
    model: &CpModel,
    point: Point,
) -> Result<Uniqueness, AnalysisError> {
    let mut found = uniqueness(model)?;
    let (constraints, tied) = (task.constraints()?, task.tied()?);
    let keeps_constraints = |other: &CpModel| {
        constraints.iter().all(|(mode, c)| c.is_kept_by(other.factor(*mode), 1e-9))
    };
    let is_symmetric = |other: &CpModel| {
        tied.is_none_or(|[first, second]| other.factor(first) == other.factor(second))
    };
    let allowed = found
        .alternative
        .as_ref()
        .is_some_and(|other| keeps_constraints(other) && is_symmetric(other));
    let stands = match (found.answer, found.condition) {
        (Unique::Yes, _) => determines_array(task, model, point),
        (_, Some(Condition::EmptyComponent)) => true,
        // Symmetric slices can be rotated as well, by one matrix on both sides.
        (_, Some(Condition::ProportionalColumns)) => allowed || constraints.is_empty(),
        _ => allowed || (constraints.is_empty() && tied.is_none()),
    };
    found.alternative = found.alternative.filter(|_| allowed);
    if !stands {
        (found.answer, found.condition, found.margin) = (Unique::Unknown, None, None);
        found.unique_components.clear();
        found.ambiguous_components.clear();
    }
    Ok(found)
}

/// At a singular or degenerate point other arrays may fit as well. With missing cells, so may others far away; that
/// is taken to be excluded at a strict minimum with over 1.5 cells per parameter.
fn determines_array(task: &Task<'_>, model: &CpModel, point: Point) -> bool {
    let parameters =
        model.rank() * (model.shape().iter().map(|levels| levels - 1).sum::<usize>() + 1);
    match task.array.missing_count() {
        0 => !matches!(point, Point::Singular | Point::Degenerate),
        missing => {
            point == Point::Minimum && 2 * (task.array.values().len() - missing) > 3 * parameters
        }
    }
}

pub(super) fn of_other_models(
    task: &Task<'_>,
    model: &Model,
    fit: &Summary,
    shifted: Option<&ShiftReport>,
) -> Result<Unique, AnalysisError> {
    let constraints = task.constraints()?;
    let is_free = |mode: Mode| constraints.iter().all(|(other, _)| *other != mode);
    let (rotates, proven) = match (&task.spec.method, &model.parameters) {
        (Method::Shifted(options), Parameters::Shifted(fitted)) => {
            let mixes =
                options.synchronous && fitted.loadings().next().is_none() && constraints.is_empty();
            let rotates = (mixes && fitted.profiles().rank() > 1)
                || fitted.sources().mixing != Mixing::Diagonal;
            (
                rotates,
                options.is_plain_sfa() && shifted.is_some_and(|report| report.conditions.are_met()),
            )
        }
        (Method::Tucker(options), Parameters::Tucker(fitted)) => {
            let free_core = options.core_pattern.is_none() && !options.non_negative_core;
            (
                free_core
                    && fitted.factors().any(|(mode, factor)| is_free(mode) && factor.ncols() > 1),
                fitted.core().values().len() == 1 && task.array.missing_count() == 0,
            )
        }
        _ => (false, false),
    };
    Ok(match (rotates || !fit.empty_components.is_empty(), proven) {
        (true, _) => Unique::No,
        (false, true) => Unique::Yes,
        (false, false) => Unique::Unknown,
    })
}
