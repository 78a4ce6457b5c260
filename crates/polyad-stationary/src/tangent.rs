//! The directions in which a point can move without leaving its constraints.

use polyad_array::Mode;
use polyad_linalg::kernel::{add_scaled, dot, scale};
use polyad_linalg::{LinalgError, Mat, MatRef, Operator, symmetric_eigen, vectorize};

use crate::expansion::Expansion;
use crate::problem::Problem;

/// A bound whose multiplier would move its loading by less than this, in unit columns, may not be holding it.
const SLIGHT: f64 = 1e-8;

/// Which non-negative loadings count as held at zero.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Held {
    /// Those that are zero.
    AtZero,
    /// Those that the gradient presses onto the bound.
    Pressed,
    /// Those that it presses firmly. The others could leave at no cost, so their curvature matters.
    Firmly,
}

/// The tangent space, within the space of all variables.
///
/// As an [`Operator`] it is the projected Hessian with each direction divided by its scale: the size of the
/// component that it moves. That keeps the signs of the eigenvalues, and makes them comparable.
pub(crate) struct Tangent<'e> {
    pub(crate) problem: &'e Problem<'e>,
    pub(crate) at: &'e Expansion,
    /// Per mode, the entries that do not move.
    pub(crate) held: Vec<Vec<bool>>,
    /// Per mode, the loadings without those entries.
    free_loadings: Vec<Mat<f64>>,
}

impl<'e> Tangent<'e> {
    pub(crate) fn new(problem: &'e Problem<'e>, at: &'e Expansion, rule: Held) -> Self {
        let (mut held, mut free_loadings) = (Vec::new(), Vec::new());
        for (mode, domain) in at.model.modes().zip(&problem.domains) {
            let (x, levels) = (at.model.factor(mode), at.model.shape()[mode.index()]);
            let lengths: Vec<_> = x.col_iter().map(|column| column.norm_l2()).collect();
            let on_bound = |i: usize, a: usize| {
                let push = at.gradient[mode.index()][(i, a)]
                    / (2.0 * at.grams[mode.index()].diagonal(i, a));
                match rule {
                    Held::AtZero => x[(i, a)] == 0.0,
                    Held::Pressed => push > x[(i, a)],
                    Held::Firmly => push > x[(i, a)].max(SLIGHT * lengths[a]),
                }
            };
            let zeros = domain.zeros.iter().enumerate();
            let own: Vec<_> = zeros
                .map(|(n, &zero)| zero || (domain.non_negative && on_bound(n % levels, n / levels)))
                .collect();
            free_loadings.push(Mat::from_fn(levels, x.ncols(), |i, a| {
                if own[a * levels + i] { 0.0 } else { x[(i, a)] }
            }));
            held.push(own);
        }
        Self { problem, at, held, free_loadings }
    }

    /// Projects `v` on the tangent space, and multiplies each direction by its scale to the given power.
    pub(crate) fn project(&self, v: &[f64], power: i32) -> Vec<f64> {
        let parts = self.problem.variables.iter();
        parts
            .map(|(mode, span)| self.project_mode(*mode, &v[span.clone()], power))
            .collect::<Vec<_>>()
            .concat()
    }

    fn project_mode(&self, mode: Mode, v: &[f64], power: i32) -> Vec<f64> {
        let (domain, x, sizes) = (
            &self.problem.domains[mode.index()],
            &self.free_loadings[mode.index()],
            &self.at.sizes,
        );
        let mut v: Vec<_> = v
            .iter()
            .zip(&self.held[mode.index()])
            .map(|(&v, &held)| if held { 0.0 } else { v })
            .collect();
        if let Some(basis) = &domain.subspace {
            v = vectorize((basis * (basis.transpose() * self.at.part(&v))).as_ref());
        }
        if domain.orthonormal {
            // V = X Ω + the rest. A tangent has a skew Ω, which turns two components into each other.
            let inside = x.transpose() * self.at.part(&v);
            let change = Mat::from_fn(x.ncols(), x.ncols(), |a, b| {
                let shared = (0.5 * (sizes[a].powi(2) + sizes[b].powi(2))).sqrt().powi(power);
                0.5 * (inside[(a, b)] - inside[(b, a)]) * shared
                    - inside[(a, b)] * sizes[b].powi(power)
            });
            v.chunks_exact_mut(x.nrows())
                .zip(sizes)
                .for_each(|(column, size)| scale(column, size.powi(power)));
            add_scaled(&mut v, 1.0, &vectorize((x * change).as_ref()));
            return v;
        }
        for (a, column) in v.chunks_exact_mut(x.nrows()).enumerate() {
            let own = x.col_as_slice(a);
            add_scaled(column, -dot(own, column) / dot(own, own).max(f64::MIN_POSITIVE), own);
            scale(column, sizes[a].powi(power));
        }
        v
    }

