//! What an analysis adds to a shifted fit.

mod options;
mod tables;

use polyad_array::shift::ShiftedModel;
use polyad_array::{ArrayView, Axis, Level};
use polyad_fit::{Control, Search, Stopping, Summary};
use polyad_theory::uniqueness::{ShiftConditions, shift_conditions};
use serde::Serialize;

pub use self::options::{ShiftedFamily, ShiftedOptions};
pub(crate) use self::tables::{rank, tables};
use crate::AnalysisError;
use crate::verdict::components;

/// What the shifts bring, and whether they make the solution unique.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ShiftReport {
    /// What the unconstrained model of the same size explains without shifts, if there is such a model.
    pub unshifted_explained_percent: Option<f64>,
    /// How many percentage points more the shifted model explains.
    pub gain_percent: Option<f64>,
    /// The margins of the conditions for uniqueness.
    pub conditions: ShiftConditions,
}

impl ShiftReport {
    pub(crate) fn new(
        options: &ShiftedOptions,
        (model, fit): (&ShiftedModel, &Summary),
        (array, weights): (&ArrayView<'_>, Option<&ArrayView<'_>>),
        control: &Control,
    ) -> Result<Self, AnalysisError> {
        // Fitted to shifted data, plain models often diverge, and their loss is all that is wanted here.
        let stopping = Stopping::relative(1e-6).max_iterations(200);
        let search =
            Search { starts: Some(4), stopping, control: control.clone(), ..Search::default() };
        let plain = options.without_shifts(array.modes()).fit(array, weights, &[], search);
        let unshifted_explained_percent = plain.ok().map(|(_, summary)| summary.explained_percent);
        let gain_percent = unshifted_explained_percent.map(|plain| fit.explained_percent - plain);
        Ok(Self { unshifted_explained_percent, gain_percent, conditions: shift_conditions(model)? })
    }

    pub(crate) fn notes(&self, model: &ShiftedModel, fit: &Summary, axes: &[Axis]) -> Vec<String> {
        let first_of = |pairs: &[[usize; 2]]| {
            let &[slab, source] = pairs.first()?;
            let mut level = Level::new(model.layout().slabs, slab);
            level.label_from(axes);
            let more = if pairs.len() > 1 {
                format!(", and {} more", pairs.len() - 1)
            } else {
                String::new()
            };
            Some(format!("{} at {level}{more}", components(&[source])))
        };
        let mut notes = Vec::new();
        if let Some(limits) = &fit.shifts {
            let bound = limits.bound;
            notes.extend(first_of(&limits.on_bound).map(|which| {
                format!("{which}: the shift is on the bound of {bound}, and may lie beyond it.")
            }));
            notes.extend(first_of(&limits.faint).map(|which| {
                format!("{which}: the source is almost absent, so its shift means little.")
            }));
        }
        // Further modes tell sources apart whether or not they shift together.
        for pair in self
            .conditions
            .together
            .iter()
            .filter(|_| model.loadings().next().is_none() && !model.layout().is_double())
            .take(5)
        {
            notes.push(format!(
                "{} shift together, so they are not resolved: any mixture of them fits as well.",
                components(pair)
            ));
        }
        notes
    }
}
