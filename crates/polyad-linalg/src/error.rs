use faer::MatRef;

/// Why a matrix operation has no result.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum LinalgError {
    /// The sizes of two operands do not go together.
    #[error("{operation} cannot take sizes {}x{} and {}x{}", left.0, left.1, right.0, right.1)]
    Shape {
        /// What was being computed.
        operation: &'static str,
        /// Rows and columns of the first operand.
        left: (usize, usize),
        /// Rows and columns of the second operand.
        right: (usize, usize),
    },
    /// An operand holds NaN or infinity.
    #[error("{0} needs finite values")]
    NotFinite(&'static str),
    /// An iterative decomposition gave up.
    #[error("{0} did not converge")]
    NoConvergence(&'static str),
    /// A Cholesky factor was asked of a matrix that has none.
    #[error("the matrix is not positive definite")]
    NotPositiveDefinite,
    /// An inverse was asked of a matrix that has none.
    #[error("the matrix is singular, or nearly so")]
    Singular,
    /// Two matrices have no full set of common eigenvectors.
    #[error("a repeated eigenvalue has too few eigenvectors")]
    Defective,
    /// A weight is zero, negative or not finite.
    #[error("weight {} must be positive and finite", .0 + 1)]
    InvalidWeight(usize),
}

pub(crate) fn require_shapes(
    agree: bool,
    operation: &'static str,
    left: (usize, usize),
    right: (usize, usize),
) -> Result<(), LinalgError> {
    if agree { Ok(()) } else { Err(LinalgError::Shape { operation, left, right }) }
}

pub(crate) fn require_finite(
    matrix: MatRef<'_, f64>,
    operation: &'static str,
) -> Result<(), LinalgError> {
    if matrix.is_all_finite() { Ok(()) } else { Err(LinalgError::NotFinite(operation)) }
}

pub(crate) fn require_weights(weights: &[f64]) -> Result<(), LinalgError> {
    let invalid = weights.iter().position(|w| !(w.is_finite() && *w > 0.0));
    invalid.map_or(Ok(()), |index| Err(LinalgError::InvalidWeight(index)))
}
