//! What the loading matrices of all factored forms have in common.

use polyad_linalg::{Mat, MatRef};

use crate::{ArrayError, Level, Mode};

/// What may be done to a mode's columns without breaking its constraints.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Freedom {
    /// They may be mixed in any way, as far as the model allows.
    Mix,
    /// They may be scaled, reflected and reordered.
    Any,
    /// They may be scaled by positive numbers, and reordered.
    Scale,
    /// They may be scaled and reflected, but each has constraints of its own and keeps its place.
    InPlace,
    /// They may be scaled by positive numbers, and keep their places.
    ScaleInPlace,
    /// They must stay as they are.
    Nothing,
}

impl Freedom {
    /// Returns the freedom to scale, and perhaps to reflect and to reorder.
    pub fn scaling(reflects: bool, reorders: bool) -> Self {
        match (reflects, reorders) {
            (true, true) => Self::Any,
            (false, true) => Self::Scale,
            (true, false) => Self::InPlace,
            (false, false) => Self::ScaleInPlace,
        }
    }

    /// Returns whether a column may change its sign.
    pub fn reflects(self) -> bool {
        matches!(self, Self::Mix | Self::Any | Self::InPlace)
    }

    /// Returns whether the columns may change places.
    pub fn reorders(self) -> bool {
        matches!(self, Self::Mix | Self::Any | Self::Scale)
    }
}

/// Returns a copy with zeros in place of missing values.
pub fn missing_as_zero(matrix: MatRef<'_, f64>) -> Mat<f64> {
    Mat::from_fn(matrix.nrows(), matrix.ncols(), |i, j| {
        Some(matrix[(i, j)]).filter(|x| !x.is_nan()).unwrap_or(0.0)
    })
}

/// Checks that each level's loadings are all finite or all missing.
pub(crate) fn check_loadings(mode: Mode, factor: MatRef<'_, f64>) -> Result<(), ArrayError> {
    let broken =
        factor.row_iter().position(|row| !row.is_all_finite() && !row.iter().all(|x| x.is_nan()));
    broken.map_or(Ok(()), |level| Err(ArrayError::LoadingNotFinite(Level::new(mode, level))))
}

/// Returns the sign of the first entry that is about as large as any, so that rounding breaks no tie.
pub fn leading_sign(column: &[f64]) -> f64 {
    let largest = column.iter().fold(0.0, |largest, x| x.abs().max(largest));
    column.iter().find(|x| x.abs() >= 0.999 * largest).map_or(1.0, |x| x.signum())
}
