//! The cells that a descent fits.

use polyad_array::Array;

use crate::engine::{Basis, Data};

/// The slabs that a descent fits, one below the other.
pub(super) struct Slabs<'a> {
    /// Complete cells, with their columns in `basis`.
    pub(super) cells: Array,
    pub(super) basis: Basis,
    /// The sum of squares of the data, which a compression falls short of.
    pub(super) total: f64,
    /// Whether the data are positive but for noise, as sums of peaks are.
    pub(super) is_positive: bool,
    /// The data, if `cells` has to be completed from them and the model before each sweep.
    pub(super) uneven: Option<&'a Data<'a>>,
}

impl<'a> Slabs<'a> {
    pub(super) fn whole(cells: Array, is_positive: bool) -> Self {
        Self {
            total: cells.sum_of_squares(),
            is_positive,
            cells,
            basis: Basis::Whole,
            uneven: None,
        }
    }

    /// The data with their gaps filled for good, along a shifted mode of so many levels.
    pub(super) fn bridged(data: &Data<'_>, levels: usize) -> Self {
        let mut cells = data.cells.clone().into_owned();
        if data.uneven.is_some() {
            cells.values_mut().chunks_exact_mut(levels).for_each(bridge_gaps);
        }
        let signed: f64 = cells.values().iter().map(|x| x * x.abs()).sum();
        let is_positive = signed > 0.98 * cells.sum_of_squares();
        Self::whole(cells, is_positive)
    }

    pub(super) fn exact(data: &'a Data<'a>, levels: usize) -> Self {
        Self { uneven: data.uneven.as_ref().map(|_| data), ..Self::bridged(data, levels) }
    }
}

/// Fills each gap by the line between its neighbours, and the ends by their nearest value.
fn bridge_gaps(values: &mut [f64]) {
    let mut start = 0;
    while let Some(first) = values[start..].iter().position(|x| x.is_nan()).map(|at| start + at) {
        let end =
            values[first..].iter().position(|x| !x.is_nan()).map_or(values.len(), |at| first + at);
        let (before, after) = (first.checked_sub(1).map(|at| values[at]), values.get(end).copied());
        let (from, to) = (before.or(after).unwrap_or(0.0), after.or(before).unwrap_or(0.0));
        (first..end).for_each(|at| {
            values[at] = from + (to - from) * (at + 1 - first) as f64 / (end + 1 - first) as f64
        });
        start = end;
    }
}
