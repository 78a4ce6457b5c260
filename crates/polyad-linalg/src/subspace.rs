//! Orthonormal bases and ranks.

use faer::{Mat, MatRef, Side};

use crate::error::{LinalgError, require_finite, require_shapes};
use crate::products::product;

/// Singular values below this share of the largest count as zero. It is far above rounding error,
/// because the matrices judged here come from iterations.
const NEGLIGIBLE: f64 = 1e-7;

const SVD: &str = "the singular value decomposition";

/// Returns `min(rows, columns)` orthonormal columns whose span contains that of `a`.
///
/// # Errors
///
/// If a value is not finite.
pub fn orthonormal_basis(a: MatRef<'_, f64>) -> Result<Mat<f64>, LinalgError> {
    require_finite(a, "an orthonormal basis")?;
    Ok(a.qr().compute_thin_Q())
}

/// Returns the matrix with orthonormal columns (rows, if `a` is wide) nearest to `a`: `U Vᵀ`, where
/// `A = U S Vᵀ`. It maximises `tr(QᵀA)`.
///
/// # Errors
///
/// If a value is not finite.
pub fn polar_factor(a: MatRef<'_, f64>) -> Result<Mat<f64>, LinalgError> {
    require_finite(a, SVD)?;
    let svd = a.thin_svd().map_err(|_| LinalgError::NoConvergence(SVD))?;
    product(svd.U(), svd.V().transpose())
}

/// Returns how many singular values exceed 1e-7 times the largest.
///
/// # Errors
///
/// If a value is not finite.
pub fn numerical_rank(a: MatRef<'_, f64>) -> Result<usize, LinalgError> {
    require_finite(a, SVD)?;
    let values = a.singular_values().map_err(|_| LinalgError::NoConvergence(SVD))?;
    Ok(values.iter().filter(|&&value| value > NEGLIGIBLE * values[0]).count())
}

/// Returns the lower triangular `L` with `L Lᵀ = A`, reading the lower triangle of `a`.
///
/// # Errors
///
/// If `a` is not square, finite and positive definite.
pub fn cholesky(a: MatRef<'_, f64>) -> Result<Mat<f64>, LinalgError> {
    const NAME: &str = "a Cholesky factor";
    require_shapes(a.nrows() == a.ncols(), NAME, a.shape(), a.transpose().shape())?;
    require_finite(a, NAME)?;
    let factor = a.llt(Side::Lower).map_err(|_| LinalgError::NotPositiveDefinite)?;
    Ok(factor.L().to_owned())
}
