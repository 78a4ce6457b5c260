//! A spec bound to its prepared data.

use polyad_array::{Array, ArrayView, Axis, CpModel, Labelled, Mode};
use polyad_fit::{Constraint, Control, FitError, Search, Summary, symmetric_modes};
use polyad_stationary::{Classification, Objective, StationaryError};

use crate::prepare::Cleaned;
use crate::samples::ties_samples;
use crate::{AnalysisError, Method, Parameters, Preprocessing, RawData, Spec};

/// Everything that a fit and its verdict are made from.
pub(crate) struct Task<'a> {
    pub(crate) array: ArrayView<'a>,
    pub(crate) weights: Option<&'a ArrayView<'a>>,
    pub(crate) axes: &'a [Axis],
    pub(crate) samples: Mode,
    pub(crate) spec: &'a Spec,
    pub(crate) control: &'a Control,
    pub(crate) raw: Option<&'a RawData>,
    pub(crate) preprocessing: &'a Preprocessing,
}

impl Task<'_> {
    /// Prepares the data as the spec says, and does some work on them. Errors get the labels of the data.
    pub(crate) fn with<T>(
        data: &Labelled<'_>,
        weights: Option<&ArrayView<'_>>,
        spec: &Spec,
        control: &Control,
        work: impl FnOnce(&Task<'_>) -> Result<T, AnalysisError>,
    ) -> Result<T, AnalysisError> {
        let (samples, count) = (spec.sample_mode(data.array())?, data.axes().len());
        let constraints = spec.method.spell_out(&spec.constraints, count)?;
        if let Some(tie) = ties_samples(&constraints, samples).filter(|_| spec.normalize) {
            let message = format!(
                "scores that are {} would not stay so when normalising is undone",
                tie.name()
            );
            return Err(AnalysisError::InvalidSetting(message));
        }
        spec.method.require_room(data.array(), weights.is_some())?;
        let Cleaned { array, weights, axes, raw } = spec.cleaning.run(data, weights, samples)?;
        if let Method::Shifted(options) = &spec.method {
            crate::shifted::require_sequence(options, &axes, raw.as_ref())?;
        }
        let run = || {
            let (subjects, normalize) =
                (spec.method.subjects_to_convert(&array)?, spec.normalize.then_some(samples));
            let (center, scale) = (spec.center.of(count)?, spec.scale.of(count)?);
            let (preprocessing, array) =
                Preprocessing::prepare_from(array, subjects, normalize, &center, &scale)?;
            let (weights, raw, preprocessing) = (weights.as_ref(), raw.as_ref(), &preprocessing);
            work(&Task { array, weights, axes: &axes, samples, spec, control, raw, preprocessing })
        };
        run().map_err(|error| error.labelled(&axes))
    }

    /// Returns the same task on other prepared data.
    pub(crate) fn on<'b>(
        &'b self,
        array: ArrayView<'b>,
        weights: Option<&'b ArrayView<'b>>,
    ) -> Task<'b> {
        let &Self { axes, samples, spec, control, raw, preprocessing, .. } = self;
        Task { array, weights, axes, samples, spec, control, raw, preprocessing }
    }

    /// Does some work on the given samples alone, which may repeat.
    pub(crate) fn on_samples<T>(
        &self,
        levels: &[usize],
        work: impl FnOnce(&Task<'_>) -> Result<T, AnalysisError>,
    ) -> Result<T, AnalysisError> {
        let weights =
            self.weights.map(|weights| weights.select(self.samples, levels)).transpose()?;
        let spec = self.spec.for_samples(self.samples, levels, self.array.modes())?;
        work(&Task {
            spec: &spec,
            ..self.on(self.array.select(self.samples, levels)?, weights.as_ref())
        })
    }

    pub(crate) fn sample_count(&self) -> usize {
        self.array.shape().get(self.samples.index()).copied().unwrap_or(0)
    }

    /// Returns an array like the data that `draw` has filled. A cell of a symmetric slice equals its mirror image.
    pub(crate) fn draw_cells(&self, draw: impl FnOnce(&mut [f64])) -> Result<Array, AnalysisError> {
        let mut draws = Array::zeros(self.array.shape(), polyad_array::Order::C)?;
        draw(draws.values_mut());
        if let Some([first, second]) = self.tied()?.map(|pair| pair.map(Mode::index)) {
            draws = Array::from_fn(self.array.shape(), |index| {
                let mut sorted = index.to_vec();
                (sorted[first], sorted[second]) =
                    (index[first].min(index[second]), index[first].max(index[second]));
                draws.get(&sorted).unwrap_or(1.0)
            })?;
        }
        Ok(if self.array.order() == draws.order() {
            draws
        } else {
            draws.in_order(self.array.order()).into_owned()
        })
    }

    pub(crate) fn search(&self) -> Search {
        self.spec.search(self.control)
    }

    pub(crate) fn fit(&self) -> Result<(Parameters, Summary), AnalysisError> {
        self.fit_from(None, self.search())
    }

    /// Goes on from `start` alone or, without one, searches.
    pub(crate) fn fit_from(
        &self,
        start: Option<&Parameters>,
        search: Search,
    ) -> Result<(Parameters, Summary), AnalysisError> {
        let search = Search { starts: start.map_or(search.starts, |_| Some(1)), ..search };
        self.spec.method.fit((&self.array, self.weights), &self.spec.constraints, search, start)
    }

    pub(crate) fn constraints(&self) -> Result<Vec<(Mode, Constraint)>, AnalysisError> {
        self.spec.method.spell_out(&self.spec.constraints, self.array.modes())
    }

    /// Returns the modes that have the same loadings, if the model has such.
    pub(crate) fn tied(&self) -> Result<Option<[Mode; 2]>, AnalysisError> {
        let Method::Indscal(options) = &self.spec.method else { return Ok(None) };
        Ok(Some(symmetric_modes(&self.array, options.subjects)?))
    }

    pub(crate) fn objective(&self) -> Result<Objective<'_>, AnalysisError> {
        let plain = self
            .tied()?
            .map_or(Objective::cp(&self.array), |pair| Objective::indscal(&self.array, pair));
        let weighted = self.weights.into_iter().fold(plain, Objective::weights);
        let objective = self
            .constraints()?
            .into_iter()
            .fold(weighted, |objective, (mode, c)| objective.constrain(mode, c));
        Ok(objective.cancel_with(self.control.cancel.clone()))
    }

    /// Says what kind of point `model` is, where its derivatives are within reach.
    pub(crate) fn classify(
        &self,
        model: &CpModel,
    ) -> Result<Option<Classification>, AnalysisError> {
        match self.objective()?.classify(model) {
            Err(StationaryError::OutOfReach(_)) => Ok(None),
            found => Ok(Some(found?)),
        }
    }
}

/// Returns nothing where a part of the data is too empty, faint or small for a model that suits the whole.
pub(crate) fn unless_too_little<T>(
    result: Result<T, AnalysisError>,
) -> Result<Option<T>, AnalysisError> {
    use FitError::{AllMissing, AllZero, NotSymmetric, RedundantCore, ShortSlab, TooShort};
    match result {
        Err(AnalysisError::Fit(
            AllMissing
            | AllZero
            | NotSymmetric { .. }
            | RedundantCore { .. }
            | ShortSlab { .. }
            | TooShort { .. },
        )) => Ok(None),
        other => other.map(Some),
    }
}
