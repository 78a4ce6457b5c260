//! Repeating a sweep of block updates, plainly or with extrapolation.

use crate::anderson::{Anderson, add_scaled, difference};
use crate::{Observation, Run};

/// A problem that is solved by updating its blocks of parameters in turn.
pub trait Alternating {
    /// Why a sweep can fail.
    type Error;

    /// Updates every block once. From any point, even one that breaks the constraints, it must end at
    /// one that keeps them; from a feasible point it must not raise the loss.
    ///
    /// # Errors
    ///
    /// As the problem sees fit; the loop ends and passes the error on.
    fn sweep(&mut self, point: &mut [f64]) -> Result<Observation, Self::Error>;
}

/// Sweeps until `run` stops.
///
/// # Errors
///
/// If a sweep fails.
pub fn alternate<P: Alternating>(
    problem: &mut P,
    point: &mut [f64],
    run: &mut Run<'_>,
) -> Result<(), P::Error> {
    while run.termination().is_none() {
        run.step(problem.sweep(point)?);
    }
    Ok(())
}

/// Sweeps from extrapolated points until `run` stops or `budget` sweeps are spent.
///
/// Near a minimum the jump is Anderson's. On a plateau, where his estimate points back at a saddle, it
/// carries on in the direction of the last move. A sweep that ends above the current loss is undone, so
/// the loss never rises and every point kept is the result of a sweep.
///
/// # Errors
///
/// If a sweep fails.
pub fn accelerate<P: Alternating>(
    problem: &mut P,
    point: &mut [f64],
    run: &mut Run<'_>,
    budget: usize,
) -> Result<(), P::Error> {
    let mut anderson = Anderson::default();
    let mut jump: Option<Vec<f64>> = None;
    let mut stalled = false;
    let (mut from, mut to) = (point.to_vec(), point.to_vec());
    for _ in 0..budget {
        if run.termination().is_some() {
            break;
        }
        from.copy_from_slice(point);
        if let Some(jump) = &jump {
            add_scaled(&mut from, 1.0, jump);
        }
        to.copy_from_slice(&from);
        let next = problem.sweep(&mut to)?;
        let downhill = next.loss <= run.current().loss;
        if jump.is_some() && !downhill {
            run.stay();
            anderson.forget();
            jump = None;
            continue;
        }
        // One small gain may be an unlucky jump; it takes two to converge.
        let negligible = run.is_negligible(&next);
        if stalled {
            run.step(next);
        } else {
            run.advance(next);
        }
        stalled = negligible;
        // The first sweep also settles the scale and the constraints, which tells nothing of the trend.
        if run.iterations() > 1 {
            anderson.record(&from, &to);
            jump = anderson.jump().or_else(|| Some(difference(&to, point)));
        }
        point.copy_from_slice(&to);
    }
    Ok(())
}
