//! Uniqueness within the model that was fitted: with its constraints, and from the cells that are observed.

use polyad_array::shift::Mixing;
use polyad_array::{CpModel, Mode};
use polyad_fit::{Constraint, Summary};
use polyad_linalg::vectorize;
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
    let changes = |other: &CpModel, mode: Mode| {
        let [before, after] = [model, other].map(|model| vectorize(model.factor(mode)));
        before.iter().zip(after).any(|(x, y)| x.to_bits() != y.to_bits())
    };
    let keeps_constraints = |other: &CpModel| {
        constraints.iter().all(|(mode, constraint)| {
            let twins = tied.filter(|pair| pair.contains(mode)).map_or(vec![*mode], Vec::from);
            let is_positive = |mode: Mode| !vectorize(other.factor(mode)).iter().any(|&x| x < 0.0);
            twins.into_iter().all(|mode| {
                !changes(other, mode)
                    || (*constraint == Constraint::NonNegative && is_positive(mode))
            })
        })
    };
    let is_symmetric = |other: &CpModel| {
        tied.is_none_or(|[first, second]| other.factor(first) == other.factor(second))
    };
    let allowed = found
        .alternative
        .as_ref()
        .is_some_and(|other| keeps_constraints(other) && is_symmetric(other));
    let stands = match (found.answer, found.condition) {
        // At a singular point other arrays may fit as well, and missing cells may leave the array open.
        (Unique::Yes, _) => {
            point == Point::Minimum || (point != Point::Singular && task.array.missing_count() == 0)
        }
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
                false,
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
