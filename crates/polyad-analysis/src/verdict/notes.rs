//! What a reader should know of a fit besides its verdict.

use polyad_array::{Level, TuckerModel, missing_as_zero};
use polyad_fit::Summary;

use super::components;
use crate::{AnalysisError, Model, Parameters, ShiftReport};

pub(super) fn on_fit(
    model: &Model,
    fit: &Summary,
    shifted: Option<&ShiftReport>,
) -> Result<Vec<String>, AnalysisError> {
    let mut notes = notes_on(fit);
    match &model.parameters {
        Parameters::Shifted(fitted) => {
            notes.extend(
                shifted.into_iter().flat_map(|report| report.notes(fitted, fit, &model.axes)),
            );
            notes.extend(crate::shifted::notes_on_data(model, fitted.layout())?);
        }
        Parameters::Tucker(fitted) => notes.extend(notes_on_core(fitted, fit)?),
        _ => {}
    }
    Ok(notes)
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
    if !fit.hidden_components.is_empty() {
        notes.push(format!(
            "{}: over 95 % lies on cells that are missing or weigh little, where nothing checks the loadings. Look for a spike \
             at a level with few observed cells; leave such levels out, or make that mode unimodal.",
            components(&fit.hidden_components)
        ));
    }
    if !fit.empty_components.is_empty() {
        let why = if fit.explained_percent > 100.0 - 1e-9 {
            "surplus and left empty, since the others fit exactly. Lower the rank."
        } else {
            "empty, since nothing within the constraints improves the fit."
        };
        notes.push(format!("{}: {why}", components(&fit.empty_components)));
    }
    let named = |levels: &[Level]| match levels {
        [] => None,
        [only] => Some(only.to_string()),
        [first, others @ ..] => Some(format!("{first} and {} more", others.len())),
    };
    notes.extend(
        named(&fit.unobserved_levels).map(|place| {
            format!("No cell is observed at {place}; the loadings there are missing.")
        }),
    );
    notes.extend(named(&fit.sparse_levels).map(|place| {
        format!(
            "There are fewer observed cells than \
     components at {place}, so the loadings there are arbitrary."
        )
    }));
    if let Some(equivalence) = fit.equivalence.as_ref().filter(|e| !e.equivalent) {
        notes.push(format!(
            "CP gave two different matrices of coordinates (congruence {:.4}), so their average is no best \
             symmetric fit. Fit INDSCAL directly.",
            equivalence.congruence
        ));
    }
    notes
}
