//! What is taken out of the data before they are centred and scaled.

use std::str::FromStr;

use polyad_array::{Array, ArrayError, ArrayView, Axis, Labelled, Mode};
use serde::{Deserialize, Serialize};

use super::{Operation, Pick, Scatter, Step};
use crate::AnalysisError;

/// Values that stand for "missing". It parses from a number, or from a range such as `1000..` or `..0`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Missing {
    /// The least of them, if they have one.
    pub from: Option<f64>,
    /// The greatest, if they have one.
    pub to: Option<f64>,
}

impl FromStr for Missing {
    type Err = AnalysisError;

    fn from_str(text: &str) -> Result<Self, AnalysisError> {
        match (text.trim().parse::<f64>(), text.parse()) {
            (Ok(value), _) if value.is_finite() => Ok(Self { from: Some(value), to: Some(value) }),
            (_, Ok(Pick::Between(Some(from), Some(to)))) => {
                Ok(Self { from: Some(from.min(to)), to: Some(from.max(to)) })
            }
            (_, Ok(Pick::Between(from, to))) if from.or(to).is_some() => Ok(Self { from, to }),
            _ => Err(AnalysisError::InvalidSetting(format!(
                "{text:?} is neither a number nor a range such as 1000.."
            ))),
        }
    }
}

/// What the solvent alone gives. Several blanks are averaged.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Blank {
    /// Samples of the data, which are then left out.
    Samples(Vec<Pick>),
    /// An array like the data, with any number of samples or without their mode.
    Given(Array),
}

/// What is taken out of the data, in the order of the fields. The default takes nothing.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Cleaning {
    /// The values that are made missing.
    pub missing: Vec<Missing>,
    /// What is subtracted from every sample.
    pub blank: Option<Blank>,
    /// The scatter that is made missing.
    pub scatter: Option<Scatter>,
    /// The only levels that stay, of the modes that are named here.
    pub keep: Vec<(Mode, Vec<Pick>)>,
    /// The levels that go.
    pub drop: Vec<(Mode, Vec<Pick>)>,
}

/// What a model remembers of its data as they were before cleaning.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct RawData {
    /// Their shape.
    pub shape: Vec<usize>,
    /// Their axes.
    pub axes: Vec<Axis>,
    /// The mean of the samples that served as blanks.
    pub blank: Option<Array>,
}

pub(crate) struct Cleaned<'a> {
    pub(crate) array: ArrayView<'a>,
    pub(crate) weights: Option<ArrayView<'a>>,
    pub(crate) axes: Vec<Axis>,
    /// Present unless there was nothing to clean.
    pub(crate) raw: Option<RawData>,
}

