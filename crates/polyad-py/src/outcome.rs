//! Any result, as a summary, words, tables, arrays and a page. Each is made when it is asked for.

use std::sync::Arc;

use polyad::analysis::{
    self, Analysis, Check, Comparison, Prediction, Selection, Simplified, Validation,
};
use polyad::theory::rank::ArrayRank;
use polyad::theory::simplicity::Simple;
use polyad::theory::uniqueness::Uniqueness;
use polyad::{Array, CpModel, report};
use polyad_cli::summary;
use pyo3::prelude::*;
use serde_json::to_string;

use crate::convert::{Cells, Data, NumPy, PlainTable, plain_tables, to_numpy, view};
use crate::errors::Result;
use crate::model::Model;
use crate::run::detached;

/// With a page goes the seed that it names.
#[allow(clippy::large_enum_variant, reason = "each lives alone, in a Python object")]
pub(crate) enum Kind {
    Fit(Analysis),
    Selection(Selection, u64),
    Validation(Validation, Arc<analysis::Model>),
    Prediction(Prediction, u64),
    Comparison(Comparison, u64),
    Check(Check),
    Simple(Simple),
    Simplified(Simplified),
    Rank(ArrayRank),
    Uniqueness(Uniqueness),
}

#[pyclass(frozen, module = "polyad._native")]
pub(crate) struct Outcome(pub(crate) Kind);

fn loadings(model: Option<&CpModel>) -> Result<Vec<(String, Array)>> {
    let named = |(model, mode): (&CpModel, polyad::Mode)| {
        Ok((mode.to_string(), Array::from_matrix(model.factor(mode))?))
    };
    model
        .into_iter()
        .flat_map(|model| model.modes().map(move |mode| (model, mode)))
        .map(named)
        .collect()
}

#[pymethods]
impl Outcome {
    fn summary(&self) -> Result<String> {
        Ok(match &self.0 {
            Kind::Fit(found) => to_string(&found.report),
            Kind::Selection(found, _) => to_string(found),
            Kind::Validation(found, _) => to_string(found),
            Kind::Prediction(found, _) => to_string(found),
            Kind::Comparison(found, _) => to_string(found),
            Kind::Check(found) => to_string(found),
            Kind::Simple(simple) => to_string(&simple.summary(&[])),
            Kind::Simplified(found) => to_string(&found.simple.summary(&found.notes)),
            Kind::Rank(found) => to_string(found),
            Kind::Uniqueness(found) => to_string(found),
        }?)
    }

    fn words(&self) -> Option<String> {
        Some(match &self.0 {
            Kind::Fit(found) => summary::of_fit(found),
            Kind::Selection(found, _) => summary::of_selection(found),
            Kind::Validation(found, _) => summary::of_validation(found),
            Kind::Prediction(found, _) => summary::of_prediction(found),
            Kind::Comparison(found, _) => summary::of_comparison(found),
            Kind::Check(found) => summary::verdict_words(&found.verdict),
            _ => return None,
        })
    }

    /// What a caller who reads nothing else must be told.
    fn doubt(&self) -> Option<String> {
        match &self.0 {
            Kind::Fit(found) => Some(&found.report.verdict)
                .filter(|own| own.is_doubtful())
                .map(|own| summary::verdict_words(own).replace("\n\n", " ")),
            Kind::Prediction(Prediction { notes, .. }, _)
            | Kind::Simplified(Simplified { notes, .. }) => {
                (!notes.is_empty()).then(|| notes.join(" "))
            }
            _ => None,
        }
    }

    fn model(&self) -> Option<Model> {
        match &self.0 {
            Kind::Fit(Analysis { model, .. }) | Kind::Simplified(Simplified { model, .. }) => {
                Some(Model(Arc::new(model.clone())))
            }
            _ => None,
        }
    }

    /// Those besides the model's own.
    fn tables<'py>(&self, py: Python<'py>) -> Result<Vec<PlainTable<NumPy<'py>>>> {
        let tables = match &self.0 {
            Kind::Fit(found) => &found.report.verdict.tables[..],
            Kind::Check(found) => &found.verdict.tables,
            Kind::Validation(found, _) => &found.tables,
            Kind::Prediction(found, _) => &found.tables,
            Kind::Comparison(found, _) => &found.tables,
            _ => &[],
        };
        plain_tables(py, tables)
    }

    fn arrays<'py>(&self, py: Python<'py>) -> Result<Vec<(String, NumPy<'py>)>> {
        let arrays = match &self.0 {
            Kind::Fit(found) => found
                .aligned
                .iter()
                .map(|aligned| ("aligned".to_owned(), aligned.clone()))
                .collect(),
            Kind::Simple(simple) | Kind::Simplified(Simplified { simple, .. }) => {
                simple.arrays()?
            }
            Kind::Rank(found) => loadings(found.decomposition.as_ref())?,
            Kind::Uniqueness(found) => loadings(found.alternative.as_ref())?,
            _ => Vec::new(),
        };
        arrays.into_iter().map(|(name, array)| Ok((name, to_numpy(py, array)?))).collect()
    }

    /// The page of a fit needs its data.
    fn page(
        &self,
        py: Python<'_>,
        data: Option<Data<'_>>,
        weights: Option<Cells<'_>>,
    ) -> Result<Option<String>> {
        let (data, weights) = (
            data.as_ref().map(Data::labelled).transpose()?,
            weights.as_ref().map(view).transpose()?,
        );
        detached(py, || match (&self.0, &data) {
            (Kind::Fit(found), Some(data)) => {
                report::of_fit(found, data, weights.as_ref(), None).map(Some)
            }
            (Kind::Selection(found, seed), _) => {
                Ok(Some(report::selection::to_page(found, *seed, None)))
            }
            (Kind::Validation(found, model), _) => {
                report::validation::to_page(found, model, None).map(Some)
            }
            (Kind::Prediction(found, seed), _) => {
                Ok(Some(report::prediction::to_page(found, *seed, None)))
            }
            (Kind::Comparison(found, seed), _) => {
                Ok(Some(report::comparison::to_page(found, *seed, None)))
            }
            _ => Ok(None),
        })
    }
}
