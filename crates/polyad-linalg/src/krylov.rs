//! Symmetric problems whose matrix is known only by its action.

use faer::Mat;

use crate::error::LinalgError;
use crate::kernel::{add_scaled, dot, norm, scale};
use crate::spectrum::symmetric_eigen;

/// A symmetric matrix `A`, with a positive definite matrix that is roughly its inverse. Both must return
/// vectors of the length that they are given.
pub trait Operator {
    /// Returns `A v`.
    ///
    /// # Errors
    ///
    /// As the operator sees fit; the solver passes the error on.
    fn apply(&self, v: &[f64]) -> Result<Vec<f64>, LinalgError>;

    /// Returns roughly `A⁻¹ v`. The solvers stay in the span of these results and their start.
    ///
    /// # Errors
    ///
    /// As for [`apply`](Self::apply).
    fn precondition(&self, v: &[f64]) -> Result<Vec<f64>, LinalgError>;
}

/// An estimate of the least eigenvalue. It is never below the true one.
#[derive(Clone, Debug)]
pub struct Eigenpair {
    /// The eigenvalue.
    pub value: f64,
    /// Its unit vector.
    pub vector: Vec<f64>,
    /// Whether it reached the accuracy asked for.
    pub converged: bool,
}

/// A vector and its image under the operator, which are combined together.
#[derive(Clone)]
struct Mapped([Vec<f64>; 2]);

impl Mapped {
    fn add(&mut self, factor: f64, other: &Self) {
        self.0.iter_mut().zip(&other.0).for_each(|(own, other)| add_scaled(own, factor, other));
    }

    fn scale(&mut self, factor: f64) {
        self.0.iter_mut().for_each(|own| scale(own, factor));
    }

    /// Appends the unit vector of what is new in this one, unless that is lost in rounding.
    fn extend(mut self, basis: &mut Vec<Self>) {
        let whole = norm(&self.0[0]);
        for known in basis.iter().chain(basis.iter()) {
            self.add(-dot(&known.0[0], &self.0[0]), known);
        }
        let novel = norm(&self.0[0]);
        if novel > 1e-8 * whole {
            self.scale(novel.recip());
            basis.push(self);
        }
    }
}

/// Lowers the Rayleigh quotient from `start` until the residual is at most `tolerance(value, iterations)`,
/// by locally optimal preconditioned conjugate gradients (Knyazev 2001).
///
/// # Errors
///
/// If the operator fails, or `start` or a product is zero or not finite.
pub fn least_eigenpair(
    operator: &impl Operator,
    start: Vec<f64>,
    tolerance: impl Fn(f64, usize) -> f64,
    max_iterations: usize,
) -> Result<Eigenpair, LinalgError> {
    let mapped = |v: Vec<f64>| operator.apply(&v).map(|image| Mapped([v, image]));
    let mut basis = Vec::new();
    mapped(start)?.extend(&mut basis);
    let mut best = basis.pop().ok_or(LinalgError::NotFinite("an eigenvector"))?;
    let (mut last_move, mut iterations) = (None::<Mapped>, 0);
    loop {
        let (value, mut residual) = (dot(&best.0[0], &best.0[1]), best.0[1].clone());
        add_scaled(&mut residual, -value, &best.0[0]);
        let converged = norm(&residual) <= tolerance(value, iterations);
        if converged || iterations == max_iterations {
            let Mapped([vector, _]) = best;
            return Ok(Eigenpair { value, vector, converged });
        }
        iterations += 1;
        basis = vec![best];
        last_move.into_iter().for_each(|last| last.extend(&mut basis));
        mapped(operator.precondition(&residual)?)?.extend(&mut basis);
        let small =
            Mat::from_fn(basis.len(), basis.len(), |i, j| dot(&basis[i].0[0], &basis[j].0[1]));
        let mix = symmetric_eigen(small.as_ref())?.1;
        let mut step = Mapped([vec![0.0; residual.len()], vec![0.0; residual.len()]]);
        (1..basis.len()).for_each(|i| step.add(mix[(i, 0)], &basis[i]));
        best = basis.swap_remove(0);
        best.scale(mix[(0, 0)]);
        best.add(1.0, &step);
        last_move = Some(step);
    }
}

/// Solves `A x = b` until the residual has shrunk by the factor `tolerance`, by preconditioned conjugate
/// residuals (Stiefel 1955). Unlike conjugate gradients, they allow eigenvalues of either sign.
///
/// # Errors
///
/// If the operator fails.
pub fn solve_symmetric(
    operator: &impl Operator,
    b: &[f64],
    tolerance: f64,
    max_iterations: usize,
) -> Result<Vec<f64>, LinalgError> {
    let (mut x, mut residual) = (vec![0.0; b.len()], b.to_vec());
    let mut scaled = operator.precondition(b)?;
    let goal = tolerance * tolerance * dot(b, &scaled);
    let (mut direction, mut previous) = (Mapped([x.clone(), x.clone()]), f64::INFINITY);
    for _ in 0..max_iterations {
        if dot(&residual, &scaled) <= goal {
            break;
        }
        let newest = Mapped([scaled.clone(), operator.apply(&scaled)?]);
        let energy = dot(&newest.0[0], &newest.0[1]);
        direction.scale(energy / previous);
        direction.add(1.0, &newest);
        let Mapped([along, image]) = &direction;
        let scaled_image = operator.precondition(image)?;
        let length = energy / dot(image, &scaled_image);
        if !length.is_normal() {
            break;
        }
        add_scaled(&mut x, length, along);
        add_scaled(&mut residual, -length, image);
        add_scaled(&mut scaled, -length, &scaled_image);
        previous = energy;
    }
    Ok(x)
}
