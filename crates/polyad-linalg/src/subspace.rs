//! Orthonormal bases and ranks.

use faer::linalg::solvers::{DenseSolveCore, Llt, Solve};
use faer::{Mat, MatRef, Side};

use crate::error::{LinalgError, require_finite, require_shapes};
use crate::kernel::scale;
use crate::products::{gram, product, unit_columns};
use crate::spectrum::{SVD, count_above, singular_values};

/// Singular values below this share of the largest count as zero. It is far above rounding error,
/// because the matrices judged here come from iterations.
pub const NEGLIGIBLE: f64 = 1e-7;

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
    if numerical_rank(unit_columns(a).as_ref())? < a.ncols().min(a.nrows()) {
        return Err(LinalgError::Singular);
    }
    exact_inverse(a)
}

/// Returns the inverse of `a`, however ill-conditioned it is. The caller judges the result by its residual.
///
/// # Errors
///
/// If it is not square, or has no finite inverse.
pub fn exact_inverse(a: MatRef<'_, f64>) -> Result<Mat<f64>, LinalgError> {
    require_shapes(a.nrows() == a.ncols(), "an inverse", a.shape(), a.transpose().shape())?;
    Some(a.partial_piv_lu().inverse())
        .filter(|inverse| inverse.is_all_finite())
        .ok_or(LinalgError::Singular)
}

/// Returns `M A`, for an `M` with a row per dimension of `a`'s span that turns as many of its columns into
/// those of the identity, and which columns these are.
///
/// # Errors
///
/// If a value is not finite.
pub fn echelon_form(a: MatRef<'_, f64>) -> Result<(Mat<f64>, Vec<usize>), LinalgError> {
    let reduced = product(column_space(a)?.transpose(), a)?;
    let rank = reduced.nrows();
    if rank == 0 {
        return Ok((reduced, Vec::new()));
    }
    let mut pivots = unit_columns(reduced.as_ref()).col_piv_qr().P().arrays().0[..rank].to_vec();
    pivots.sort_unstable();
    let square = Mat::from_fn(rank, rank, |i, j| reduced[(i, pivots[j])]);
    Ok((exact_inverse(square.as_ref())? * reduced, pivots))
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
    Ok(count_above(&singular_values(a)?, NEGLIGIBLE))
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
    Ok(singular_values(unit_columns(a).as_ref())?[a.ncols() - 1])
}

/// Returns the lower triangular `L` with `L Lᵀ = A`, reading the lower triangle of `a`.
///
/// # Errors
///
/// If `a` is not square, finite and positive definite.
pub fn cholesky(a: MatRef<'_, f64>) -> Result<Mat<f64>, LinalgError> {
    Ok(factor_positive(a)?.L().to_owned())
}

/// Returns `A⁻¹B` by the Cholesky factor of `a`.
///
/// # Errors
///
/// As for [`cholesky`], and if the numbers of rows differ.
pub fn solve_positive(a: MatRef<'_, f64>, b: MatRef<'_, f64>) -> Result<Mat<f64>, LinalgError> {
    require_shapes(a.nrows() == b.nrows(), "a linear system", a.shape(), b.shape())?;
    Ok(factor_positive(a)?.solve(b))
}

fn factor_positive(a: MatRef<'_, f64>) -> Result<Llt<f64>, LinalgError> {
    const NAME: &str = "a Cholesky factor";
    require_shapes(a.nrows() == a.ncols(), NAME, a.shape(), a.transpose().shape())?;
    require_finite(a, NAME)?;
    a.llt(Side::Lower).map_err(|_| LinalgError::NotPositiveDefinite)
}
