//! Fitting, and what is done with a model.

use std::path::PathBuf;
use std::sync::Arc;

use polyad::analysis::{self, Parameters, Predict, Spec, Validate, simplify_model};
use polyad::array::Axis;
use polyad::{CpModel, Mode, Rotation, TuckerModel};
use pyo3::prelude::*;
use pyo3::types::PyBytes;
use serde_json::from_str;

use crate::convert::{
    Cells, Data, NumPy, PlainAxis, PlainTable, matrix, matrix_to_numpy, plain_axes, plain_tables,
    to_numpy, view, weighted,
};
use crate::errors::{Error, Result};
use crate::outcome::{Kind, Outcome};
use crate::run::{Run, detached};
use crate::theory::Goal;

#[pyfunction]
pub(crate) fn fit(
    py: Python<'_>,
    data: Data<'_>,
    weights: Option<Cells<'_>>,
    spec: &str,
    run: Run,
) -> Result<Outcome> {
    let ((data, weights), spec) = (weighted(&data, &weights)?, from_str(spec)?);
    let found = run.watch(py, |resources| {
        analysis::analyse_weighted(&data, weights.as_ref(), &spec, resources)
    })?;
    Ok(Outcome(Kind::Fit(found)))
}

#[pyfunction]
pub(crate) fn select(
    py: Python<'_>,
    data: Data<'_>,
    weights: Option<Cells<'_>>,
    spec: &str,
    run: Run,
) -> Result<Outcome> {
    let ((data, weights), spec): (_, Spec) = (weighted(&data, &weights)?, from_str(spec)?);
    let found =
        run.watch(py, |resources| analysis::select(&data, weights.as_ref(), &spec, resources))?;
    Ok(Outcome(Kind::Selection(found, spec.seed)))
}

#[pyfunction]
pub(crate) fn check(
    py: Python<'_>,
    data: Data<'_>,
    weights: Option<Cells<'_>>,
    spec: &str,
    loadings: Vec<Cells<'_>>,
    run: Run,
) -> Result<Outcome> {
    let ((data, weights), spec) = (weighted(&data, &weights)?, from_str(spec)?);
    let loadings = cp_model(&loadings)?;
    Ok(Outcome(Kind::Check(run.watch(py, |resources| {
        analysis::check(&data, weights.as_ref(), &spec, &loadings, resources)
    })?)))
}

#[pyfunction]
pub(crate) fn work<'py>(
    py: Python<'py>,
    data: Data<'_>,
    weights: Option<Cells<'_>>,
    job: &[u8],
    run: Run,
) -> Result<Bound<'py, PyBytes>> {
    let (data, weights) = weighted(&data, &weights)?;
    Ok(PyBytes::new(
        py,
        &run.watch(py, |resources| analysis::work(&data, weights.as_ref(), job, resources))?,
    ))
}

/// Returns blanks with their levels in the order of `data`, whose samples `spec` tells.
#[pyfunction]
pub(crate) fn conform<'py>(
    py: Python<'py>,
    blanks: Data<'_>,
    data: Data<'_>,
    spec: &str,
) -> Result<NumPy<'py>> {
    let data = data.labelled()?;
    let samples = from_str::<Spec>(spec)?.sample_mode(data.array())?;
    to_numpy(
        py,
        analysis::conform(&blanks.labelled()?, data.array().shape(), data.axes(), samples)?
            .into_array(),
    )
}

/// Returns an array, such as weights or loadings, with its first modes arranged like `axes`.
#[pyfunction]
pub(crate) fn arrange<'py>(
    py: Python<'py>,
    data: Data<'_>,
    axes: Vec<PlainAxis>,
) -> Result<NumPy<'py>> {
    let axes: Vec<_> = axes.into_iter().map(|(name, labels)| Axis { name, labels }).collect();
    to_numpy(py, data.labelled()?.ordered_like(&axes)?)
}

#[pyfunction]
pub(crate) fn samples(data: Data<'_>, spec: &str) -> Result<usize> {
    Ok(from_str::<Spec>(spec)?.sample_mode(data.labelled()?.array())?.index())
}

/// Returns the axes that the cleaning of `spec` leaves.
#[pyfunction]
pub(crate) fn kept_axes(data: Data<'_>, spec: &str) -> Result<Vec<PlainAxis>> {
    let (data, spec): (_, Spec) = (data.labelled()?, from_str(spec)?);
    Ok(plain_axes(spec.cleaning.apply(&data, spec.sample_mode(data.array())?)?.axes()))
}

/// Returns the JSON of a rotation to simple structure.
#[pyfunction]
pub(crate) fn rotation(criterion: &str, modes: Vec<usize>) -> Result<String> {
    let modes: Vec<_> = modes.into_iter().map(Mode::new).collect();
    Ok(serde_json::to_string(&match criterion {
        "varimax" => Rotation::varimax(&modes),
        "quartimax" => Rotation::quartimax(&modes),
        _ => {
            return Err(Error::value(format!(
                "rotate is \"varimax\" or \"quartimax\", not {criterion:?}"
            )));
        }
    })?)
}

