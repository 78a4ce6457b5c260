//! The derivatives at one point, in the caller's units.

use polyad_array::{ArrayError, CpModel, Mode};
use polyad_linalg::{Mat, MatRef, symmetric_eigen, vectorize};

use crate::StationaryError;
use crate::expansion::Expansion;
use crate::problem::Problem;
use crate::tangent::{Held, Tangent, map_columns};

/// The most variables of a matrix that is formed whole, which then takes 0.8 GB.
const LARGEST_MATRIX: usize = 10_000;

/// The first and second derivatives of the eliminated loss, in closed form.
///
/// The variables are the loadings of each of [`modes`](Self::modes) in turn, column by column. Non-negative
/// loadings that are zero do not move in the tangent space.
///
/// # References
///
/// Tendeiro (2010), Appendix II, which maximises the fit and so has the opposite signs.
pub struct Derivatives<'a> {
    problem: Problem<'a>,
    at: Expansion,
}

impl<'a> Derivatives<'a> {
    pub(crate) fn new(problem: Problem<'a>, model: &CpModel) -> Result<Self, StationaryError> {
        Ok(Self { at: Expansion::new(&problem, problem.adopt(model)?)?, problem })
    }

    fn tangent(&self) -> Tangent<'_> {
        Tangent::new(&self.problem, &self.at, Held::AtZero)
    }

    fn require_small(&self) -> Result<usize, StationaryError> {
        let size = self.problem.dimension();
        let large = || {
            StationaryError::OutOfReach(format!(
                "a Hessian of order {size} is too large to form; use its products"
            ))
        };
        Some(size).filter(|&size| size <= LARGEST_MATRIX).ok_or_else(large)
    }

    fn require_step(&self, step: &[f64]) -> Result<(), ArrayError> {
        ArrayError::require_shape(
            "the number of variables",
            &[self.problem.dimension()],
            &[step.len()],
        )
    }

    /// Returns the modes whose loadings are variables: all but the eliminated one, those that are fixed, and the
    /// second of INDSCAL's pair.
    pub fn modes(&self) -> Vec<Mode> {
        self.problem.variables.iter().map(|(mode, _)| *mode).collect()
    }

    /// Returns the point: unit columns, and the best loadings of the eliminated mode.
    pub fn model(&self) -> CpModel {
        self.problem.release(self.at.model.clone())
    }

    /// Returns the loss there.
    ///
    /// # Errors
    ///
    /// If there is no memory for it.
    pub fn loss(&self) -> Result<f64, StationaryError> {
        Ok(self.problem.loss(&self.at.model)? * self.problem.loss_unit)
    }

    /// Returns the gradient `g`. At a non-negative loading that is zero, it is the multiplier of that bound,
    /// which a minimum needs to be at least 0.
    pub fn gradient(&self) -> Vec<f64> {
        self.at.gradient(&self.problem).iter().map(|g| g * self.problem.loss_unit).collect()
    }

    /// Returns the Lagrange multipliers of each of [`modes`](Self::modes): `Λ = (Xᵀg + gᵀX) / 4` under
    /// orthonormality, and zero for unit columns.
    pub fn multipliers(&self) -> Vec<Mat<f64>> {
        self.modes()
            .into_iter()
            .map(|mode| self.at.multipliers(&self.problem, mode) * self.problem.loss_unit)
            .collect()
    }

    /// Returns `F v` without forming the Hessian `F`.
    ///
    /// # Errors
    ///
    /// If `v` does not have an entry per variable.
    pub fn hessian_times(&self, v: &[f64]) -> Result<Vec<f64>, StationaryError> {
        self.require_step(v)?;
        Ok(self.tangent().hessian_times(v)?.iter().map(|x| x * self.problem.loss_unit).collect())
    }

    /// Returns the Hessian `F`: the Schur complement of the eliminated mode in the Hessian of all modes.
    ///
    /// # Errors
    ///
    /// If there are more than 10,000 variables.
    pub fn hessian(&self) -> Result<Mat<f64>, StationaryError> {
        let (size, tangent) = (self.require_small()?, self.tangent());
        Ok(map_columns(Mat::identity(size, size).as_ref(), |v| tangent.hessian_times(v))?
            * self.problem.loss_unit)
    }

    /// Returns orthonormal columns `W` that span the directions which keep the constraints.
    ///
    /// # Errors
    ///
    /// As for [`hessian`](Self::hessian).
    pub fn tangent_basis(&self) -> Result<Mat<f64>, StationaryError> {
        self.require_small()?;
        Ok(self.tangent().basis()?)
    }

    /// Returns `Wᵀg`, which vanishes at a stationary point.
    ///
    /// # Errors
    ///
    /// As for [`hessian`](Self::hessian).
    pub fn projected_gradient(&self) -> Result<Vec<f64>, StationaryError> {
        let gradient = self.gradient();
        let projected = self.tangent_basis()?.transpose()
            * MatRef::from_column_major_slice(&gradient, gradient.len(), 1);
        Ok(vectorize(projected.as_ref()))
    }

    /// Returns `Wᵀ (F - 2 Λ ⊗ I) W`, the second derivative of the loss along [`moved`](Self::moved).
    ///
    /// # Errors
    ///
    /// As for [`hessian`](Self::hessian).
    pub fn projected_hessian(&self) -> Result<Mat<f64>, StationaryError> {
        let (basis, tangent) = (self.tangent_basis()?, self.tangent());
        Ok(basis.transpose()
            * map_columns(basis.as_ref(), |v| tangent.lagrangian_times(v))?
            * self.problem.loss_unit)
    }

    /// Returns the eigenvalues of the projected Hessian, in ascending order.
    ///
    /// # Errors
    ///
    /// As for [`hessian`](Self::hessian), and if they overflow.
    pub fn eigenvalues(&self) -> Result<Vec<f64>, StationaryError> {
        Ok(symmetric_eigen(self.projected_hessian()?.as_ref())?.0)
    }

    /// Adds `step` to the variables, returns to the constraints by normalising or by the polar factor, and solves
    /// for the eliminated mode.
    ///
    /// # Errors
    ///
    /// If `step` does not have a finite entry per variable.
    pub fn moved(&self, step: &[f64]) -> Result<CpModel, StationaryError> {
        self.require_step(step)?;
        let model = self.at.moved(&self.problem, 1.0, step)?;
        Ok(self.problem.release(Expansion::new(&self.problem, model)?.model))
    }
}
