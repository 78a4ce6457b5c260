use polyad_array::ArrayError;
use polyad_linalg::LinalgError;

/// Why the theory has no answer.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum TheoryError {
    /// The question does not apply to an array of this shape, or a setting is out of its range.
    #[error("{0}")]
    InvalidSetting(String),
    /// A cell is missing.
    #[error("{0} is missing, and every cell is needed")]
    Missing(polyad_array::Cell),
    /// The array is past a limit.
    #[error("the array is too large: {0}")]
    TooLarge(String),
    /// A closed form was asked of an array that has none.
    #[error(
        "this {0} array has no such closed form: none is known for its format, or it is not generic"
    )]
    NoClosedForm(String),
    /// The caller cancelled.
    #[error("cancelled")]
    Cancelled,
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