pub(crate) fn cp_model(loadings: &[Cells<'_>]) -> Result<CpModel> {
    Ok(CpModel::new(&loadings.iter().map(matrix).collect::<Result<Vec<_>>>()?)?)
}

/// A model's name, its rank as JSON, its shape, the axis of its samples, and its axes after and before cleaning.
type Outline = (&'static str, String, Vec<usize>, usize, Vec<PlainAxis>, Vec<PlainAxis>);

#[pyclass(frozen, module = "polyad._native")]
pub(crate) struct Model(pub(crate) Arc<analysis::Model>);

#[pymethods]
impl Model {
    /// Takes the text of `model.json`, which is also how a model is pickled.
    #[new]
    fn new(text: &str) -> Result<Self> {
        Ok(Self(Arc::new(polyad::from_json(text.as_bytes(), "the pickle".into())?)))
    }

    fn __getnewargs__(&self) -> (String,) {
        (polyad::to_json(&self.0),)
    }

    #[staticmethod]
    fn load(path: PathBuf) -> Result<Self> {
        Ok(Self(Arc::new(polyad::load(&path)?)))
    }

    #[staticmethod]
    fn adopt(loadings: Vec<Cells<'_>>, core: Option<Cells<'_>>) -> Result<Self> {
        let parameters = match core {
            None => Parameters::Cp(cp_model(&loadings)?),
            Some(core) => {
                let loadings =
                    loadings.iter().map(|own| matrix(own).map(Some)).collect::<Result<_>>()?;
                Parameters::Tucker(TuckerModel::new(view(&core)?.into_owned(), loadings)?)
            }
        };
        Ok(Self(Arc::new(analysis::Model::adopt(parameters)?)))
    }

    fn outline(&self) -> Result<Outline> {
        let analysis::Model { options, parameters, samples, axes, .. } = &*self.0;
        Ok((
            options.method.name(),
            serde_json::to_string(&parameters.rank())?,
            parameters.shape(),
            samples.index(),
            plain_axes(axes),
            plain_axes(self.0.raw_layout().1),
        ))
    }

    fn tables<'py>(&self, py: Python<'py>) -> Result<Vec<PlainTable<NumPy<'py>>>> {
        plain_tables(py, &self.0.tables()?)
    }

    /// The core of a Tucker model, or the profiles of PARAFAC2 slab by slab.
    fn blocks<'py>(&self, py: Python<'py>) -> Result<Vec<NumPy<'py>>> {
        match &*self.0.reported()? {
            Parameters::Tucker(model) => Ok(vec![to_numpy(py, model.core().clone())?]),
            Parameters::Parafac2(model) => {
                model.profiles().map(|own| matrix_to_numpy(py, own)).collect()
            }
            _ => Ok(Vec::new()),
        }
    }

    fn fitted<'py>(&self, py: Python<'py>, original_units: bool) -> Result<NumPy<'py>> {
        to_numpy(
            py,
            detached(py, || {
                if original_units { self.0.fitted_in_original_units() } else { self.0.fitted() }
            })?,
        )
    }

    fn residuals<'py>(
        &self,
        py: Python<'py>,
        data: Data<'_>,
        original_units: bool,
    ) -> Result<NumPy<'py>> {
        let data = data.labelled()?;
        to_numpy(
            py,
            detached(py, || {
                if original_units {
                    self.0.residuals_in_original_units(&data)
                } else {
                    self.0.residuals(&data)
                }
            })?,
        )
    }

    fn conformed<'py>(&self, py: Python<'py>, blanks: Data<'_>) -> Result<NumPy<'py>> {
        to_numpy(py, self.0.conformed(&blanks.labelled()?)?.into_array())
    }

    fn validate(
        &self,
        py: Python<'_>,
        data: Data<'_>,
        weights: Option<Cells<'_>>,
        options: &str,
        run: Run,
    ) -> Result<Outcome> {
        let ((data, weights), options): (_, Validate) =
            (weighted(&data, &weights)?, from_str(options)?);
        let found = run
            .watch(py, |resources| self.0.validate(&data, weights.as_ref(), &options, resources))?;
        Ok(Outcome(Kind::Validation(found, self.0.clone())))
    }

    fn predict(
        &self,
        data: Data<'_>,
        weights: Option<Cells<'_>>,
        blank: &str,
        known: (Option<Data<'_>>, Option<String>),
        run: Bound<'_, PyAny>,
    ) -> Result<Outcome> {
        let standards = known.1.map(|which| which.parse()).transpose()?;
        let known = known.0.map(|known| known.owned()).transpose()?;
        let ((data, weights), options) =
            (weighted(&data, &weights)?, Predict { blank: from_str(blank)?, known, standards });
        let found = run.extract::<Run>()?.watch(run.py(), |resources| {
            self.0.predict(&data, weights.as_ref(), &options, resources)
        })?;
        Ok(Outcome(Kind::Prediction(found, self.0.options.seed)))
    }

    fn compare(&self, py: Python<'_>, other: &Self) -> Result<Outcome> {
        Ok(Outcome(Kind::Comparison(
            detached(py, || self.0.compare(&other.0))?,
            self.0.options.seed,
        )))
    }

    fn compare_with(&self, py: Python<'_>, references: Vec<(usize, Data<'_>)>) -> Result<Outcome> {
        let references: Vec<_> = references
            .iter()
            .map(|(axis, own)| Ok((Mode::new(*axis), own.labelled()?)))
            .collect::<Result<_>>()?;
        Ok(Outcome(Kind::Comparison(
            detached(py, || self.0.compare_with(&references))?,
            self.0.options.seed,
        )))
    }

    fn simplify(&self, py: Python<'_>, goal: Goal<'_>, run: Run) -> Result<Outcome> {
        let mut settings = goal.settings()?;
        let simplified = run.watch(py, move |resources| {
            settings.control = resources.control.clone();
            simplify_model(&self.0, &settings)
        });
        Ok(Outcome(Kind::Simplified(simplified?)))
    }

    fn export(&self, path: PathBuf) -> Result<()> {
        Ok(polyad::io::stage_tables(&path, &self.0.tables()?)?.commit()?)
    }
}
