//! Regression under a penalty on second differences.

use crate::error::{LinalgError, require_shapes, require_weights};
use crate::kernel::dot;
use crate::normal::Bounds;

const NAME: &str = "smooth regression";

/// One row of the second-difference operator `D`.
const STENCIL: [f64; 3] = [1.0, -2.0, 1.0];

/// Returns `DᵀD x`, where `D` takes second differences. So `xᵀDᵀD x` is the roughness of `x`.
pub fn roughness_gradient(x: &[f64]) -> Vec<f64> {
    let mut out = vec![0.0; x.len()];
    for (first, three) in x.windows(3).enumerate() {
        let difference = three[0] - 2.0 * three[1] + three[2];
        out[first..].iter_mut().zip(STENCIL).for_each(|(out, weight)| *out += weight * difference);
    }
    out
}

/// Lowers `Σ (w[i] x[i]² - 2 m[i] x[i]) + penalty ‖D x‖²` within `bounds`, in linear time.
///
/// Without non-negativity, one banded solve reaches the minimum (Eilers 2003). With it, this takes a few
/// projected Newton steps from `x`: the objective never rises, and repeating reaches the minimum.
///
/// # Errors
///
/// If the lengths differ, a weight is not positive, the penalty is negative, or a value is not finite.
pub fn smooth_regression(
    weights: &[f64],
    rhs: &[f64],
    penalty: f64,
    bounds: Bounds<'_>,
    x: &mut [f64],
) -> Result<(), LinalgError> {
    let n = x.len();
    for length in [weights.len(), rhs.len(), bounds.zeros.map_or(n, <[bool]>::len)] {
        require_shapes(length == n, NAME, (n, 1), (length, 1))?;
    }
    require_weights(weights)?;
    if !(penalty >= 0.0 && rhs.iter().chain(&*x).chain([&penalty]).all(|value| value.is_finite())) {
        return Err(LinalgError::NotFinite(NAME));
    }
    let is_zero = |i: usize| bounds.zeros.is_some_and(|zeros| zeros[i]);
    let floor = if bounds.non_negative { 0.0 } else { f64::NEG_INFINITY };
    let times_hessian = |x: &[f64]| -> Vec<f64> {
        roughness_gradient(x)
            .iter()
            .enumerate()
            .map(|(i, rough)| weights[i] * x[i] + penalty * rough)
            .collect()
    };
    x.iter_mut().enumerate().for_each(|(i, x)| *x = if is_zero(i) { 0.0 } else { x.max(floor) });
    for _ in 0..if bounds.non_negative { 8 } else { 1 } {
        let slope: Vec<_> = rhs.iter().zip(times_hessian(x)).map(|(m, hx)| m - hx).collect();
        let held: Vec<_> =
            (0..n).map(|i| is_zero(i) || (x[i] <= floor && slope[i] <= 0.0)).collect();
        let newton = solve_banded(weights, penalty, &held, &slope);
        let step_of = |length: f64| -> Vec<f64> {
            x.iter().zip(&newton).map(|(x, newton)| (length * newton).max(floor - x)).collect()
        };
        let mut steps = (0..30).map(|halvings| step_of(0.5_f64.powi(halvings)));
        let Some(step) =
            steps.find(|step| 2.0 * dot(step, &slope) > dot(step, &times_hessian(step)))
        else {
            break;
        };
        x.iter_mut().zip(step).for_each(|(x, step)| *x += step);
    }
    Ok(())
}

/// Solves `(diag(weights) + penalty DᵀD) x = rhs` by `L D Lᵀ`, with the `held` entries kept at zero.
fn solve_banded(weights: &[f64], penalty: f64, held: &[bool], rhs: &[f64]) -> Vec<f64> {
    let n = weights.len();
    // Entry `[i][k]` is that of row `i + k` and column `i`.
    let mut band: Vec<_> = weights.iter().map(|&weight| [weight, 0.0, 0.0]).collect();
    for first in 0..n.saturating_sub(2) {
        for (a, k) in (0..3).flat_map(|a| (0..3 - a).map(move |k| (a, k))) {
            band[first + a][k] += penalty * STENCIL[a] * STENCIL[a + k];
        }
    }
    let mut x = rhs.to_vec();
    let mut inverse_pivots = vec![0.0; n];
    for i in (0..n).filter(|&i| !held[i]) {
        // In exact arithmetic no pivot is below its weight.
        inverse_pivots[i] = band[i][0].max(weights[i]).recip();
        for k in 1..3.min(n - i) {
            let multiplier = band[i][k] * inverse_pivots[i];
            x[i + k] -= multiplier * x[i];
            (k..3).for_each(|later| band[i + k][later - k] -= multiplier * band[i][later]);
        }
    }
    for i in (0..n).rev() {
        let known: f64 = (1..3.min(n - i)).map(|k| band[i][k] * x[i + k]).sum();
        x[i] = (x[i] - known) * inverse_pivots[i];
    }
    x
}
