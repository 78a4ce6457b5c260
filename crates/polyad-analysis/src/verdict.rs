//! Whether to believe a fit, in fields and in plain words.

use polyad_array::shift::Mixing;
use polyad_array::{CpModel, Mode, TuckerModel, missing_as_zero};
use polyad_fit::{Summary, Termination};
use serde::Serialize;

use crate::{AnalysisError, Method, Model, Parameters, ShiftReport};

/// What kind of point of the loss a solution is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Point {
    /// The run stopped while the loss was still falling.
    NotStationary,
    /// The solution lies on a diverging path; no best one exists there.
    Degenerate,
    /// The run converged. Its curvature was not examined.
    NotAssessed,
}

/// Whether other loadings give the same fitted array, beyond order, sign and scale.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Unique {
    /// None do: sufficient conditions hold.
    Yes,
    /// They do.
    No,
    /// None are evident, which is no proof.
    Unknown,
}

/// The judgement on a fit.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Verdict {
    /// What kind of point the solution is.
    pub point: Point,
    /// Whether it is unique.
    pub unique: Unique,
    /// What a reader should know and could try, a sentence or two each. Empty if nothing is amiss.
    pub notes: Vec<String>,
}

impl Verdict {
    pub(crate) fn new(
        model: &Model,
        fit: &Summary,
        shifted: Option<&ShiftReport>,
    ) -> Result<Self, AnalysisError> {
        let point = match fit.termination {
            Termination::Converged => Point::NotAssessed,
            Termination::Diverging => Point::Degenerate,
            _ => Point::NotStationary,
        };
        let mut notes = notes_on(fit);
        let constrained =
            model.options.method.spell_out(&model.options.constraints, model.axes.len())?;
        let is_free = |mode: Mode| constrained.iter().all(|(other, _)| *other != mode);
        let rotates = match (&model.options.method, &model.parameters) {
            (Method::Shifted(options), Parameters::Shifted(fitted)) => {
                notes.extend(
                    shifted.into_iter().flat_map(|report| report.notes(fitted, fit, &model.axes)),
                );
                notes.extend(crate::shifted::notes_on_data(model, fitted.layout())?);
                let mixes = options.synchronous
                    && fitted.loadings().next().is_none()
                    && constrained.is_empty();
                (mixes && fitted.profiles().rank() > 1)
                    || fitted.sources().mixing != Mixing::Diagonal
            }
            (Method::Tucker(options), Parameters::Tucker(fitted)) => {
                notes.extend(notes_on_core(fitted, fit)?);
                let free_core = options.core_pattern.is_none() && !options.non_negative_core;
                free_core
                    && fitted.factors().any(|(mode, factor)| is_free(mode) && factor.ncols() > 1)
            }
            (method, Parameters::Cp(fitted)) => {
                let pair = rotating_pair(fitted, &fit.empty_components, is_free)?;
                // In PCA that freedom is no news.
                notes.extend(pair.filter(|_| !matches!(method, Method::Pca { .. })).map(|pair| {
                    format!(
                        "{} differ in two modes at most, so they can be rotated into each other: their \
                         loadings are not unique.",
                        components(&pair)
                    )
                }));
                pair.is_some()
            }
            _ => false,
        };
        let ambiguous = rotates || !fit.empty_components.is_empty();
        let proven = matches!(&model.options.method, Method::Shifted(options) if options.is_plain_sfa())
            && shifted.is_some_and(|report| report.conditions.are_met());
        let unique = if ambiguous {
            Unique::No
        } else if proven {
            Unique::Yes
        } else {
            Unique::Unknown
        };
        Ok(Self { point, unique, notes })
    }
}

