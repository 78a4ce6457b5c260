//! The special products and operators of Tendeiro (2010), section 1.3.

use faer::{Mat, MatMut, MatRef};

use crate::error::{LinalgError, require_shapes};
use crate::kernel;

/// Returns the matrix product `A B`, on several threads if it is large.
///
/// # Errors
///
/// If `a` does not have as many columns as `b` has rows.
pub fn product(a: MatRef<'_, f64>, b: MatRef<'_, f64>) -> Result<Mat<f64>, LinalgError> {
    require_shapes(a.ncols() == b.nrows(), "a matrix product", a.shape(), b.shape())?;
    let mut out = Mat::zeros(a.nrows(), b.ncols());
    kernel::multiply(out.as_mut(), a, b);
    Ok(out)
}

/// Returns the Gram matrix `AᵀA`.
pub fn gram(a: MatRef<'_, f64>) -> Mat<f64> {
    let mut out = Mat::zeros(a.ncols(), a.ncols());
    kernel::multiply(out.as_mut(), a.transpose(), a);
    out
}

/// Returns the cosine between each column of `a` and each column of `b`, which is Tucker's congruence
/// coefficient. A zero column has cosine 0 with everything.
///
/// # Errors
///
/// If the numbers of rows differ.
pub fn cosines(a: MatRef<'_, f64>, b: MatRef<'_, f64>) -> Result<Mat<f64>, LinalgError> {
    product(unit_columns(a).transpose(), unit_columns(b).as_ref())
}

/// Returns the matrix with each column at length 1, unless it is zero.
pub fn unit_columns(matrix: MatRef<'_, f64>) -> Mat<f64> {
    let mut unit = matrix.to_owned();
    for column in unit.col_iter_mut() {
        let length = column.norm_l2();
        if length > 0.0 {
            column.iter_mut().for_each(|x| *x /= length);
        }
    }
    unit
}

/// Returns the Kronecker product `A ⊗ B`, the block matrix `[a[i,j] B]`.
pub fn kronecker(a: MatRef<'_, f64>, b: MatRef<'_, f64>) -> Mat<f64> {
    a.kron(b)
}

/// Returns the Khatri-Rao product `A ⊙ B`, whose column `r` is `a[:,r] ⊗ b[:,r]`.
///
/// # Errors
///
/// If the numbers of columns differ.
pub fn khatri_rao(a: MatRef<'_, f64>, b: MatRef<'_, f64>) -> Result<Mat<f64>, LinalgError> {
    require_shapes(a.ncols() == b.ncols(), "a Khatri-Rao product", a.shape(), b.shape())?;
    let fast = b.nrows();
    Ok(Mat::from_fn(a.nrows() * fast, a.ncols(), |i, r| a[(i / fast, r)] * b[(i % fast, r)]))
}

/// Returns the Hadamard (elementwise) product `A ∗ B`.
///
/// # Errors
///
/// If the sizes differ.
pub fn hadamard(a: MatRef<'_, f64>, b: MatRef<'_, f64>) -> Result<Mat<f64>, LinalgError> {
    require_shapes(a.shape() == b.shape(), "a Hadamard product", a.shape(), b.shape())?;
    Ok(Mat::from_fn(a.nrows(), a.ncols(), |i, j| a[(i, j)] * b[(i, j)]))
}

/// Returns `vec(A)`: the columns, one below the other.
pub fn vectorize(a: MatRef<'_, f64>) -> Vec<f64> {
    let mut values = vec![0.0; a.nrows() * a.ncols()];
    MatMut::from_column_major_slice_mut(&mut values, a.nrows(), a.ncols()).copy_from(a);
    values
}

/// Returns the commutation matrix `C`, for which `C vec(A) = vec(Aᵀ)` for every `A` of the given size.
pub fn commutation(rows: usize, columns: usize) -> Mat<f64> {
    let size = rows * columns;
    Mat::from_fn(size, size, |to, from| f64::from(to == from % rows * columns + from / rows))
}
