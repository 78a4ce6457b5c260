//! What an analysis adds to a shifted fit.

mod options;
mod tables;

use polyad_array::shift::{Layout, ShiftedModel};
use polyad_array::{ArrayView, Axis, Level, Roles};
use polyad_fit::{Control, Search, Stopping, Summary};
use polyad_theory::uniqueness::{ShiftConditions, shift_conditions};
use serde::Serialize;

pub use self::options::{ShiftedFamily, ShiftedOptions};
pub(crate) use self::tables::{rank, suffix, tables};
use crate::verdict::components;
use crate::{AnalysisError, Model, RawData};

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
        let plain = options.without_shifts(array.modes()).fit((array, weights), &[], search, None);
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
                let own: String = model
                    .profiles()
                    .warp
                    .parameters()
                    .iter()
                    .map(|name| format!(" or the {name} on its limit,"))
                    .collect();
                format!(
                    "{which}: the shift is on the bound of {bound},{own} and may lie beyond it."
                )
            }));
            let faint: Vec<_> = limits
                .faint
                .iter()
                .copied()
                .filter(|&[j, _]| !tables::is_blank(model, j))
                .collect();
            notes.extend(first_of(&faint).map(|which| {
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

/// Returns what about the axes and the preprocessing is at odds with shifting.
pub(crate) fn notes_on_data(model: &Model, layout: &Layout) -> Result<Vec<String>, AnalysisError> {
    let (count, mut notes) = (model.axes.len(), Vec::new());
    let (centered, scaled) = (model.options.center.of(count)?, model.options.scale.of(count)?);
    for &mode in &layout.shifted {
        let axis = &model.axes[mode.index()];
        if axis.labels.is_some() && tables::even_scale(axis).is_none() {
            notes.push(format!("The sources shift along mode {mode}, whose labels are not evenly \
             spaced numbers. Its levels were taken as evenly spaced; check that this is the mode that \
             you meant."));
        }
        if scaled.contains(&mode) {
            notes.push(format!(
                "Scaling within mode {mode} reshapes a peak as it shifts along it, \
             which the model cannot follow."
            ));
        }
    }
    let slabs = layout.slabs;
    if centered.contains(&slabs) {
        notes.push(format!(
            "Centring across mode {slabs} subtracts mean peaks that do not shift, \
         which distorts the shifts."
        ));
    }
    if !scaled.is_empty() {
        notes.push("Weights and areas are those of the scaled data.".to_owned());
    }
    Ok(notes)
}

/// Refuses shifts along what cannot be a sequence of levels.
pub(crate) fn require_sequence(
    options: &ShiftedOptions,
    axes: &[Axis],
    raw: Option<&RawData>,
) -> Result<(), AnalysisError> {
    let Roles { varying, slabs } = options.roles;
    let (Some(along), Some(by)) = (axes.get(varying.index()), axes.get(slabs.index())) else {
        return Ok(());
    };
    let is_scale =
        tables::even_scale(by).is_some_and(|scale| scale != (1.0, 1.0) && scale != (0.0, 1.0));
    if options.roles == Roles::default()
        && along.labels.is_some()
        && along.values().is_none()
        && is_scale
    {
        return Err(AnalysisError::InvalidSetting(
            "sources shift along mode A unless told, and here A has names and B a scale. Make B the shift mode and A the one \
             to shift by, or give A numbers as its labels"
                .to_owned(),
        ));
    }
    for mode in [varying].into_iter().chain(options.second_mode) {
        let Some((raw, kept)) =
            raw.zip(axes.get(mode.index()).and_then(|axis| axis.labels.as_ref()))
        else {
            continue;
        };
        let all: Vec<_> =
            (0..raw.shape[mode.index()]).map(|level| raw.axes[mode.index()].label(level)).collect();
        if !all.windows(kept.len()).any(|run| run == kept) {
            return Err(AnalysisError::InvalidSetting(format!(
                "sources shift along mode {mode}, so only its ends can be dropped; make other levels \
                 missing, or give them weight 0"
            )));
        }
    }
    Ok(())
}