fn notes_on_core(model: &TuckerModel, fit: &Summary) -> Result<Vec<String>, AnalysisError> {
    let (mut notes, negligible) = (Vec::new(), 1e-11 * model.core().magnitude()?);
    for (mode, factor) in model.factors() {
        let slabs = missing_as_zero(model.core().unfold(mode)?.as_ref());
        let empty: Vec<_> =
            (0..factor.ncols()).filter(|&r| slabs.row(r).norm_max() <= negligible).collect();
        if !empty.is_empty() {
            notes.push(format!(
                "{} of mode {mode}: empty, so a lower rank fits as well.",
                components(&empty)
            ));
        }
    }
    if fit.overlap_percent < -100.0 {
        notes.push(
            "The loadings are nearly dependent and the elements of the core cancel each other; do not interpret \
             them. Try fewer components, or a non-negative core."
                .to_owned(),
        );
    }
    Ok(notes)
}

fn notes_on(fit: &Summary) -> Vec<String> {
    let mut notes = Vec::new();
    let diverging = fit.termination == Termination::Diverging;
    if fit.termination == Termination::IterationLimit {
        notes
            .push("The loss was still falling at the iteration limit; raise the limit.".to_owned());
    }
    for group in &fit.cancelling {
        let how = if diverging { "grow without bound while they cancel" } else { "largely cancel" };
        notes.push(format!(
            "{} {how} each other (cosine {:.3}); do not interpret them. Try fewer components, or an \
             orthogonal or non-negative mode.",
            components(&group.components),
            group.cosine
        ));
    }
    if !fit.hidden_components.is_empty() {
        notes.push(format!(
            "{}: over 95 % lies on cells that are missing or weigh little, where nothing checks the loadings. Look for a spike \
             at a level with few observed cells; leave such levels out, or make that mode unimodal.",
            components(&fit.hidden_components)
        ));
    }
    if diverging && fit.cancelling.is_empty() {
        notes.push("The components grow without bound, so no best fit exists.".to_owned());
    }
    if !fit.empty_components.is_empty() {
        let why = if fit.explained_percent > 100.0 - 1e-9 {
            "surplus and left empty, since the others fit exactly. Lower the rank."
        } else {
            "empty, since nothing within the constraints improves the fit."
        };
        notes.push(format!("{}: {why}", components(&fit.empty_components)));
    }
    if let [first, others @ ..] = &fit.unobserved_levels[..] {
        let more =
            if others.is_empty() { String::new() } else { format!(" and {} more", others.len()) };
        notes
            .push(format!("No cell is observed at {first}{more}; the loadings there are missing."));
    }
    if let Some(equivalence) = fit.equivalence.as_ref().filter(|e| !e.equivalent) {
        notes.push(format!(
            "CP gave two different matrices of coordinates (congruence {:.4}), so their average is no best \
             symmetric fit. Fit INDSCAL directly.",
            equivalence.congruence
        ));
    }
    if fit.starts.run > 1 && fit.starts.at_best <= 1 && !diverging {
        notes.push(
            "No two starts agree on this optimum, so a better one may exist; try more starts."
                .to_owned(),
        );
    }
    notes
}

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

/// Finds two components whose loadings are proportional in all modes but two free ones. Together they form a
/// matrix of rank two, which has many decompositions.
fn rotating_pair(
    model: &CpModel,
    empty: &[usize],
    is_free: impl Fn(Mode) -> bool,
) -> Result<Option<[usize; 2]>, AnalysisError> {
    let model = model.with_missing_as_zero();
    let cosines = |mode: Mode| polyad_linalg::cosines(model.factor(mode), model.factor(mode));
    let cosines: Vec<_> =
        model.modes().map(cosines).collect::<Result<_, _>>().map_err(polyad_fit::FitError::from)?;
    let live = (0..model.rank()).filter(|r| !empty.contains(r));
    let mut pairs =
        live.clone().flat_map(|s| live.clone().take_while(move |&r| r < s).map(move |r| [r, s]));
    Ok(pairs.find(|&[r, s]| {
        let differing: Vec<_> = model
            .modes()
            .filter(|mode| cosines[mode.index()][(r, s)].abs() < 1.0 - 1e-10)
            .collect();
        differing.len() <= 2 && differing.into_iter().all(&is_free)
    }))
}
