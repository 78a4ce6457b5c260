//! The matrix mathematics of multiway analysis, on [faer]'s own matrix types.
//!
//! This is the only polyad crate that calls a matrix decomposition or decides what is numerically zero.
//!
//! ```
//! use polyad_linalg::{Bounds, NormalSolver, khatri_rao, mat};
//!
//! let a = mat![[1.0, 2.0], [3.0, 4.0]];
//! assert_eq!(khatri_rao(a.as_ref(), a.as_ref())?.nrows(), 4);
//!
//! // Minimise x'Gx - 2x'm over x ≥ 0. The free minimum is (2, -1).
//! let (gram, mut x) = ([2.0, 1.0, 1.0, 2.0], [0.0; 2]);
//! let bounds = Bounds { non_negative: true, zeros: None };
//! NormalSolver::new(2).solve_each(|_| &gram, bounds, &[3.0, 0.0], &mut x)?;
//! assert!((x[0] - 1.5).abs() < 1e-9 && x[1] == 0.0);
//! # Ok::<(), polyad_linalg::LinalgError>(())
//! ```

mod error;
#[doc(hidden)]
pub mod kernel;
mod krylov;
mod normal;
mod orthomax;
mod pencil;
mod products;
mod smooth;
mod spectrum;
mod subspace;
mod unimodal;

pub use error::LinalgError;
pub use faer::reborrow::{Reborrow, ReborrowMut};
pub use faer::{Col, Mat, MatMut, MatRef, c64, mat};
pub use krylov::{Eigenpair, Operator, least_eigenpair, solve_symmetric};
pub use normal::{Bounds, NormalSolver};
pub use orthomax::{OrthomaxTerm, orthomax_sweep};
pub use pencil::{BlockDiagonal, Pencil, bilinear};
pub use products::{
    commutation, cosines, gram, hadamard, khatri_rao, kronecker, product, unit_columns, vectorize,
};
pub use smooth::{roughness_gradient, smooth_regression};
pub use spectrum::{
    ROUNDING, Svd, condition_number, exact_rank, least_squares, singular_values, symmetric_eigen,
};
pub use subspace::{
    NEGLIGIBLE, cholesky, column_space, echelon_form, exact_inverse, independence, inverse,
    leading_vectors, numerical_rank, orthonormal_basis, polar_factor, procrustes, solve_positive,
};
pub use unimodal::unimodal_regression;
