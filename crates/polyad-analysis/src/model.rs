//! A fitted model of any kind, with what is needed to use it again.

use polyad_array::{Array, ArrayError, Axis, CpModel, Table};
use serde::{Deserialize, Serialize};

use crate::{AnalysisError, Preprocessing, Spec};

/// The numbers of a fitted model.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Parameters {
    /// A loading matrix per mode.
    Cp(CpModel),
}

impl Parameters {
    /// Returns the shape of the model's array.
    pub fn shape(&self) -> Vec<usize> {
        match self {
            Self::Cp(model) => model.shape().to_vec(),
        }
    }

    /// Returns the model's array.
    ///
    /// # Errors
    ///
    /// If there is no memory for it.
    pub fn to_array(&self) -> Result<Array, ArrayError> {
        match self {
            Self::Cp(model) => model.to_array(),
        }
    }

    /// Returns the numbers as named tables, labelled from `axes`.
    pub fn tables(&self, axes: &[Axis]) -> Vec<Table> {
        match self {
            Self::Cp(model) => (model.modes().zip(axes))
                .map(|(mode, axis)| Table::loadings(mode, axis, model.factor(mode)))
                .collect(),
        }
    }
}

/// A fitted model with its options, preprocessing and labels: what `model.json` holds.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Model {
    /// The options that it was fitted with.
    pub options: Spec,
    /// How the data were prepared.
    pub preprocessing: Preprocessing,
    /// The names and labels of the modes.
    pub axes: Vec<Axis>,
    /// The fitted numbers.
    pub parameters: Parameters,
}

impl Model {
    /// Checks that the parts agree, as they may not in a damaged file.
    ///
    /// # Errors
    ///
    /// If the axes do not match the parameters.
    pub fn check(&self) -> Result<(), AnalysisError> {
        Ok(Axis::check_all(&self.axes, &self.parameters.shape())?)
    }

    /// Returns the parameters as named tables.
    pub fn tables(&self) -> Vec<Table> {
        self.parameters.tables(&self.axes)
    }

    /// Returns the model's array, in the units in which it was fitted.
    ///
    /// # Errors
    ///
    /// If there is no memory for it.
    pub fn fitted(&self) -> Result<Array, AnalysisError> {
        Ok(self.parameters.to_array()?)
    }

    /// Returns the model's array with the preprocessing undone.
    ///
    /// # Errors
    ///
    /// If there is no memory for it, or the preprocessing does not match the parameters.
    pub fn fitted_in_original_units(&self) -> Result<Array, AnalysisError> {
        let mut fitted = self.fitted()?;
        self.preprocessing.undo(&mut fitted)?;
        Ok(fitted)
    }
}
