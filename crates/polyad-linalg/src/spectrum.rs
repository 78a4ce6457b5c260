//! Eigenvalues, singular values, and the linear systems that they solve.

use faer::{Mat, MatRef, Side};

use crate::error::{LinalgError, require_finite, require_shapes};
use crate::products::product;

const EIGEN: &str = "the symmetric eigendecomposition";
pub(crate) const SVD: &str = "the singular value decomposition";

/// Singular values below this share of the largest are rounding error, in a matrix that was computed
/// directly. Matrices that come from iterations have [`NEGLIGIBLE`](crate::NEGLIGIBLE).
pub const ROUNDING: f64 = 1e-12;

/// Returns the eigenvalues of a symmetric matrix in ascending order, and its eigenvectors as columns. It
/// reads the lower triangle.
///
/// # Errors
///
/// If the matrix is not square and finite.
pub fn symmetric_eigen(a: MatRef<'_, f64>) -> Result<(Vec<f64>, Mat<f64>), LinalgError> {
    require_shapes(a.nrows() == a.ncols(), EIGEN, a.shape(), a.transpose().shape())?;
    require_finite(a, EIGEN)?;
    if a.nrows() == 0 {
        return Ok((Vec::new(), Mat::new()));
    }
    let eigen = a.self_adjoint_eigen(Side::Lower).map_err(|_| LinalgError::NoConvergence(EIGEN))?;
    Ok((eigen.S().column_vector().iter().copied().collect(), eigen.U().to_owned()))
}

/// Returns the singular values in descending order.
///
/// # Errors
///
/// If a value is not finite.
pub fn singular_values(a: MatRef<'_, f64>) -> Result<Vec<f64>, LinalgError> {
    require_finite(a, SVD)?;
    if a.nrows().min(a.ncols()) == 0 {
        return Ok(Vec::new());
    }
    a.singular_values().map_err(|_| LinalgError::NoConvergence(SVD))
}

/// Returns how many singular values exceed [`ROUNDING`] times the largest.
///
/// # Errors
///
/// If a value is not finite.
pub fn exact_rank(a: MatRef<'_, f64>) -> Result<usize, LinalgError> {
    Ok(count_above(&singular_values(a)?, ROUNDING))
}

/// Returns the largest singular value over the least, which is infinite for a singular matrix.
///
/// # Errors
///
/// If a value is not finite.
pub fn condition_number(a: MatRef<'_, f64>) -> Result<f64, LinalgError> {
    Ok(match singular_values(a)?[..] {
        [.., 0.0] => f64::INFINITY,
        [largest, .., least] => largest / least,
        _ => 1.0,
    })
}

/// `A = U diag(values) Vᵀ`.
#[derive(Clone, Debug)]
pub struct Svd {
    /// The left singular vectors.
    pub u: Mat<f64>,
    /// The singular values, in descending order.
    pub values: Vec<f64>,
    /// The right singular vectors.
    pub v: Mat<f64>,
}

impl Svd {
    /// Decomposes `a` with square `U` and `V`.
    ///
    /// # Errors
    ///
    /// If a value is not finite.
    pub fn full(a: MatRef<'_, f64>) -> Result<Self, LinalgError> {
        Self::new(a, true)
    }

    /// Decomposes `a` with as many vectors as its shorter side.
    ///
    /// # Errors
    ///
    /// If a value is not finite.
    pub fn thin(a: MatRef<'_, f64>) -> Result<Self, LinalgError> {
        Self::new(a, false)
    }

    fn new(a: MatRef<'_, f64>, full: bool) -> Result<Self, LinalgError> {
        require_finite(a, SVD)?;
        if a.nrows().min(a.ncols()) == 0 {
            let identity = |n| Mat::identity(n, if full { n } else { 0 });
            return Ok(Self { u: identity(a.nrows()), values: Vec::new(), v: identity(a.ncols()) });
        }
        let svd = if full { a.svd() } else { a.thin_svd() };
        let svd = svd.map_err(|_| LinalgError::NoConvergence(SVD))?;
        let values = svd.S().column_vector().iter().copied().collect();
        Ok(Self { u: svd.U().to_owned(), values, v: svd.V().to_owned() })
    }

    /// Returns how many singular values exceed `share` times the largest.
    pub fn rank(&self, share: f64) -> usize {
        count_above(&self.values, share)
    }
}

pub(crate) fn count_above(descending: &[f64], share: f64) -> usize {
    descending.iter().filter(|&&value| value > share * descending[0]).count()
}

/// Returns the `X` of least length among those that minimise `‖A X - B‖`.
///
/// # Errors
///
/// If the numbers of rows differ, or a value of `a` is not finite.
pub fn least_squares(a: MatRef<'_, f64>, b: MatRef<'_, f64>) -> Result<Mat<f64>, LinalgError> {
    require_shapes(a.nrows() == b.nrows(), "least squares", a.shape(), b.shape())?;
    let svd = Svd::thin(a)?;
    let rank = svd.rank(1e-15);
    let scaled = Mat::from_fn(a.ncols(), rank, |i, r| svd.v[(i, r)] / svd.values[r]);
    product(scaled.as_ref(), product(svd.u.subcols(0, rank).transpose(), b)?.as_ref())
}
