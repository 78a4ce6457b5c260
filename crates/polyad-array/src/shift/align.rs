//! Matching profiles whose positions are known only up to a common shift each.

use polyad_linalg::{Mat, MatRef, cosines};

use crate::{Alignment, ArrayError};

/// Returns the greatest absolute cosine between each column of `reference` and each of `other`, where they
/// overlap after a lag of up to `reach` levels. Lags go in eighths of a level, by linear interpolation.
///
/// # Errors
///
/// If the numbers of rows differ.
pub fn lagged_congruences(
    reference: MatRef<'_, f64>,
    other: MatRef<'_, f64>,
    reach: usize,
) -> Result<Mat<f64>, ArrayError> {
    ArrayError::require_shape(
        "the length of the profiles",
        &[reference.nrows()],
        &[other.nrows()],
    )?;
    const PARTS: usize = 8;
    let (length, reach) = (reference.nrows(), reach.min(reference.nrows() / 2));
    let mut best = Mat::<f64>::zeros(reference.ncols(), other.ncols());
    for step in 0..=2 * reach * PARTS {
        let (whole, part) = (step / PARTS, (step % PARTS) as f64 / PARTS as f64);
        let moved = if part == 0.0 {
            other.to_owned()
        } else {
            other.get(1.., ..) * (1.0 - part) + other.get(..length - 1, ..) * part
        };
        // Row `i` of `moved` stands at level `i + whole - reach` of the reference, and one further if it is interpolated.
        let offset = whole + usize::from(part > 0.0);
        let (own, theirs) = (offset.saturating_sub(reach), reach.saturating_sub(offset));
        let overlap = (length - own).min(moved.nrows() - theirs);
        let table = cosines(reference.subrows(own, overlap), moved.subrows(theirs, overlap))?;
        best =
            Mat::from_fn(best.nrows(), best.ncols(), |r, s| best[(r, s)].max(table[(r, s)].abs()));
    }
    Ok(best)
}

/// Pairs the columns of `other` with those of `reference` by their [`lagged_congruences`].
///
/// # Errors
///
/// If the numbers of rows differ, or a value is not finite.
pub fn align_profiles(
    reference: MatRef<'_, f64>,
    other: MatRef<'_, f64>,
    reach: usize,
) -> Result<Alignment, ArrayError> {
    Alignment::of(lagged_congruences(reference, other, reach)?.as_ref())
}
