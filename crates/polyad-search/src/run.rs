//! The stopping rule, and the record of why a run stopped.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{Control, Progress, SearchError};

/// A run whose [`Observation::growth`] is above this is watched for divergence. Two equal components
/// reach it at a triple cosine of -0.98.
const SUSPECT_GROWTH: f64 = 50.0;

/// Beyond this growth, only an exact fit can be told from a stalled divergence.
const UNVERIFIABLE_GROWTH: f64 = 300.0;

/// Beyond this growth, cancellation leaves too few digits to go on.
const HOPELESS_GROWTH: f64 = 1e6;

/// When an iteration ends.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Stopping {
    /// Converged when an iteration gains at most `relative * loss + absolute`.
    pub relative: f64,
    /// See `relative`.
    pub absolute: f64,
    /// The most iterations of one run.
    pub max_iterations: usize,
    /// Diverging when the parameters grow, yet a doubling of their size or of the iterations gained
    /// at most this share of the loss. `None` never stops a run for diverging.
    pub divergence: Option<f64>,
}

impl Stopping {
    /// Stops when an iteration gains at most `tolerance` times the loss, or after 10,000 iterations.
    pub const fn relative(tolerance: f64) -> Self {
        Self { relative: tolerance, absolute: 0.0, max_iterations: 10_000, divergence: None }
    }

    /// Stops when an iteration gains at most `tolerance`, or after 10,000 iterations.
    pub const fn absolute(tolerance: f64) -> Self {
        Self { absolute: tolerance, ..Self::relative(0.0) }
    }

    /// Sets the most iterations of one run.
    #[must_use]
    pub const fn max_iterations(self, max_iterations: usize) -> Self {
        Self { max_iterations, ..self }
    }

    /// Checks the settings.
    ///
    /// # Errors
    ///
    /// If a tolerance is negative or not finite, or no iteration is allowed.
    pub fn check(&self) -> Result<(), SearchError> {
        let tolerances = [self.relative, self.absolute, self.divergence.unwrap_or(0.0)];
        match tolerances.into_iter().find(|t| !(t.is_finite() && *t >= 0.0)) {
            Some(tolerance) => Err(SearchError::InvalidTolerance(tolerance)),
            None if self.max_iterations == 0 => Err(SearchError::NoIterations),
            None => Ok(()),
        }
    }
}

/// Why a run stopped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Termination {
    /// The loss and the parameters have settled.
    Converged,
    /// The parameters keep growing for ever smaller gains: the loss has no minimum this way.
    Diverging,
    /// The loss was still falling at the iteration limit.
    IterationLimit,
    /// The caller cancelled.
    Cancelled,
}

impl fmt::Display for Termination {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Converged => "converged",
            Self::Diverging => "diverging",
            Self::IterationLimit => "not converged",
            Self::Cancelled => "cancelled",
        })
    }
}

/// What a problem reports of its current point.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Observation {
    /// The loss.
    pub loss: f64,
    /// The rounding error of `loss`; smaller changes mean nothing.
    pub noise: f64,
    /// The sum of squares of the model's parts over that of their sum: about 1 for a sound model, and
    /// unbounded along a diverging path.
    pub growth: f64,
}

impl Observation {
    /// An exact loss, of a model that cannot diverge.
    pub const fn of(loss: f64) -> Self {
        Self { loss, noise: 0.0, growth: 1.0 }
    }
}

/// One descent in progress: it counts iterations and applies the stopping rule. Several loops can take
/// turns on one run.
#[derive(Clone, Debug)]
pub struct Run<'a> {
    stopping: Stopping,
    control: &'a Control,
    iterations: usize,
    current: Observation,
    /// The point at which the iteration count last reached a power of two.
    count_mark: Observation,
    /// The point at which the growth last quadrupled, fell, or was unsuspicious.
    growth_mark: Observation,
    termination: Option<Termination>,
}

