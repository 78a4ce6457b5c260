//! The Levenberg-Marquardt loop.

use crate::{Observation, Run};

/// A step that has been tried but not yet taken.
#[derive(Clone, Copy, Debug)]
pub struct Trial {
    /// The point that the step leads to.
    pub observation: Observation,
    /// By how much the linearised problem said that the loss would fall.
    pub predicted_gain: f64,
}

/// A least-squares problem that can solve its own damped Gauss-Newton equations.
pub trait Damped {
    /// Why a step can fail.
    type Error;

    /// Linearises the problem at the current point.
    ///
    /// # Errors
    ///
    /// As the problem sees fit; the loop ends and passes the error on.
    fn linearize(&mut self) -> Result<(), Self::Error>;

    /// Evaluates the step `δ` from `(JᵀJ + damping · diag(JᵀJ)) δ = Jᵀr`, keeping the current point.
    ///
    /// # Errors
    ///
    /// As for [`linearize`](Self::linearize).
    fn try_step(&mut self, damping: f64) -> Result<Trial, Self::Error>;

    /// Moves to the point of the last trial.
    fn accept(&mut self);
}

/// Takes damped steps until `run` stops or `budget` trials are spent. The run must already hold the
/// loss of the current point.
///
/// The damping follows the ratio of actual to predicted gain (Nielsen 1999).
///
/// # Errors
///
/// If the problem fails.
pub fn damp<P: Damped>(problem: &mut P, run: &mut Run<'_>, budget: usize) -> Result<(), P::Error> {
    let (mut damping, mut escalation) = (1e-2_f64, 2.0);
    let mut moved = true;
    for _ in 0..budget {
        if run.termination().is_some() {
            break;
        }
        if moved {
            problem.linearize()?;
        }
        let Trial { observation, predicted_gain } = problem.try_step(damping)?;
        let current = run.current();
        let gain = current.loss - observation.loss;
        moved = gain > 0.0;
        if moved {
            problem.accept();
            let agreement = (gain / predicted_gain).clamp(0.0, 1.0);
            damping = (damping * (1.0 - (2.0 * agreement - 1.0).powi(3)).max(0.2)).max(1e-12);
            escalation = 2.0;
        } else {
            damping = (damping * escalation).min(1e12);
            escalation *= 2.0;
        }
        let reached = if moved { observation } else { current };
        // A small gain shows convergence only if no more was to be had.
        if run.is_negligible(&Observation { loss: current.loss - predicted_gain, ..reached }) {
            run.step(reached);
        } else {
            run.advance(reached);
        }
    }
    Ok(())
}
