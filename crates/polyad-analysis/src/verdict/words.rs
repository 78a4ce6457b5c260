//! The verdict in two or three sentences: the point, its uniqueness, and what to try.

use polyad_fit::{Constraint, Summary, Termination};
use polyad_stationary::Point;
use polyad_theory::degeneracy::Course;
use polyad_theory::uniqueness::Unique;

use super::Verdict;
use crate::task::Task;
use crate::{AnalysisError, Method};

/// Below this margin, unique loadings are easily upset by noise.
const NARROW: f64 = 0.01;

/// Loadings farther than this from their stationary point are worth a mention.
const NOTICEABLE: f64 = 0.01;

/// Names components, counting from 1: "Component 2", or "Components 1, 2 and 4".
pub(crate) fn components(indices: &[usize]) -> String {
    let numbers: Vec<_> = indices.iter().map(|r| (r + 1).to_string()).collect();
    match &numbers[..] {
        [others @ .., last] if !others.is_empty() => {
            format!("Components {} and {last}", others.join(", "))
        }
        _ => format!("Component {}", numbers.concat()),
    }
}

/// `fit` is absent for loadings from elsewhere.
pub(super) fn summary(
    verdict: &Verdict,
    task: &Task<'_>,
    fit: Option<&Summary>,
) -> Result<String, AnalysisError> {
    let second = cancellation(verdict).filter(|_| verdict.degeneracy.course != Course::Diverging);
    let second = second.map(|which| {
        format!(
            "{which}, so do not interpret them{}.",
            match verdict.degeneracy.course {
                Course::Swamp => "; this is a swamp, which the fit leaves if it goes on",
                Course::Bounded => ", though they stay bounded",
                _ => "",
            }
        )
    });
    let sentences = [
        Some(point(verdict, fit)),
        second.or_else(|| Some(uniqueness(verdict, task))),
        advice(verdict, task, fit)?,
    ];
    Ok(sentences.into_iter().flatten().collect::<Vec<_>>().join(" "))
}

fn cancellation(verdict: &Verdict) -> Option<String> {
    let [first, others @ ..] = &verdict.degeneracy.groups[..] else { return None };
    let also: String = others
        .iter()
        .map(|group| format!(", as do {}", components(&group.components).to_lowercase()))
        .collect();
    let how = if verdict.degeneracy.course == Course::Diverging {
        "grow without bound while they cancel"
    } else {
        "largely cancel"
    };
    Some(format!(
        "{} {how} each other (cosine {:.2}){also}",
        components(&first.components),
        first.cosine
    ))
}

fn point(verdict: &Verdict, fit: Option<&Summary>) -> String {
    let short = verdict.distance.filter(|&distance| distance > NOTICEABLE);
    let is = short.map_or("is".to_owned(), |distance| {
        format!("stops {distance:.2} short, in unit loadings, of")
    });
    match verdict.point {
        Point::Minimum if verdict.saddles_left > 0 => {
            format!("The fit left a saddle point, and the solution {is} a local minimum.")
        }
        Point::Minimum => format!("The solution {is} a local minimum."),
        Point::Saddle => format!(
            "The solution {is} a saddle point, not a minimum: a better fit lies next to it."
        ),
        Point::Singular => format!(
            "The solution {is} a stationary point at which the loss is flat in some direction, so it may be one of many."
        ),
        Point::Degenerate if verdict.degeneracy.course == Course::Diverging => {
            let which = cancellation(verdict)
                .map_or("components grow without bound".to_owned(), |which| which.to_lowercase());
            format!("The solution is degenerate: {which}.")
        }
        Point::Degenerate => {
            "The solution is degenerate: it has components that are empty or depend on the others."
                .to_owned()
        }
        Point::NotStationary => {
            "The solution is not stationary: the loss is still falling.".to_owned()
        }
        _ if fit.is_some_and(|fit| fit.iterations > 0) => {
            "The fit converged; whether to a minimum is not assessed for this model.".to_owned()
        }
        _ => "Whether the solution is a minimum is not assessed for this model.".to_owned(),
    }
}

