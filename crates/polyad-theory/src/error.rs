use polyad_array::ArrayError;
use polyad_linalg::LinalgError;

/// Why the theory has no answer.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum TheoryError {
    /// The question does not apply to an array of this shape, or a setting is out of its range.
    #[error("{0}")]
    InvalidSetting(String),
    /// The array or the loadings are unusable.
    #[error(transparent)]
    Array(#[from] ArrayError),
    /// A matrix operation failed.
    #[error(transparent)]
    Linalg(#[from] LinalgError),
    /// A setting of a search is unusable.
    #[error(transparent)]
    Search(#[from] polyad_search::SearchError),
    /// A numerical probe could not fit its model.
    #[cfg(feature = "probes")]
    #[error(transparent)]
    Fit(#[from] polyad_fit::FitError),
}