    /// Returns orthonormal columns that span the tangent space, mode after mode.
    pub(crate) fn basis(&self) -> Result<Mat<f64>, LinalgError> {
        let mut basis = Mat::zeros(self.problem.dimension(), 0);
        for (mode, span) in &self.problem.variables {
            let identity = Mat::identity(span.len(), span.len());
            let projector = map_columns(identity.as_ref(), |v| Ok(self.project_mode(*mode, v, 0)))?;
            let (values, vectors) = symmetric_eigen(projector.as_ref())?;
            let (normals, known) = (values.partition_point(|&value| value < 0.5), basis.ncols());
            let count = span.len() - normals;
            basis.resize_with(basis.nrows(), known + count, |_, _| 0.0);
            basis
                .submatrix_mut(span.start, known, span.len(), count)
                .copy_from(vectors.subcols(normals, count));
        }
        Ok(basis)
    }

    /// Returns the Hessian of the eliminated loss times `v`.
    pub(crate) fn hessian_times(&self, v: &[f64]) -> Result<Vec<f64>, LinalgError> {
        self.at.hessian_times(self.problem, &self.held[self.problem.eliminated.index()], v)
    }

    /// Returns the Hessian of the Lagrangian times `v`.
    pub(crate) fn lagrangian_times(&self, v: &[f64]) -> Result<Vec<f64>, LinalgError> {
        let mut image = self.hessian_times(v)?;
        for (mode, span) in self
            .problem
            .variables
            .iter()
            .filter(|(mode, _)| self.problem.domains[mode.index()].orthonormal)
        {
            let bend = self.at.part(&v[span.clone()]) * self.at.multipliers(self.problem, *mode);
            add_scaled(&mut image[span.clone()], -2.0, &vectorize(bend.as_ref()));
        }
        Ok(image)
    }

    /// Returns the step that takes the held loadings to zero.
    pub(crate) fn to_bounds(&self) -> Vec<f64> {
        let modes = self.problem.variables.iter().map(|(mode, _)| *mode);
        modes
            .flat_map(|mode| {
                vectorize((&self.free_loadings[mode.index()] - self.at.model.factor(mode)).as_ref())
            })
            .collect()
    }
}

impl Operator for Tangent<'_> {
    fn apply(&self, v: &[f64]) -> Result<Vec<f64>, LinalgError> {
        if self.problem.objective.cancel.is_cancelled() {
            return Err(LinalgError::NoConvergence("a cancelled iteration"));
        }
        Ok(self.project(&self.lagrangian_times(&self.project(v, -1))?, -1))
    }

    /// The diagonal blocks, which alone give alternating least squares.
    fn precondition(&self, v: &[f64]) -> Result<Vec<f64>, LinalgError> {
        let mut v = self.project(v, 1);
        for (mode, span) in &self.problem.variables {
            let (own, mode) = (&mut v[span.clone()], mode.index());
            let solved = self.at.grams[mode].solve_free(&self.held[mode], self.at.part(own))?;
            own.copy_from_slice(&vectorize(solved.as_ref()));
        }
        Ok(self.project(&v, 1))
    }
}

/// Applies a linear map to each column of a matrix.
pub(crate) fn map_columns(
    matrix: MatRef<'_, f64>,
    map: impl Fn(&[f64]) -> Result<Vec<f64>, LinalgError>,
) -> Result<Mat<f64>, LinalgError> {
    let mut images = matrix.to_owned();
    for j in 0..images.ncols() {
        let image = map(images.col_as_slice(j))?;
        images.col_as_slice_mut(j).copy_from_slice(&image);
    }
    Ok(images)
}
