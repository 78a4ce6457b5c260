//! Products of an array with matrices. A missing cell spreads to every sum that it enters.

use polyad_linalg::kernel::{multiply, multiply_add};
use polyad_linalg::{Mat, MatMut, MatRef};
use rayon::prelude::*;

use crate::{Array, ArrayError, ArrayView, Lanes, Mode};

/// The fewest cells that are worth a task of their own.
pub(crate) const TASK_CELLS: usize = 1 << 17;

impl ArrayView<'_> {
    /// Returns the mode product `X ×ₙ M`: each fibre along `mode` is multiplied by `matrix`.
    ///
    /// # Errors
    ///
    /// If there is no such mode, or `matrix` does not have a column per level of it.
    pub fn mode_product(&self, mode: Mode, matrix: MatRef<'_, f64>) -> Result<Array, ArrayError> {
        let lanes @ Lanes { inner, levels, outer } = self.lanes(mode)?;
        let rows = matrix.nrows();
        let what = format_args!("the matrix for mode {mode}");
        ArrayError::require_shape(what, &[rows, levels], &[rows, matrix.ncols()])?;
        let mut product = self.zeros_with(mode, rows)?;
        if inner == 1 {
            let out = MatMut::from_column_major_slice_mut(product.values_mut(), rows, outer);
            multiply(out, matrix, MatRef::from_column_major_slice(self.values(), levels, outer));
        } else {
            product
                .values_mut()
                .par_chunks_exact_mut(inner * rows)
                .zip(self.values().par_chunks_exact(lanes.block()))
                .with_min_len(TASK_CELLS.div_ceil(lanes.block()))
                .for_each(|(out, block)| {
                    let out = MatMut::from_column_major_slice_mut(out, inner, rows);
                    let block = MatRef::from_column_major_slice(block, inner, levels);
                    multiply(out, block, matrix.transpose());
                });
        }
        Ok(product)
    }

    /// Returns the Tucker transformation `X ×_A S ×_B T ×_C U …`, which mixes the slices of each listed
    /// mode by its matrix.
    ///
    /// # Errors
    ///
    /// As for [`mode_product`](Self::mode_product).
    pub fn transform(&self, by: &[(Mode, MatRef<'_, f64>)]) -> Result<ArrayView<'_>, ArrayError> {
        let mut products = by.to_vec();
        // Products along different modes commute; shrinking first keeps the intermediates small.
        if (1..by.len()).all(|n| by[..n].iter().all(|(mode, _)| *mode != by[n].0)) {
            let growth = |matrix: &MatRef<'_, f64>| matrix.nrows() as f64 / matrix.ncols() as f64;
            products.sort_by(|a, b| growth(&a.1).total_cmp(&growth(&b.1)));
        }
        products
            .iter()
            .try_fold(self.view(), |array, &(mode, matrix)| array.mode_product(mode, matrix))
    }

    /// Returns `Xₙ Yₙᵀ`, the inner products of the slices of this array along `mode` with those of
    /// `other`, without unfolding either.
    ///
    /// # Errors
    ///
    /// If there is no such mode, or the arrays differ in another.
    pub fn cross_product(&self, other: &ArrayView<'_>, mode: Mode) -> Result<Mat<f64>, ArrayError> {
        let (mine, theirs) = (self.lanes(mode)?, other.lanes(mode)?);
        let mut expected = self.shape().to_vec();
        expected[mode.index()] = theirs.levels;
        ArrayError::require_shape("the second array", &expected, other.shape())?;
        let other = other.in_order(self.order());
        let mut sum = Mat::zeros(mine.levels, theirs.levels);
        if mine.inner == 1 {
            let x = MatRef::from_column_major_slice(self.values(), mine.levels, mine.outer);
            let y = MatRef::from_row_major_slice(other.values(), mine.outer, theirs.levels);
            multiply(sum.as_mut(), x, y);
        } else {
            let blocks = self.values().chunks_exact(mine.block());
            for (x, y) in blocks.zip(other.values().chunks_exact(mine.inner * theirs.levels)) {
                let x = MatRef::from_row_major_slice(x, mine.levels, mine.inner);
                let y = MatRef::from_column_major_slice(y, mine.inner, theirs.levels);
                multiply_add(sum.as_mut(), 1.0, x, y);
            }
        }
        Ok(sum)
    }
}