fn uniqueness(verdict: &Verdict, task: &Task<'_>) -> String {
    if verdict.degeneracy.course == Course::Diverging {
        let limit = verdict.degeneracy.limit_percent.map(|percent| {
            format!("; its limit is the Schur solution, which explains {percent:.4} %")
        });
        let lead = if verdict.point == Point::Degenerate {
            "No best fit exists along this path, so do not interpret those loadings"
        } else {
            "A fit that goes on from here diverges"
        };
        return format!("{lead}{}.", limit.unwrap_or_default());
    }
    let grounds = verdict
        .uniqueness
        .as_ref()
        .filter(|_| !matches!(task.spec.method, Method::Pca { rank: 2.., .. }));
    let why = grounds.and_then(|found| found.condition).map(|condition| condition.to_string());
    let named = |indices: &[usize]| components(indices).to_lowercase();
    match (verdict.unique, grounds.zip(why)) {
        (Unique::Yes, Some((found, why))) => match found.margin.filter(|&margin| margin < NARROW) {
            Some(margin) => format!(
                "Its loadings are unique, but barely: {why} by a margin of \
             {margin:.0e}, so noise can upset them."
            ),
            None => format!("Its loadings are unique: {why}."),
        },
        (Unique::Yes, None) => {
            "Its loadings are unique: the conditions of Harshman, Hong and Lundy hold.".to_owned()
        }
        (Unique::Partly, Some((found, _))) => format!(
            "Its loadings are unique for {} only: {} differ in just two modes, and can be mixed.",
            named(&found.unique_components),
            named(&found.ambiguous_components)
        ),
        (Unique::No, Some((_, why))) => format!("Its loadings are not unique: {why}."),
        (Unique::No, None) => "Its loadings are not unique: others fit as well, so interpret what \
         they span or rotate them."
            .to_owned(),
        _ => "No condition shows whether its loadings are unique.".to_owned(),
    }
}

fn advice(
    verdict: &Verdict,
    task: &Task<'_>,
    fit: Option<&Summary>,
) -> Result<Option<String>, AnalysisError> {
    let Verdict { point, unique, degeneracy, .. } = verdict;
    let rotates = matches!(task.spec.method, Method::Pca { .. }) || verdict.uniqueness.is_none();
    let unfinished =
        matches!(point, Point::Saddle | Point::NotStationary) || degeneracy.course == Course::Swamp;
    Ok(Some(match fit {
        Some(fit) if fit.termination == Termination::IterationLimit => {
            "Raise the iteration limit, or try fewer components.".to_owned()
        }
        Some(fit)
            if !fit.hidden_components.is_empty()
                && degeneracy.groups.is_empty()
                && *point != Point::Minimum =>
        {
            "Try fewer components, or a unimodal mode.".to_owned()
        }
        None if unfinished && degeneracy.course != Course::Diverging => {
            "Let the fit go on, from this point or from more starts.".to_owned()
        }
        Some(_) if unfinished && degeneracy.groups.is_empty() => {
            "Try a finer tolerance, or more starts.".to_owned()
        }
        _ if degeneracy.course == Course::Diverging || !degeneracy.groups.is_empty() => {
            remedies(task)?
        }
        Some(fit) if !fit.sparse_levels.is_empty() && fit.shifts.is_none() => {
            "Leave out the levels that have too few cells.".to_owned()
        }
        _ if matches!(point, Point::Degenerate | Point::Singular)
            && degeneracy.least_triple_cosine.is_some() =>
        {
            "Try fewer components.".to_owned()
        }
        _ if matches!(unique, Unique::No | Unique::Partly) && !rotates => {
            "Try fewer components, or constrain the modes that are mixed.".to_owned()
        }
        Some(fit) if fit.starts.run > 1 && fit.starts.at_best <= 1 => {
            "No two starts agree on it, so try more starts.".to_owned()
        }
        _ => return Ok(None),
    }))
}

/// An orthogonal mode always keeps components bounded. Non-negativity does so in all modes, if it suits the data.
fn remedies(task: &Task<'_>) -> Result<String, AnalysisError> {
    let (constraints, unit) = (task.constraints()?, task.array.magnitude()?);
    let squares = |keep: fn(f64) -> bool| {
        task.array.values().iter().filter(|x| keep(**x)).map(|x| (x / unit).powi(2)).sum::<f64>()
    };
    let signed = constraints.iter().filter(|(_, c)| *c == Constraint::NonNegative).count();
    let suits = signed < task.array.modes() && squares(|x| x < 0.0) < 0.05 * squares(|x| x > 0.0);
    let orthogonal = signed < task.array.modes()
        && matches!(task.spec.method, Method::Cp { .. } | Method::Indscal(_));
    let others =
        [(orthogonal, ", or an orthogonal mode"), (suits, ", or non-negativity in all modes")];
    Ok(format!(
        "Try fewer components{}.",
        others.map(|(applies, words)| if applies { words } else { "" }).concat()
    ))
}

/// Lists the first few of some labels in quotes, if there are any.
pub(crate) fn listed(labels: impl Iterator<Item = String>) -> Option<String> {
    const SHOWN: usize = 8;
    let labels: Vec<_> = labels.map(|label| format!("{label:?}")).collect();
    let more = if labels.len() > SHOWN {
        format!(" and {} more", labels.len() - SHOWN)
    } else {
        String::new()
    };
    (!labels.is_empty()).then(|| labels[..labels.len().min(SHOWN)].join(", ") + &more)
}
