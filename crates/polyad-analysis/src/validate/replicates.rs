//! The refits of a validation, as numbered pieces of work.

use serde::{Deserialize, Serialize};

use super::bootstrap::Noise;
use super::{Refit, Resampled, Validate, jackknife, split_half};
use crate::jobs::{Kind, Repeated};
use crate::memory::require_room;
use crate::parts::Parts;
use crate::task::{Task, unless_too_little};
use crate::{AnalysisError, Parameters};

/// The most splits or bootstrap refits.
const MOST: usize = 100_000;

/// The splits come first, then the jack-knife, then the bootstrap.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Replicates {
    model: Parameters,
    pub(super) splits: usize,
    pub(super) jackknife: usize,
    bootstrap: usize,
    pub(super) resampled: Resampled,
    pub(super) level: f64,
}

impl Replicates {
    /// Also returns a sentence on each kind that was asked for and cannot be done.
    pub(super) fn plan(
        task: &Task<'_>,
        model: &Parameters,
        options: &Validate,
    ) -> Result<(Self, Vec<String>), AnalysisError> {
        let (splits, left_out, bootstrap) =
            match (options.splits, options.jackknife, options.bootstrap) {
                (None, None, None) => (Validate::SPLITS, true, Validate::BOOTSTRAP),
                (splits, left_out, bootstrap) => {
                    (splits.unwrap_or(0), left_out.unwrap_or(false), bootstrap.unwrap_or(0))
                }
            };
        let (level, parts) =
            (options.level.unwrap_or(0.95), Parts::of(model, task.spec, task.samples)?);
        let size: usize =
            parts.list.iter().map(|part| part.values.nrows() * part.values.ncols()).sum();
        // With fewer, the ends of an interval would lie beyond the refits.
        let fewest = (2.0 / (1.0 - level) - 1.0).round() as usize;
        let complaint = if !(level > 0.0 && level < 1.0) {
            Some(format!("the level of an interval is a share such as 0.95, not {level}"))
        } else if splits.max(bootstrap) > MOST {
            Some(format!("there can be {MOST} splits or bootstrap refits at most"))
        } else {
            (1..fewest).contains(&bootstrap).then(|| {
                format!("intervals at level {level} need at least {fewest} refits, not {bootstrap}")
            })
        };
        complaint.map_or(Ok(()), |complaint| Err(AnalysisError::InvalidSetting(complaint)))?;

        require_room(bootstrap as f64 * size as f64)?;

        let (shares, mut notes) = (parts.list.iter().any(|part| part.is_shared()), Vec::new());
        let mut unless = |possible: bool, count: usize, why: &str| {
            notes.extend((count > 0 && !possible).then(|| why.to_owned()));
            if possible { count } else { 0 }
        };
        let can_leave_out =
            task.sample_count() > split_half::components_of_samples(task, model).max(2);
        let [splits, left_out] = [splits, usize::from(left_out) * jackknife::count(task)];
        let has_loadings = unless(
            shares,
            splits + left_out,
            "The samples share no loadings, so there are none to compare.",
        )
        .min(1);
        let plan = Self {
            splits: unless(
                split_half::can_split(task, model),
                has_loadings * splits,
                "Halves of the samples are too small to judge.",
            ),
            jackknife: unless(
                can_leave_out,
                has_loadings * left_out,
                "There are too few samples to leave one out.",
            ),
            bootstrap,
            resampled: options.resample.map_or_else(|| Resampled::suiting(task, model), Ok)?,
            level,
            model: model.clone(),
        };
        Ok((plan, notes))
    }
}

impl From<Replicates> for Kind {
    fn from(replicates: Replicates) -> Self {
        Self::Replicates(Box::new(replicates))
    }
}

impl Repeated for Replicates {
    type Outcome = Refit;

    fn count(&self) -> usize {
        self.splits + self.jackknife + self.bootstrap
    }

    fn begin<'t>(
        &'t self,
        task: &'t Task<'_>,
    ) -> Result<impl Fn(usize) -> Result<Refit, AnalysisError> + Sync + 't, AnalysisError> {
        let noise = (self.bootstrap > 0).then(|| Noise::new(task, &self.model)).transpose()?;
        let piece = move |number: usize| match (&noise, number.checked_sub(self.splits)) {
            (_, None) => split_half::split(task, &self.model, number).map(|figures| Refit {
                values: Vec::new(),
                figures,
                converged: true,
            }),
            (Some(noise), Some(later)) if later >= self.jackknife => {
                noise.replicate(task, &self.model, self.resampled, later - self.jackknife)
            }
            (_, Some(later)) => jackknife::replicate(task, &self.model, later),
        };
        Ok(move |number| unless_too_little(piece(number)).map(Option::unwrap_or_default))
    }
}
