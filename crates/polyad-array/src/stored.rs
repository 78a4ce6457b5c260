//! How arrays and matrices are serialized.

use polyad_linalg::{Mat, MatRef};
use serde::{Deserialize, Serialize};

use crate::{Array, ArrayError, ArrayView, Order};

/// JSON has no NaN, so a missing value is `null`.
fn observed(value: &f64) -> Option<f64> {
    (!value.is_nan()).then_some(*value)
}

/// Cells in C order.
#[derive(Serialize, Deserialize)]
pub(crate) struct StoredArray {
    shape: Vec<usize>,
    values: Vec<Option<f64>>,
}

impl From<ArrayView<'_>> for StoredArray {
    fn from(array: ArrayView<'_>) -> Self {
        let cells = array.in_order(Order::C);
        let values = cells.values().iter().map(observed).collect();
        Self { shape: array.shape().to_vec(), values }
    }
}

impl TryFrom<StoredArray> for ArrayView<'_> {
    type Error = ArrayError;

    fn try_from(stored: StoredArray) -> Result<Self, ArrayError> {
        let values = stored.values.iter().map(|x| x.unwrap_or(f64::NAN)).collect();
        Array::new(values, &stored.shape, Order::C)
    }
}

/// A matrix that serializes as a list of its rows.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "Vec<Vec<Option<f64>>>", into = "Vec<Vec<Option<f64>>>")]
pub struct Matrix(pub Mat<f64>);

impl PartialEq for Matrix {
    /// faer's own comparison panics where only the numbers of columns differ.
    fn eq(&self, other: &Self) -> bool {
        self.0.shape() == other.0.shape() && self.0 == other.0
    }
}

impl From<MatRef<'_, f64>> for Matrix {
    fn from(matrix: MatRef<'_, f64>) -> Self {
        Self(matrix.to_owned())
    }
}

impl From<Mat<f64>> for Matrix {
    fn from(matrix: Mat<f64>) -> Self {
        Self(matrix)
    }
}

impl From<Matrix> for Vec<Vec<Option<f64>>> {
    fn from(matrix: Matrix) -> Self {
        matrix.0.row_iter().map(|row| row.iter().map(observed).collect()).collect()
    }
}

impl TryFrom<Vec<Vec<Option<f64>>>> for Matrix {
    type Error = ArrayError;

    fn try_from(rows: Vec<Vec<Option<f64>>>) -> Result<Self, ArrayError> {
        let columns = rows.first().map_or(0, Vec::len);
        for row in &rows {
            ArrayError::require_shape("the length of each row", &[columns], &[row.len()])?;
        }
        Ok(Self(Mat::from_fn(rows.len(), columns, |i, j| rows[i][j].unwrap_or(f64::NAN))))
    }
}