impl<'a> Run<'a> {
    /// Begins a run.
    pub fn new(stopping: Stopping, control: &'a Control) -> Self {
        let unknown = Observation::of(f64::INFINITY);
        Self {
            stopping,
            control,
            iterations: 0,
            current: unknown,
            count_mark: unknown,
            growth_mark: unknown,
            termination: None,
        }
    }

    /// Returns why the run stopped, once it has.
    pub fn termination(&self) -> Option<Termination> {
        self.termination
    }

    /// Returns the number of iterations so far, rejected ones included.
    pub fn iterations(&self) -> usize {
        self.iterations
    }

    /// Returns the last accepted observation. Before the first, the loss is infinite.
    pub fn current(&self) -> Observation {
        self.current
    }

    /// Returns whether moving to `next` would gain too little to go on.
    pub fn is_negligible(&self, next: &Observation) -> bool {
        self.is_flat(&self.current, next) && !self.is_suspect(next)
    }

    /// Records an iteration that moved to `next`, and ends the run if it gained too little.
    pub fn step(&mut self, next: Observation) {
        if self.is_negligible(&next) {
            self.termination = Some(Termination::Converged);
        }
        self.advance(next);
    }

    /// Records an iteration whose gain is no evidence of convergence.
    pub fn advance(&mut self, next: Observation) {
        self.current = next;
        self.iterations += 1;
        self.control.report(Progress::Iterated { iteration: self.iterations, loss: next.loss });
        let spent = self.iterations >= self.stopping.max_iterations;
        self.termination = (self.termination.or(self.judge_growth()))
            .or(self.control.cancel.is_cancelled().then_some(Termination::Cancelled))
            .or(spent.then_some(Termination::IterationLimit));
    }

    /// Records a last iteration, for a loop whose loss is not monotone and that judges its end itself.
    pub fn end(&mut self, last: Observation, termination: Termination) {
        self.termination = Some(termination);
        self.advance(last);
    }

    /// Replaces the loss, after a finishing touch to the point.
    pub fn correct_loss(&mut self, loss: f64) {
        self.current.loss = loss;
    }

    /// Records an iteration that was rejected.
    pub fn stay(&mut self) {
        self.advance(self.current);
    }

    fn is_flat(&self, from: &Observation, to: &Observation) -> bool {
        from.loss - to.loss <= self.stopping.relative * to.loss + self.stopping.absolute + to.noise
    }

    /// A diverging path is flat too, so a short step proves nothing there, unless the fit is exact.
    fn is_suspect(&self, at: &Observation) -> bool {
        self.stopping.divergence.is_some() && at.growth > SUSPECT_GROWTH && at.loss > 1e3 * at.noise
    }

    /// Judges a suspect run over long stretches. Along a diverging path the loss nears its infimum like
    /// a power of the growth, and of the iteration count. So what was gained while either doubled is
    /// about what is left to gain. A swamp differs in that its growth turns, or its gains do not dwindle.
    fn judge_growth(&mut self) -> Option<Termination> {
        let now = self.current;
        let doubled = self.iterations.is_power_of_two();
        let grown = now.growth > 4.0 * self.growth_mark.growth;
        let (count_mark, growth_mark) = (self.count_mark, self.growth_mark);
        if doubled {
            self.count_mark = now;
        }
        if grown || now.growth < growth_mark.growth.max(SUSPECT_GROWTH) {
            self.growth_mark = now;
        }
        let tolerance = self.stopping.divergence.filter(|_| self.is_suspect(&now))?;
        let spent_since = |then: Observation| then.loss - now.loss <= tolerance * now.loss;
        let growing = now.growth > 1.01 * count_mark.growth || now.growth > UNVERIFIABLE_GROWTH;
        if (grown && spent_since(growth_mark))
            || (now.growth > HOPELESS_GROWTH && growth_mark.growth > SUSPECT_GROWTH)
            || (doubled && self.iterations >= 32 && growing && spent_since(count_mark))
        {
            return Some(Termination::Diverging);
        }
        let settled = doubled && self.iterations >= 128 && self.is_flat(&count_mark, &now);
        settled.then_some(Termination::Converged)
    }
}
