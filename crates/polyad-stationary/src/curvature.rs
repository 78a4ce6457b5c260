//! The least eigenvalue and the Newton step of the scaled Hessian, densely or matrix-free.

use polyad_array::random::normal;
use polyad_linalg::kernel::{norm, scale};
use polyad_linalg::{
    Eigenpair, LinalgError, Mat, MatRef, Operator, least_eigenpair, solve_symmetric,
    symmetric_eigen, vectorize,
};
use polyad_search::random_stream;

use crate::Path;
use crate::classify::STATIONARY;
use crate::tangent::{Tangent, map_columns};

/// Up to this many variables, a product per variable costs no more than the iterations would.
const LARGEST_DENSE: usize = 100;

const FEWEST_ITERATIONS: usize = 20;
const MOST_ITERATIONS: usize = 1000;

impl Tangent<'_> {
    fn is_dense(&self) -> bool {
        match self.problem.objective.path {
            Path::BySize => self.problem.dimension() <= LARGEST_DENSE,
            path => path == Path::Dense,
        }
    }

    /// Returns all eigenvalues in ascending order, with their vectors.
    fn spectrum(&self) -> Result<(Vec<f64>, Mat<f64>), LinalgError> {
        let basis = self.basis()?;
        let images = map_columns(basis.as_ref(), |v| self.apply(v))?;
        let (values, vectors) = symmetric_eigen((basis.transpose() * images).as_ref())?;
        Ok((values, basis * vectors))
    }

    fn random_direction(&self) -> Vec<f64> {
        let random = &mut random_stream(0, 0);
        (0..self.problem.dimension()).map(|_| normal(random)).collect()
    }

    /// Returns the least eigenvalue, unless the point cannot move at all. `near` is a guess at its vector.
    pub(crate) fn least_curvature(
        &self,
        near: Option<&[f64]>,
    ) -> Result<Option<Eigenpair>, LinalgError> {
        if self.is_dense() {
            let (values, vectors) = self.spectrum()?;
            return Ok(values.first().map(|&value| Eigenpair {
                value,
                vector: vectors.col_as_slice(0).to_vec(),
                converged: true,
            }));
        }
        let start = self.project(&near.map_or_else(|| self.random_direction(), Vec::from), 0);
        if norm(&start) < 1e-8 {
            return if near.is_some() { self.least_curvature(None) } else { Ok(None) };
        }
        // A random start can lie almost across the least eigenvector, which takes some iterations to show.
        let tolerance = |value: f64, iterations: usize| {
            let trusted = near.is_some() || iterations >= FEWEST_ITERATIONS;
            (value.abs() * if trusted { 1e-3 } else { 0.0 }).max(1e-8)
        };
        least_eigenpair(self, start, tolerance, MOST_ITERATIONS).map(Some)
    }

    /// Returns the step towards the nearest stationary point, be it a saddle, in scaled directions. It ignores
    /// directions whose curvature is small beside `slope`.
    pub(crate) fn newton_step(
        &self,
        gradient: &[f64],
        slope: f64,
    ) -> Result<Vec<f64>, LinalgError> {
        let mut step = if self.is_dense() {
            let (values, vectors) = self.spectrum()?;
            let along =
                vectors.transpose() * MatRef::from_column_major_slice(gradient, gradient.len(), 1);
            let lengths = Mat::from_fn(values.len(), 1, |t, _| {
                along[(t, 0)] * values[t] / (values[t].powi(2) + slope * slope)
            });
            vectorize((vectors * lengths).as_ref())
        } else {
            solve_symmetric(self, gradient, (0.1 * STATIONARY / slope).max(1e-4), MOST_ITERATIONS)?
        };
        scale(&mut step, -1.0);
        Ok(step)
    }

    /// Returns whether the data fix every row of the eliminated mode. One with too few cells has a null space,
    /// in which a solve loses part of an arbitrary solution.
    pub(crate) fn fixes_eliminated_mode(&self) -> Result<bool, LinalgError> {
        let last = self.problem.eliminated;
        let (grams, held, levels) = (
            &self.at.grams[last.index()],
            &self.held[last.index()],
            self.at.model.shape()[last.index()],
        );
        let random = &mut random_stream(0, 1);
        let planted = Mat::from_fn(levels, self.at.model.rank(), |k, a| {
            if held[a * levels + k] { 0.0 } else { normal(random) }
        });
        let recovered = grams.solve_free(held, grams.apply(planted.as_ref()).as_ref())?;
        Ok((recovered - planted).norm_max() < 1e-3)
    }
}
