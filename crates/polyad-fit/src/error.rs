use polyad_array::{ArrayError, Axis, Cell, Mode};
use polyad_linalg::LinalgError;
use polyad_search::SearchError;

use crate::MAX_RANK;

/// Why a model cannot be fitted to an array.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum FitError {
    /// The rank is 0 or past the limit.
    #[error("the rank must be from 1 to {MAX_RANK}, not {0}")]
    InvalidRank(usize),
    /// The array has the wrong number of modes for the model.
    #[error("{model} needs {needed} modes, and the array has {found}")]
    ModeCount {
        /// The model's name.
        model: &'static str,
        /// The numbers of modes that it takes, in words.
        needed: &'static str,
        /// The number of modes of the array.
        found: usize,
    },
    /// No cell is observed.
    #[error("every cell is missing or has weight 0, so there is nothing to fit")]
    AllMissing,
    /// No observed cell differs from zero.
    #[error("every observed cell is zero, so there is nothing to fit")]
    AllZero,
    /// A cell's weight is negative or not finite.
    #[error("{cell} has weight {weight}; weights must be finite, and 0 or more")]
    InvalidWeight {
        /// Where it is.
        cell: Cell,
        /// What it is.
        weight: f64,
    },
    /// Two constraints on one mode cannot both be honoured.
    #[error("mode {mode} cannot be both {first} and {second}")]
    Conflict {
        /// The mode.
        mode: Mode,
        /// One constraint.
        first: &'static str,
        /// The other.
        second: &'static str,
    },
    /// A mode is too short for orthogonal columns.
    #[error("mode {mode} has {levels} levels, too few for {rank} orthogonal columns")]
    TooShort {
        /// The mode.
        mode: Mode,
        /// Its length.
        levels: usize,
        /// The number of columns asked for.
        rank: usize,
    },
    /// Every mode is fixed.
    #[error("every mode is fixed, so there is nothing to fit")]
    AllFixed,
    /// The loadings would not fit in a double.
    #[error("the loadings overflow; divide the data by a constant")]
    Overflow,
    /// The data, a start or a constraint's matrix is unusable.
    #[error(transparent)]
    Array(#[from] ArrayError),
    /// A setting of the search is unusable.
    #[error(transparent)]
    Search(#[from] SearchError),
    /// A matrix operation failed.
    #[error(transparent)]
    Linalg(#[from] LinalgError),
}

impl FitError {
    /// Adds the labels of the array's levels to the place that the error names.
    #[must_use]
    pub fn labelled(mut self, axes: &[Axis]) -> Self {
        match &mut self {
            Self::Array(ArrayError::LoadingNotFinite(level)) => level.label_from(axes),
            Self::InvalidWeight { cell, .. } | Self::Array(ArrayError::Infinite(cell)) => {
                cell.label_from(axes);
            }
            _ => {}
        }
        self
    }
}
