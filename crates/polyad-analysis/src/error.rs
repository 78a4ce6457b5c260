use polyad_array::{ArrayError, Axis, Cell, Level, Mode};
use polyad_fit::FitError;

/// Why an analysis has no result.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum AnalysisError {
    /// A level that is to be scaled is all zero, or was constant before centring.
    #[error("{0} has no spread, so it cannot be scaled; drop it, or leave that mode unscaled")]
    NoSpread(Level),
    /// Centring removed everything.
    #[error("nothing is left after centring across mode {0}: the data are constant along it")]
    NothingLeft(Mode),
    /// A dissimilarity is below zero.
    #[error("{0} is negative, so it is no dissimilarity")]
    NegativeDissimilarity(Cell),
    /// A setting is out of its range.
    #[error("{0}")]
    InvalidSetting(String),
    /// The threads could not be started.
    #[error("cannot start the threads: {0}")]
    Threads(String),
    /// The data are not those of the model, or new samples have other axes.
    #[error("{0}")]
    Mismatch(String),
    /// Work that was given to other processes has no result.
    #[error("the workers failed: {0}")]
    Workers(String),
    /// The work needs more memory than the machine has.
    #[error("this needs over {:.0} GB of memory, and there are {:.0}; take fewer components or levels", .needed / 1e9, .total / 1e9)]
    Memory {
        /// The least that it needs, in bytes.
        needed: f64,
        /// What there is.
        total: f64,
    },
    /// The work was cancelled before it had a result.
    #[error("cancelled")]
    Cancelled,
    /// The fit was refused, or the array is unusable.
    #[error(transparent)]
    Fit(#[from] FitError),
    /// The loadings cannot be judged.
    #[error(transparent)]
    Stationary(#[from] polyad_stationary::StationaryError),
    /// The theory has no answer.
    #[error(transparent)]
    Theory(#[from] polyad_theory::TheoryError),
}

impl From<ArrayError> for AnalysisError {
    fn from(error: ArrayError) -> Self {
        Self::Fit(error.into())
    }
}

impl From<polyad_linalg::LinalgError> for AnalysisError {
    fn from(error: polyad_linalg::LinalgError) -> Self {
        ArrayError::from(error).into()
    }
}

impl AnalysisError {
    pub(crate) fn labelled(self, axes: &[Axis]) -> Self {
        match self {
            Self::NoSpread(mut level) => {
                level.label_from(axes);
                Self::NoSpread(level)
            }
            Self::NegativeDissimilarity(mut cell) => {
                cell.label_from(axes);
                Self::NegativeDissimilarity(cell)
            }
            Self::Fit(error) => Self::Fit(error.labelled(axes)),
            other => other,
        }
    }
}
