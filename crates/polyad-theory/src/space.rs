//! The space that slices lie in, with coordinates in which the trace inner product is the usual one.

use std::f64::consts::SQRT_2;

use polyad_array::{Array, ArrayView, Mat, MatRef, Mode};
use polyad_linalg::Svd;

use crate::TheoryError;
use crate::complete::{slices, stack};

/// The largest space in which a complement is taken, as for slices of 50 x 50.
pub(crate) const MOST_DIMENSIONS: usize = 2500;

/// All matrices of one size, or the symmetric ones.
#[derive(Clone, Copy)]
pub(crate) struct Space {
    pub(crate) rows: usize,
    pub(crate) columns: usize,
    pub(crate) symmetric: bool,
}

impl Space {
    /// Returns the space of the slices along mode C.
    pub(crate) fn of(shape: &[usize], symmetric: bool) -> Self {
        Self { rows: shape[0], columns: shape[1], symmetric }
    }

    pub(crate) fn dimension(self) -> usize {
        if self.symmetric { self.rows * (self.rows + 1) / 2 } else { self.rows * self.columns }
    }

    /// Returns the entry that each coordinate stands for, and whether it stands for its mirror image too.
    pub(crate) fn entries(self) -> impl Iterator<Item = ((usize, usize), bool)> {
        let all = (0..self.columns).flat_map(move |j| (0..self.rows).map(move |i| (i, j)));
        all.filter(move |(i, j)| !self.symmetric || i <= j)
            .map(move |(i, j)| ((i, j), self.symmetric && i != j))
    }

    /// Returns a column of coordinates per matrix.
    pub(crate) fn coordinates(self, matrices: &[Mat<f64>]) -> Mat<f64> {
        let entries: Vec<_> = self.entries().collect();
        Mat::from_fn(entries.len(), matrices.len(), |c, k| {
            matrices[k][entries[c].0] * if entries[c].1 { SQRT_2 } else { 1.0 }
        })
    }

    pub(crate) fn unfold(self, array: &ArrayView<'_>) -> Result<Mat<f64>, TheoryError> {
        Ok(self.coordinates(&slices(array, Mode::C)?))
    }

    /// Returns a matrix per column of coordinates.
    pub(crate) fn matrices(self, coordinates: MatRef<'_, f64>) -> Vec<Mat<f64>> {
        let mut matrices = vec![Mat::zeros(self.rows, self.columns); coordinates.ncols()];
        for (matrix, column) in matrices.iter_mut().zip(coordinates.col_iter()) {
            for (((i, j), mirrored), &value) in self.entries().zip(column.iter()) {
                matrix[(i, j)] = if mirrored { value / SQRT_2 } else { value };
                if mirrored {
                    matrix[(j, i)] = matrix[(i, j)];
                }
            }
        }
        matrices
    }

    pub(crate) fn fold(self, coordinates: MatRef<'_, f64>) -> Result<Array, TheoryError> {
        stack(&self.matrices(coordinates))
    }

    /// Returns an orthonormal basis of the matrices that are orthogonal to every slice of `array`.
    pub(crate) fn complement(self, array: &ArrayView<'_>) -> Result<Vec<Mat<f64>>, TheoryError> {
        let svd = Svd::full(self.unfold(array)?.as_ref())?;
        Ok(self.matrices(svd.u.get(.., svd.rank(polyad_linalg::ROUNDING)..)))
    }
}
