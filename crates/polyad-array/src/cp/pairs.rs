//! An array contracted with the loadings of all modes but two: what second derivatives are made of.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use polyad_linalg::kernel::{contract_ends, multiply};
use polyad_linalg::{Mat, MatMut, MatRef, vectorize};
use rayon::prelude::*;

use crate::contract::TASK_CELLS;
use crate::{ArrayError, ArrayView, CpModel, Mode};

/// A matrix per component, over two modes. For modes A and B of three:
///
/// ```text
/// mᵣ[i,j] = Σₖ x[i,j,k] c[k,r]
/// ```
#[derive(Clone, Debug)]
pub struct PairSlices {
    modes: [Mode; 2],
    size: [usize; 2],
    /// A column per component.
    values: Mat<f64>,
}

impl PairSlices {
    /// Returns the mode of the rows and that of the columns. The first is the faster in memory.
    pub fn modes(&self) -> [Mode; 2] {
        self.modes
    }

    /// Returns the length of the mode that is not `mode`.
    pub fn levels_across(&self, mode: Mode) -> usize {
        self.size[usize::from(mode == self.modes[0])]
    }

    /// Returns the matrix of each component, column after column.
    pub fn slices(&self) -> impl ExactSizeIterator<Item = &[f64]> {
        (0..self.values.ncols()).map(|r| self.values.col_as_slice(r))
    }

    /// Multiplies each matrix, with its rows along `mode`, by its equal share of the columns of `vectors`.
    /// Like the kernels, it leaves checking the sizes to its caller.
    #[doc(hidden)]
    pub fn times(&self, mode: Mode, vectors: MatRef<'_, f64>) -> Mat<f64> {
        let (side, share) =
            (usize::from(mode != self.modes[0]), vectors.ncols() / self.values.ncols());
        let (length, count) = vectors.shape();
        let (vectors, mut out) = (vectorize(vectors), vec![0.0; self.size[side] * count]);
        let each = out.par_chunks_exact_mut(self.size[side]).zip(vectors.par_chunks_exact(length));
        each.enumerate().with_min_len((TASK_CELLS / 4).div_ceil(self.values.nrows())).for_each(
            |(c, (out, vector))| {
                let (inner, outer) =
                    if side == 0 { (&[1.0][..], vector) } else { (vector, &[1.0][..]) };
                contract_ends(out, self.values.col_as_slice(c / share), inner, outer);
            },
        );
        MatRef::from_column_major_slice(&out, self.size[side], count).to_owned()
    }

    /// Returns the matrix of each component, for changing.
    pub fn slices_mut(&mut self) -> impl Iterator<Item = &mut [f64]> {
        self.values
            .col_iter_mut()
            .filter_map(|column| Some(column.try_as_col_major_mut()?.as_slice_mut()))
    }
}

impl CpModel {
    /// Contracts `array`, which must have no missing cells, down to each of `pairs`. All pairs together take
    /// at most three passes over it.
    ///
    /// # Errors
    ///
    /// If the array has another shape than the model, or a pair is not two of at least three modes.
    pub fn contract_to_pairs(
        &self,
        array: &ArrayView<'_>,
        pairs: &[[Mode; 2]],
    ) -> Result<Vec<PairSlices>, ArrayError> {
        ArrayError::require_shape("the array", &self.shape, array.shape())?;
        let all: Vec<_> = array.order().fastest_first(array.modes()).map(Mode::new).collect();
        let mut passes = BTreeMap::new();
        let mut contracted = Vec::new();
        for pair in pairs {
            let (kept, mut others): (Vec<Mode>, Vec<_>) =
                all.iter().partition(|mode| pair.contains(mode));
            others.sort_by_key(|&mode| self.levels(mode));
            let (&[rows, columns], Some(longest)) = (&kept[..], others.pop()) else {
                return Err(ArrayError::InvalidSetting(
                    "a pair must be two of three or more modes".into(),
                ));
            };
            let mut left = all.clone();
            let (inner, cells) = (self.remove(&mut left, longest), self.cells_of(&left));
            let first_pass = || {
                let mut out = Mat::zeros(cells, self.rank);
                contract(out.as_mut(), array.values(), inner, self.factor(longest));
                out
            };
            let mut values = None;
            for &mode in others.iter().rev() {
                let source = match (&values, passes.entry(longest)) {
                    (Some(values), _) => values,
                    (None, entry) => &*Entry::or_insert_with(entry, first_pass),
                };
                let inner = self.remove(&mut left, mode);
                let mut out = Mat::zeros(self.cells_of(&left), self.rank);
                for r in 0..self.rank {
                    let column = self.factor(mode).subcols(r, 1);
                    contract(out.subcols_mut(r, 1), Mat::col_as_slice(source, r), inner, column);
                }
                values = Some(out);
            }
            let size = [self.levels(rows), self.levels(columns)];
            contracted.push(PairSlices {
                modes: [rows, columns],
                size,
                values: values.unwrap_or_else(first_pass),
            });
        }
        Ok(contracted)
    }

    fn cells_of(&self, modes: &[Mode]) -> usize {
        modes.iter().map(|&mode| self.levels(mode)).product()
    }

    /// Takes `mode` off the list, and returns the number of cells of those before it.
    fn remove(&self, modes: &mut Vec<Mode>, mode: Mode) -> usize {
        let inner =
            self.cells_of(&modes[..modes.iter().take_while(|&&other| other != mode).count()]);
        modes.retain(|&other| other != mode);
        inner
    }
}

/// Sums over the mode that has stride `inner` in `values`, once per column of `factor`.
fn contract(out: MatMut<'_, f64>, values: &[f64], inner: usize, factor: MatRef<'_, f64>) {
    let levels = factor.nrows();
    if inner == 1 {
        return multiply(
            out,
            MatRef::from_row_major_slice(values, values.len() / levels, levels),
            factor,
        );
    }
    let (mut rest, mut parts) = (out, Vec::new());
    for block in values.chunks_exact(inner * levels) {
        let part;
        (part, rest) = rest.split_at_row_mut(inner);
        parts.push((part, MatRef::from_column_major_slice(block, inner, levels)));
    }
    let parts = parts.into_par_iter().with_min_len(TASK_CELLS.div_ceil(inner * levels));
    parts.for_each(|(out, block)| multiply(out, block, factor));
}
