//! A spec bound to its prepared data.

use polyad_array::{ArrayView, Axis, CpModel, Labelled, Mode};
use polyad_fit::{Constraint, Control, Search, Summary, symmetric_modes};
use polyad_stationary::{Classification, Objective, StationaryError};

use crate::{AnalysisError, Method, Parameters, Preprocessing, Spec};

/// Everything that a fit and its verdict are made from.
pub(crate) struct Task<'a> {
    pub(crate) array: ArrayView<'a>,
    pub(crate) weights: Option<&'a ArrayView<'a>>,
    pub(crate) axes: &'a [Axis],
    pub(crate) spec: &'a Spec,
    pub(crate) control: &'a Control,
    pub(crate) preprocessing: Preprocessing,
}

impl Task<'_> {
    /// Prepares the data as the spec says, and does some work on them.
    pub(crate) fn with<T>(
        data: &Labelled<'_>,
        weights: Option<&ArrayView<'_>>,
        spec: &Spec,
        control: &Control,
        work: impl FnOnce(&Task<'_>) -> Result<T, AnalysisError>,
    ) -> Result<T, AnalysisError> {
        let mut counted = data.array().view();
        weights.map_or(Ok(()), |weights| counted.mask(weights))?;
        let (center, scale) = (spec.center.of(counted.modes())?, spec.scale.of(counted.modes())?);
        let subjects = spec.method.subjects_to_convert(&counted)?;
        let (preprocessing, array) =
            Preprocessing::prepare_from(&counted, subjects, &center, &scale)?;
        work(&Task { array, weights, axes: data.axes(), spec, control, preprocessing })
    }

    /// Returns the same task on other prepared data.
    pub(crate) fn on<'b>(
        &'b self,
        array: ArrayView<'b>,
        weights: Option<&'b ArrayView<'b>>,
    ) -> Task<'b> {
        let &Self { axes, spec, control, .. } = self;
        Task { array, weights, axes, spec, control, preprocessing: self.preprocessing.clone() }
    }

    /// Returns the mode of the samples: that of the slabs or the subjects, or else A.
    pub(crate) fn samples(&self) -> Result<Mode, AnalysisError> {
        Ok(match (&self.spec.method, self.tied()?) {
            (Method::Parafac2 { roles, .. }, _) => roles.slabs,
            (Method::Shifted(options), _) => options.roles.slabs,
            (_, tied) => Mode::all(3)
                .find(|mode| !tied.is_some_and(|pair| pair.contains(mode)))
                .unwrap_or(Mode::A),
        })
    }

    pub(crate) fn search(&self) -> Search {
        self.spec.search(self.control)
    }

    pub(crate) fn fit(&self) -> Result<(Parameters, Summary), AnalysisError> {
        self.spec.method.fit(
            (&self.array, self.weights),
            &self.spec.constraints,
            self.search(),
            None,
        )
    }

    /// Goes on from `start` alone.
    pub(crate) fn resume(
        &self,
        start: &CpModel,
        search: Search,
    ) -> Result<(Parameters, Summary), AnalysisError> {
        let search = Search { starts: Some(1), ..search };
        self.spec.method.fit(
            (&self.array, self.weights),
            &self.spec.constraints,
            search,
            Some(start),
        )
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
