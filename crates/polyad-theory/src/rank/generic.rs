//! The generic rank of a format, from the dimension of its arrays of each rank (Terracini's lemma).

use polyad_array::Mat;
use polyad_array::random::normal_matrix;
use polyad_linalg::{exact_rank, unit_columns};
use polyad_search::random_stream;

use crate::space::Space;
use crate::{Format, TheoryError};

/// The most rows of a Jacobian, and twice that many columns.
const MOST_ROWS: usize = 1500;

/// Returns the rank of the Jacobian of `(A, B, C) ↦ Σᵣ aᵣ ∘ bᵣ ∘ cᵣ` at a random point: the dimension of the arrays
/// of at most that `rank`. For symmetric slices, `B = A`.
///
/// # Errors
///
/// If the format is invalid, or the Jacobian has over 1,500 rows or 4,500 columns.
pub fn jacobian_rank(format: Format, rank: usize) -> Result<usize, TheoryError> {
    format.check()?;
    let (entries, shape): (Vec<_>, _) =
        (Space::of(&format.shape, format.symmetric).entries().collect(), format.shape);
    let firsts =
        if format.symmetric { [0, 0, shape[0]] } else { [0, shape[0], shape[0] + shape[1]] };
    let (rows, per_component) = (entries.len() * shape[2], firsts[2] + shape[2]);
    if rows > MOST_ROWS || rank.saturating_mul(per_component) > 3 * MOST_ROWS {
        return Err(TheoryError::TooLarge(format!(
            "{format} at rank {rank} is beyond a Jacobian of {MOST_ROWS} rows"
        )));
    }
    let random = &mut random_stream(0, 0);
    let [a, b, c] = shape.map(|levels| unit_columns(normal_matrix(random, levels, rank).as_ref()));
    let factors = [&a, if format.symmetric { &a } else { &b }, &c];
    let mut jacobian = Mat::zeros(rows, rank * per_component);
    for (row, r, mode) in (0..rows).flat_map(|row| (0..3 * rank).map(move |n| (row, n / 3, n % 3)))
    {
        let ((i, j), _) = entries[row % entries.len()];
        let index = [i, j, row / entries.len()];
        let others: f64 = (0..3)
            .filter(|&other| other != mode)
            .map(|other| factors[other][(index[other], r)])
            .product();
        jacobian[(row, r * per_component + firsts[mode] + index[mode])] += others;
    }
    Ok(exact_rank(jacobian.as_ref())?)
}

/// Returns the least rank at which the Jacobian is onto. It is the rank of almost all complex arrays of the
/// format, and the least of the ranks that real ones have with positive probability. For symmetric slices it
/// counts symmetric components.
///
/// # Errors
///
/// As for [`jacobian_rank`].
pub fn generic_rank(format: Format) -> Result<usize, TheoryError> {
    format.check()?;
    // Slices beyond the dimension of their space are dependent, and add nothing.
    for mode in (0..3).filter(|&mode| !format.symmetric || mode == 2) {
        let others = [1, 2].map(|step| format.shape[(mode + step) % 3]);
        let dimension = Space::of(&others, format.symmetric).dimension();
        if format.shape[mode] >= dimension {
            return Ok(dimension);
        }
    }
    let dimension = Space::of(&format.shape, format.symmetric).dimension() * format.shape[2];
    let per_component =
        format.shape.iter().sum::<usize>() - if format.symmetric { format.shape[0] + 1 } else { 2 };
    let (mut rank, mut reached) = (0, 0);
    while reached < dimension {
        rank += (dimension - reached).div_ceil(per_component);
        reached = jacobian_rank(format, rank)?;
    }
    Ok(rank)
}
