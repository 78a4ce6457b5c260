use polyad_array::{ArrayError, Mode};
use polyad_linalg::LinalgError;

/// Why a point cannot be examined.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum StationaryError {
    /// The loss has no derivatives in closed form for this model, or they would not fit in memory.
    #[error("{0}")]
    OutOfReach(String),
    /// The loadings do not satisfy their constraints.
    #[error("the loadings of mode {mode} are not {what}")]
    Infeasible {
        /// The mode.
        mode: Mode,
        /// What they should be.
        what: String,
    },
    /// No observed cell differs from zero.
    #[error("every cell is zero or missing, so there is no fit to judge")]
    NoData,
    /// The data, the weights or the loadings are unusable.
    #[error(transparent)]
    Array(#[from] ArrayError),
    /// A matrix operation failed.
    #[error(transparent)]
    Linalg(#[from] LinalgError),
}
