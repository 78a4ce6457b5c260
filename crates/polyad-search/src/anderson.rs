//! Anderson's extrapolation of a fixed-point iteration `x ↦ g(x)`.

use std::collections::VecDeque;

use pulp::{Arch, Simd, WithSimd};

/// How many past iterations inform an extrapolation.
const DEPTH: usize = 8;

/// A change of the residual `g(x) - x` between two iterations, and the matching change of `g(x)`.
struct Secant {
    residual: Vec<f64>,
    image: Vec<f64>,
}

/// The recent secants, combined so that their residual parts are orthonormal. That leaves no
/// least-squares system to solve (Tang and others 2024).
#[derive(Default)]
pub(crate) struct Anderson {
    secants: VecDeque<Secant>,
    /// The latest residual and image themselves.
    latest: Option<Secant>,
}

impl Anderson {
    /// Notes that a sweep took `from` to `to`.
    pub(crate) fn record(&mut self, from: &[f64], to: &[f64]) {
        let latest = Secant { residual: difference(to, from), image: to.to_vec() };
        if let Some(before) = self.latest.take() {
            if self.secants.len() == DEPTH {
                self.secants.pop_front();
            }
            self.push(Secant {
                residual: difference(&latest.residual, &before.residual),
                image: difference(&latest.image, &before.image),
            });
        }
        self.latest = Some(latest);
    }

    fn push(&mut self, mut new: Secant) {
        let whole = dot(&new.residual, &new.residual);
        for old in &self.secants {
            let overlap = dot(&old.residual, &new.residual);
            add_scaled(&mut new.residual, -overlap, &old.residual);
            add_scaled(&mut new.image, -overlap, &old.image);
        }
        let novel = dot(&new.residual, &new.residual);
        if novel > 1e-16 * whole {
            let inverse = novel.sqrt().recip();
            new.residual.iter_mut().for_each(|x| *x *= inverse);
            new.image.iter_mut().for_each(|x| *x *= inverse);
            self.secants.push_back(new);
        }
    }

    /// Returns the move from the latest image to the estimated fixed point, unless there is no estimate
    /// or it lies uphill, where the fixed point is a saddle.
    pub(crate) fn jump(&self) -> Option<Vec<f64>> {
        let residual = &self.latest.as_ref().filter(|_| !self.secants.is_empty())?.residual;
        let mut jump = vec![0.0; residual.len()];
        for secant in &self.secants {
            add_scaled(&mut jump, -dot(&secant.residual, residual), &secant.image);
        }
        (dot(&jump, residual) + dot(residual, residual) > 0.0).then_some(jump)
    }

    /// Drops the secants, for when the map has changed.
    pub(crate) fn forget(&mut self) {
        self.secants.clear();
    }
}

pub(crate) fn difference(a: &[f64], b: &[f64]) -> Vec<f64> {
    a.iter().zip(b).map(|(a, b)| a - b).collect()
}

pub(crate) fn add_scaled(y: &mut [f64], scale: f64, x: &[f64]) {
    Arch::new().dispatch(
        #[inline(always)]
        || y.iter_mut().zip(x).for_each(|(y, x)| *y += scale * x),
    );
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    struct Dot<'a>(&'a [f64], &'a [f64]);
    impl WithSimd for Dot<'_> {
        type Output = f64;

        #[inline(always)]
        fn with_simd<S: Simd>(self, simd: S) -> f64 {
            let ((a, a_tail), (b, b_tail)) = (S::as_simd_f64s(self.0), S::as_simd_f64s(self.1));
            let mut sum =
                simd.mul_f64s(simd.partial_load_f64s(a_tail), simd.partial_load_f64s(b_tail));
            for (&a, &b) in a.iter().zip(b) {
                sum = simd.mul_add_e_f64s(a, b, sum);
            }
            simd.reduce_sum_f64s(sum)
        }
    }
    Arch::new().dispatch(Dot(a, b))
}
