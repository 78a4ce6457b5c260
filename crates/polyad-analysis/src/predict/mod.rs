//! New samples under a stored model.

mod calibrate;
mod scores;
mod training;

use polyad_array::{ArrayView, Axis, Labelled, Mode, Table};
use serde::Serialize;

pub use self::calibrate::{Calibration, Standards};
pub(crate) use self::scores::score;
pub(crate) use self::training::SampleFits;
pub use self::training::{ResidualLimit, Training};
use crate::model::core_table;
use crate::prepare::Cleaned;
use crate::validate::leverages;
use crate::verdict::listed;
use crate::{AnalysisError, Blank, Model, Parameters, Rank, Resources};

/// What may come with new samples.
#[derive(Clone, Debug, Default)]
pub struct Predict {
    /// Their own blank, in place of the model's.
    pub blank: Option<Blank>,
    /// Concentrations, with a column per analyte and a row per sample, fitted or new. Rows are matched by label or,
    /// if they have none, by position. NaN is unknown.
    pub known: Option<Labelled<'static>>,
    /// Which samples those are, where fitted and new ones have the same labels.
    pub standards: Option<Standards>,
}

/// How one new sample fits.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct SampleFit {
    /// Its label, or its number from 1.
    pub label: String,
    /// The root mean square of its residuals, after preprocessing.
    pub residual: f64,
    /// The percentage of its sum of squares that the model explains, unless it has none.
    pub explained_percent: f64,
    /// How far its scores lie from those of the fitted samples, none of which is above 1.
    pub leverage: f64,
    /// Whether its scores are in doubt, because the model does not fit it or they are undetermined.
    pub flagged: bool,
    /// Whether so much of it is missing that its scores are arbitrary, or missing too.
    pub undetermined: bool,
}

/// The result of [`Model::predict`].
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Prediction {
    /// The model's name.
    pub model: &'static str,
    /// Its size.
    pub rank: Rank,
    /// The shape of the new data, after cleaning.
    pub shape: Vec<usize>,
    /// How each sample fits.
    pub samples: Vec<SampleFit>,
    /// The residual above which a sample may be flagged. A model from elsewhere has none, and flags nothing.
    pub residual_limit: Option<f64>,
    /// The line of each analyte with known concentrations.
    pub calibrations: Vec<Calibration>,
    /// What a reader should know, a sentence or two each.
    pub notes: Vec<String>,
    /// `scores`; any `shifts` or `profiles` and their kin; and `concentrations` if some were known.
    #[serde(skip)]
    pub tables: Vec<Table>,
    /// The model of the new samples.
    #[serde(skip)]
    pub parameters: Parameters,
}

impl Model {
    /// Scores new samples: they are cleaned and preprocessed as the fitted ones were, and the loadings stay as they
    /// are. One sample may come without the mode of the samples.
    ///
    /// # Errors
    ///
    /// If their other axes differ from those that the model was fitted to, or the known concentrations do not suffice.
    pub fn predict(
        &self,
        data: &Labelled<'_>,
        weights: Option<&ArrayView<'_>>,
        options: &Predict,
        resources: &Resources,
    ) -> Result<Prediction, AnalysisError> {
        self.training.require_weights(weights.is_some())?;
        let weights = weights.map(|own| {
            self.conformed(&Labelled::new(own.view(), data.axes().to_vec())?)
                .map(Labelled::into_array)
        });
        let (weights, data) = (weights.transpose()?, self.conformed(data)?);
        let cleaning = self.options.cleaning.for_new_samples(
            self.samples,
            options.blank.clone(),
            self.raw.as_ref(),
        );
        let cleaned = cleaning.run(&data, weights.as_ref(), self.samples)?;
        resources
            .install(|| self.predict_cleaned(&cleaned, options, resources))
            .map_err(|error| error.labelled(&cleaned.axes))
    }

