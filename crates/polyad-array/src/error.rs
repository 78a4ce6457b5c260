use polyad_linalg::LinalgError;

use crate::{Cell, Level, Mode, Shape};

/// Why an array or a factored form cannot be built or used.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum ArrayError {
    /// A mode has length 0.
    #[error("mode {0} has no levels")]
    EmptyMode(Mode),
    /// There are no modes, or more than there are letters.
    #[error("an array has from 1 to {max} modes, not {0}", max = Mode::LIMIT)]
    ModeCount(usize),
    /// The shape is past [`Array::MAX_CELLS`](crate::Array::MAX_CELLS) or the memory.
    #[error("a {0} array is too large to hold")]
    TooLarge(Shape),
    /// The number of values is not the number of cells.
    #[error("{found} values cannot fill a {shape} array")]
    ValueCount {
        /// The shape asked for.
        shape: Shape,
        /// The number of values given.
        found: usize,
    },
    /// A mode was named that the array does not have.
    #[error("there is no mode {mode}: the array has {modes} modes")]
    NoSuchMode {
        /// The mode named.
        mode: Mode,
        /// How many there are.
        modes: usize,
    },
    /// A level was named that the mode does not have.
    #[error("there is no {0}")]
    NoSuchLevel(Level),
    /// A label was looked up that no level has.
    #[error("mode {mode} has no level labelled {label:?}")]
    NoSuchLabel {
        /// The mode in which it was looked for.
        mode: Mode,
        /// The label.
        label: String,
    },
    /// A text is not a mode's letter.
    #[error("'{0}' is not a mode; modes are letters, starting at A")]
    NotAMode(String),
    /// A list of modes is not a rearrangement of the array's.
    #[error("the new order must name each mode once")]
    NotAPermutation,
    /// Strides lead outside the memory given.
    #[error("the strides reach outside the values")]
    Strides,
    /// Two things that must have the same shape do not.
    #[error("{what} must be {expected}, not {found}")]
    Mismatch {
        /// What has the wrong shape.
        what: String,
        /// The shape needed.
        expected: Shape,
        /// The shape given.
        found: Shape,
    },
    /// A cell is infinite.
    #[error("{0} is infinite; use NaN for a missing value")]
    Infinite(Cell),
    /// A cell's weight is negative or not finite.
    #[error("{cell} has weight {weight}; weights must be finite, and 0 or more")]
    InvalidWeight {
        /// Where it is.
        cell: Cell,
        /// What it is.
        weight: f64,
    },
    /// A loading is NaN or infinite.
    #[error("the loadings of {0} are not all finite")]
    LoadingNotFinite(Level),
    /// A mode of a Tucker model that is left whole was asked for its loadings.
    #[error("mode {0} is not reduced, so it has no loadings")]
    NoLoadings(Mode),
    /// A setting is out of its range.
    #[error("{0}")]
    InvalidSetting(String),
    /// A matrix operation failed.
    #[error(transparent)]
    Linalg(#[from] LinalgError),
}

impl ArrayError {
    /// Checks that two shapes are equal. `what` names the thing whose shape is `found`.
    ///
    /// # Errors
    ///
    /// [`Self::Mismatch`] if they differ.
    pub fn require_shape(
        what: impl std::fmt::Display,
        expected: &[usize],
        found: &[usize],
    ) -> Result<(), Self> {
        if expected == found {
            return Ok(());
        }
        Err(Self::Mismatch {
            what: what.to_string(),
            expected: expected.into(),
            found: found.into(),
        })
    }
}
