//! Orthonormal bases and ranks.

use faer::linalg::solvers::DenseSolveCore;
use faer::{Mat, MatRef, Side};

use crate::error::{LinalgError, require_finite, require_shapes};
use crate::kernel::scale;
use crate::products::{gram, product, unit_columns};

/// Singular values below this share of the largest count as zero. It is far above rounding error,
/// because the matrices judged here come from iterations.
const NEGLIGIBLE: f64 = 1e-7;

const SVD: &str = "the singular value decomposition";

/// Returns `min(rows, columns)` orthonormal columns whose span contains that of `a`. Columns that are
/// orthonormal already come back as they are.
///
/// # Errors
///
/// If a value is not finite.
pub fn orthonormal_basis(a: MatRef<'_, f64>) -> Result<Mat<f64>, LinalgError> {
    require_finite(a, "an orthonormal basis")?;
    let factors = a.qr();
    let mut basis = factors.compute_thin_Q();
    for r in 0..basis.ncols() {
        scale(basis.col_as_slice_mut(r), factors.thin_R()[(r, r)].signum());
    }
    Ok(basis)
}

/// Returns an orthonormal basis of the span of `a`, with as many columns as its [`numerical_rank`] has
/// once its columns are of one length.
///
/// # Errors
///
/// If a value is not finite.
pub fn column_space(a: MatRef<'_, f64>) -> Result<Mat<f64>, LinalgError> {
    let unit = unit_columns(a);
    leading_vectors(unit.as_ref(), numerical_rank(unit.as_ref())?)
}

/// Returns the left singular vectors of the `count` largest singular values, or all `rows` of them.
///
/// The eigenvectors of the smaller Gram matrix find the subspace. Projecting `a` on a slightly wider one
/// and decomposing that restores the digits that squaring lost.
///
/// # Errors
///
/// If a value is not finite.
pub fn leading_vectors(a: MatRef<'_, f64>, count: usize) -> Result<Mat<f64>, LinalgError> {
    require_finite(a, SVD)?;
    let (count, short) = (count.min(a.nrows()), a.nrows().min(a.ncols()));
    let failed = |_| LinalgError::NoConvergence(SVD);
    if count == 0 || short == 0 {
        return Ok(Mat::identity(a.nrows(), count));
    } else if count > short {
        return Ok(a.svd().map_err(failed)?.U().subcols(0, count).to_owned());
    } else if short <= count + 4 {
        return Ok(a.thin_svd().map_err(failed)?.U().subcols(0, count).to_owned());
    }
    let wide = a.nrows() < a.ncols();
    let square = gram(if wide { a.transpose() } else { a });
    require_finite(square.as_ref(), SVD)?;
    let eigen =
        square.self_adjoint_eigen(Side::Lower).map_err(|_| LinalgError::NoConvergence(SVD))?;
    let largest = eigen.U().subcols(short - count - 4, count + 4).reverse_cols();
    let right = if wide { product(a.transpose(), largest)? } else { largest.to_owned() };
    leading_vectors(product(a, orthonormal_basis(right.as_ref())?.as_ref())?.as_ref(), count)
}

/// Returns the orthogonal `T` that minimises `‖A T - target‖` (Schönemann 1966).
///
/// # Errors
///
/// If the sizes differ or a value is not finite.
pub fn procrustes(a: MatRef<'_, f64>, target: MatRef<'_, f64>) -> Result<Mat<f64>, LinalgError> {
    require_shapes(
        a.shape() == target.shape(),
        "a Procrustes rotation",
        a.shape(),
        target.shape(),
    )?;
    polar_factor(product(a.transpose(), target)?.as_ref())
}

/// Returns the inverse of `a`.
///
/// # Errors
///
/// If it is not square and finite, or its columns are numerically dependent.
pub fn inverse(a: MatRef<'_, f64>) -> Result<Mat<f64>, LinalgError> {
    require_shapes(a.nrows() == a.ncols(), "an inverse", a.shape(), a.transpose().shape())?;
    if numerical_rank(unit_columns(a).as_ref())? < a.ncols() {
        return Err(LinalgError::Singular);
    }
    Ok(a.partial_piv_lu().inverse())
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
    if a.nrows().min(a.ncols()) == 0 {
        return Ok(0);
    }
    let values = a.singular_values().map_err(|_| LinalgError::NoConvergence(SVD))?;
    Ok(values.iter().filter(|&&value| value > NEGLIGIBLE * values[0]).count())
}

/// Returns how far the columns are from dependent: the least singular value once they have unit length.
///
/// # Errors
///
/// If a value is not finite.
pub fn independence(a: MatRef<'_, f64>) -> Result<f64, LinalgError> {
    require_finite(a, SVD)?;
    if a.nrows() < a.ncols() || a.ncols() == 0 {
        return Ok(f64::from(a.ncols() == 0));
    }
    let values = unit_columns(a).singular_values().map_err(|_| LinalgError::NoConvergence(SVD))?;
    Ok(values[a.ncols() - 1])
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