    /// Returns other samples, such as new ones or blanks, with their levels in the order of the model's raw data.
    ///
    /// # Errors
    ///
    /// If a mode other than that of the samples has other levels.
    pub fn conformed(&self, data: &Labelled<'_>) -> Result<Labelled<'static>, AnalysisError> {
        self.check()?;
        let (shape, axes) = self.raw_layout();
        conform(data, &shape, axes, self.samples)
    }

    fn predict_cleaned(
        &self,
        cleaned: &Cleaned<'_>,
        options: &Predict,
        resources: &Resources,
    ) -> Result<Prediction, AnalysisError> {
        let (samples, axes) = (self.samples, &cleaned.axes);
        let (preprocessing, array) = self.preprocessing.replay(&cleaned.array, samples)?;
        let data = (&array, cleaned.weights.as_ref());
        let found = score(&self.parameters, &self.options, samples, data, &resources.control)?;
        let fits = SampleFits::new(&found, samples, data)?
            .unnormalized(&preprocessing, 0..array.shape()[samples.index()]);
        let undetermined = scores::undetermined(&self.parameters, samples, &array)?;
        let leverages =
            leverages(self.parameters.scores(samples)?.as_ref(), found.scores(samples)?.as_ref())?;
        let (flags, relative) =
            (self.training.limit.map(|limit| fits.beyond(limit)), fits.relative());
        let fit_of = |i: usize| SampleFit {
            label: axes[samples.index()].label(i),
            residual: fits.residuals[i],
            explained_percent: if fits.sizes[i] > 0.0 {
                100.0 * (1.0 - relative[i].powi(2))
            } else {
                f64::NAN
            },
            leverage: leverages[i],
            flagged: undetermined[i] || flags.as_ref().is_some_and(|flags| flags[i]),
            undetermined: undetermined[i],
        };
        let parameters = found.unnormalized(&preprocessing)?.into_owned();
        let mut prediction = Prediction {
            model: self.options.method.name(),
            rank: self.parameters.rank(),
            shape: array.shape().to_vec(),
            samples: (0..relative.len()).map(fit_of).collect(),
            residual_limit: self.training.limit.map(|limit| limit.residual),
            calibrations: Vec::new(),
            notes: Vec::new(),
            tables: tables_of_samples(&parameters, axes, samples)?,
            parameters,
        };
        let those = |test: fn(&SampleFit) -> bool| {
            listed(prediction.samples.iter().filter(|own| test(own)).map(|own| own.label.clone()))
        };
        let notes = [
            those(|own| own.flagged && !own.undetermined).map(|which| {
                format!(
                    "The model does not fit {which}: another source or a fault is present, and \
                 the scores are in doubt."
                )
            }),
            those(|own| own.undetermined)
                .map(|which| format!("Too little of {which} is observed to determine the scores.")),
        ];
        prediction.notes.extend(notes.into_iter().flatten());
        if let Some(known) = &options.known {
            let amounts = calibrate::amounts(self, &found, &preprocessing)?;
            calibrate::add_to(&mut prediction, self, &amounts, known, options.standards)?;
        }
        Ok(prediction)
    }
}

/// Returns `data` with the levels of every mode but `samples` as in `axes`, adding that mode if it lacks one.
///
/// # Errors
///
/// If those modes have other lengths than in `shape`, or other labels.
pub fn conform(
    data: &Labelled<'_>,
    shape: &[usize],
    axes: &[Axis],
    samples: Mode,
) -> Result<Labelled<'static>, AnalysisError> {
    Axis::check_all(axes, shape)?;
    let (place, mut array, mut own) =
        (samples.within(shape.len())?, data.array().view(), data.axes().to_vec());
    // Modes are matched by name where all have one.
    let place_of = |axis: &Axis| {
        own.iter().position(|other| other.name.is_some() && other.name == axis.name).map(Mode::new)
    };
    let wanted = axes.iter().enumerate().filter(|&(n, _)| n != place || own.len() == shape.len());
    let order: Option<Vec<_>> = wanted.map(|(_, axis)| place_of(axis)).collect();
    if let Some((order, permuted)) = order
        .filter(|order| !order.is_sorted())
        .and_then(|order| array.permute(&order).ok().map(|own| (order, own)))
    {
        (array, own) = (permuted, order.iter().map(|mode| own[mode.index()].clone()).collect());
    }
    if own.len() + 1 == shape.len() {
        array = array.with_mode(samples)?;
        own.insert(place, Axis::default());
    }
    if own.len() != shape.len() {
        return Err(AnalysisError::Mismatch(format!(
            "the data have {} modes, and not {}",
            own.len(),
            shape.len()
        )));
    }
    let differs = |&n: &usize| n != place && array.shape()[n] != shape[n];
    if let Some(n) = (0..shape.len()).find(differs) {
        let (mode, found, expected) = (Mode::new(n), array.shape()[n], shape[n]);
        return Err(AnalysisError::Mismatch(format!(
            "the axes differ: mode {mode} has {found} levels, and not {expected}; the samples are mode {samples}"
        )));
    }
    let mut wanted: Vec<_> =
        axes.iter().map(|axis| Axis { name: None, labels: axis.labels.clone() }).collect();
    let mut result = axes.to_vec();
    (wanted[place].labels, result[place].labels) = (None, own[place].labels.clone());
    let ordered = Labelled::new(array, own)?.ordered_like(&wanted);
    Ok(Labelled::new(
        ordered.map_err(|error| AnalysisError::Mismatch(format!("the axes differ: {error}")))?,
        result,
    )?)
}

/// Returns the tables that have something for each sample, `scores` first.
fn tables_of_samples(
    model: &Parameters,
    axes: &[Axis],
    samples: Mode,
) -> Result<Vec<Table>, AnalysisError> {
    let (all, axis) = (model.tables(axes)?, &axes[samples.index()]);
    let named = |mode: Mode| all.iter().find(|table| table.name() == mode.to_string()).cloned();
    let scores = match (named(samples), model) {
        (None, Parameters::Tucker(tucker)) => {
            let core = core_table(tucker, axes, samples)?;
            Some(Table::new(
                "",
                core.values(),
                axis.title(samples),
                |i| axis.label(i),
                |r| core.column_labels()[r].clone(),
            ))
        }
        (scores, _) => scores,
    };
    let mut tables = Vec::from_iter(scores.map(|table| table.renamed("scores")));
    if let Parameters::Parafac2(own) = model {
        tables.extend(named(own.roles().varying).map(|table| table.renamed("profiles")));
    }
    let is_shared = |name: &str| {
        name.starts_with(char::is_uppercase) || name == "core" || name.starts_with("coverage")
    };
    tables.extend(all.iter().filter(|table| !is_shared(table.name())).cloned());
    Ok(tables)
}
