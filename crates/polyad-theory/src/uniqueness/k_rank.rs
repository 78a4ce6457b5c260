//! The k-rank: the largest `k` such that every `k` columns are independent (Kruskal 1977).

use polyad_array::{Mat, MatRef};
use polyad_linalg::{
    LinalgError, NEGLIGIBLE, column_space, echelon_form, gram, independence, unit_columns,
};
use serde::Serialize;

use crate::TheoryError;

/// A k-rank, or bounds on it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct KRank {
    /// The ordinary rank.
    pub rank: usize,
    /// Every set of this many columns is independent.
    pub at_least: usize,
    /// Some set of one more is not.
    pub at_most: usize,
    /// The least singular value of any `at_least` unit columns: how far the k-rank is from falling.
    pub margin: f64,
}

impl KRank {
    /// Returns whether the bounds meet.
    pub fn is_exact(&self) -> bool {
        self.at_least == self.at_most
    }
}

#[derive(Clone, Copy)]
pub(super) enum Effort {
    Quick,
    Thorough,
}

impl Effort {
    /// Returns whether all sets of `size` columns can be examined, in some milliseconds or some tenths of a second.
    fn allows(self, columns: usize, size: usize) -> bool {
        let sets: f64 = (0..size).map(|i| (columns - i) as f64 / (i + 1) as f64).product();
        let budget = if matches!(self, Self::Quick) { 3e5 } else { 5e7 };
        size == columns || sets * ((size as f64).powi(3) + 500.0) <= budget
    }
}

/// Returns the k-rank of the columns of `matrix`.
///
/// Independent columns take one decomposition. Otherwise sets of columns are examined, of the largest possible
/// size first and else from the smallest. Where there are more than some 100,000, the result is bounds.
///
/// # Errors
///
/// If a value is not finite.
pub fn k_rank(matrix: MatRef<'_, f64>) -> Result<KRank, TheoryError> {
    Ok(k_rank_within(matrix, Effort::Thorough)?)
}

pub(super) fn k_rank_within(matrix: MatRef<'_, f64>, effort: Effort) -> Result<KRank, LinalgError> {
    let unit = column_space(matrix)?.transpose() * unit_columns(matrix);
    let (rank, columns) = unit.shape();
    if columns == 0 || matrix.col_iter().any(|column| column.norm_max() == 0.0) {
        return Ok(KRank { rank, at_least: 0, at_most: 0, margin: 1.0 });
    }
    let mut found = KRank {
        rank,
        at_least: 1,
        at_most: rank.min(sparsest_dependence(unit.as_ref())?),
        margin: 1.0,
    };
    while !found.is_exact() {
        let affordable = |&size: &usize| size == 2 || effort.allows(columns, size);
        let Some(size) = [found.at_most, found.at_least + 1].into_iter().find(affordable) else {
            break;
        };
        match weakest_set(unit.as_ref(), size)? {
            margin if margin > NEGLIGIBLE => (found.at_least, found.margin) = (size, margin),
            _ => found.at_most = size - 1,
        }
    }
    Ok(found)
}

/// In the form `[I | B]`, a column of `B` with `s` nonzero entries depends on `s` others.
fn sparsest_dependence(unit: MatRef<'_, f64>) -> Result<usize, LinalgError> {
    let (form, pivots) = echelon_form(unit)?;
    let others = form.col_iter().enumerate().filter(|(r, _)| !pivots.contains(r));
    let entries = others.map(|(_, column)| column.iter().filter(|x| x.abs() > 1e-12).count());
    Ok(entries.min().unwrap_or(usize::MAX).max(1))
}

/// Returns the least singular value of any `size` columns, or the first that is negligible.
pub(super) fn weakest_set(unit: MatRef<'_, f64>, size: usize) -> Result<f64, LinalgError> {
    let columns = unit.ncols();
    let of = |set: &[usize]| {
        independence(Mat::from_fn(unit.nrows(), size, |i, j| unit[(i, set[j])]).as_ref())
    };
    if size == 2 {
        let cosines = gram(unit);
        let pairs = (0..columns).flat_map(|s| (0..s).map(move |r| (r, s)));
        let closest = pairs.max_by(|&x, &y| cosines[x].abs().total_cmp(&cosines[y].abs()));
        return closest.map_or(Ok(1.0), |(r, s)| of(&[r, s]));
    }
    let (mut set, mut least): (Vec<_>, _) = ((0..size).collect(), 1.0_f64);
    loop {
        least = least.min(of(&set)?);
        let Some(place) = (0..size)
            .rfind(|&place| set[place] < columns - size + place)
            .filter(|_| least > NEGLIGIBLE)
        else {
            return Ok(least);
        };
        let next = set[place] + 1;
        set[place..].iter_mut().zip(next..).for_each(|(column, next)| *column = next);
    }
}