impl Cleaning {
    /// Returns the data as they are left, where `samples` is the mode of the samples. With nothing to do, it
    /// returns a view.
    ///
    /// # Errors
    ///
    /// If a pick names no level or none is left, the blank has another shape, or scatter finds no wavelengths.
    pub fn apply<'a>(
        &self,
        data: &'a Labelled<'_>,
        samples: Mode,
    ) -> Result<Labelled<'a>, AnalysisError> {
        let Cleaned { array, axes, .. } = self.run(data, None, samples)?;
        Ok(Labelled::new(array, axes)?)
    }

    pub(crate) fn run<'a>(
        &self,
        data: &'a Labelled<'_>,
        weights: Option<&'a ArrayView<'_>>,
        samples: Mode,
    ) -> Result<Cleaned<'a>, AnalysisError> {
        let (mut array, mut weights) = (data.array().view(), weights.map(ArrayView::view));
        weights.iter().try_for_each(|weights| array.mask(weights))?;
        let mut axes = data.axes().to_vec();
        if *self == Self::default() {
            return Ok(Cleaned { array, weights, axes, raw: None });
        }
        let mut raw = RawData { shape: array.shape().to_vec(), axes: axes.clone(), blank: None };
        self.mark_missing(&mut array);
        if let Some(blank) = &self.blank {
            let mean = Step::estimate(
                Operation::Center,
                samples,
                &self.blanks(blank, &array, &axes, samples)?,
            )?;
            mean.apply(&mut array)?;
            raw.blank = matches!(blank, Blank::Samples(_)).then_some(mean.values);
        }
        self.scatter.iter().try_for_each(|scatter| scatter.cut(&mut array, &axes, samples))?;
        self.keep
            .iter()
            .chain(&self.drop)
            .try_for_each(|(mode, _)| mode.within(axes.len()).map(drop))?;
        for mode in Mode::all(axes.len()) {
            let (axis, levels) = (&mut axes[mode.index()], raw.shape[mode.index()]);
            let kept = self.kept(mode, axis, levels, samples)?;
            if kept.len() < levels {
                array = array.select(mode, &kept)?;
                weights = weights.map(|weights| weights.select(mode, &kept)).transpose()?;
                *axis = axis.select(&kept);
            }
        }
        Ok(Cleaned { array, weights, axes, raw: Some(raw) })
    }

    /// Returns the same for other samples, with a blank of their own or else that of the `raw` data.
    pub(crate) fn for_new_samples(
        &self,
        samples: Mode,
        blank: Option<Blank>,
        raw: Option<&RawData>,
    ) -> Self {
        let mut cleaning = self.clone();
        cleaning.keep.retain(|(mode, _)| *mode != samples);
        cleaning.drop.retain(|(mode, _)| *mode != samples);
        let stored = raw.and_then(|raw| raw.blank.clone()).map(Blank::Given);
        Self { blank: blank.or(stored).or(cleaning.blank.take()), ..cleaning }
    }

    fn mark_missing(&self, array: &mut ArrayView<'_>) {
        for Missing { from, to } in &self.missing {
            let range = from.unwrap_or(f64::NEG_INFINITY)..=to.unwrap_or(f64::INFINITY);
            array
                .values_mut()
                .iter_mut()
                .filter(|x| range.contains(*x))
                .for_each(|x| *x = f64::NAN);
        }
    }

    fn blanks(
        &self,
        blank: &Blank,
        array: &ArrayView<'_>,
        axes: &[Axis],
        samples: Mode,
    ) -> Result<Array, AnalysisError> {
        let (place, mut shape) = (samples.within(array.modes())?, array.shape().to_vec());
        match blank {
            Blank::Samples(picks) => {
                let marked = Pick::mark(picks, samples, &axes[place], shape[place])?;
                Ok(array.select(
                    samples,
                    &(0..marked.len()).filter(|&i| marked[i]).collect::<Vec<_>>(),
                )?)
            }
            Blank::Given(given) => {
                let mut given = if given.modes() < shape.len() {
                    given.with_mode(samples)?
                } else {
                    given.clone()
                };
                shape[place] = given.shape().get(place).copied().unwrap_or(1);
                ArrayError::require_shape("the blank", &shape, given.shape())?;
                self.mark_missing(&mut given);
                Ok(given)
            }
        }
    }

    fn kept(
        &self,
        mode: Mode,
        axis: &Axis,
        levels: usize,
        samples: Mode,
    ) -> Result<Vec<usize>, AnalysisError> {
        let of_mode = |lists: &[(Mode, Vec<Pick>)]| -> Vec<_> {
            lists
                .iter()
                .filter(|(own, _)| *own == mode)
                .flat_map(|(_, picks)| picks.clone())
                .collect()
        };
        let (keep, mut drop) = (of_mode(&self.keep), of_mode(&self.drop));
        if let Some(Blank::Samples(blanks)) = self.blank.as_ref().filter(|_| mode == samples) {
            drop.extend_from_slice(blanks);
        }
        let (wanted, unwanted) =
            (Pick::mark(&keep, mode, axis, levels)?, Pick::mark(&drop, mode, axis, levels)?);
        let kept: Vec<_> =
            (0..levels).filter(|&i| (keep.is_empty() || wanted[i]) && !unwanted[i]).collect();
        if kept.is_empty() {
            return Err(AnalysisError::InvalidSetting(format!("no level of mode {mode} is left")));
        }
        Ok(kept)
    }
}
