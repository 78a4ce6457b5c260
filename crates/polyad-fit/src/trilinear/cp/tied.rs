//! The sweep of a three-way model in which two modes have the same loadings.

use polyad_array::{CpModel, Mode};
use polyad_search::Observation;

use super::state::State;
use crate::FitError;

/// Returns the mode of three that is not in `pair`.
pub(crate) fn third_of([first, second]: [Mode; 2]) -> Mode {
    Mode::new(3 - first.index() - second.index())
}

/// Gives the second mode of `pair` the loadings of the first.
pub(crate) fn tie(model: &mut CpModel, [first, second]: [Mode; 2]) {
    let (from, to) = (model.span(first), model.span(second).start);
    model.parameters_mut().copy_within(from, to);
}

impl State<'_> {
    /// Moves both tied modes by the step that the first would take alone, and then solves for the third.
    /// Since both move, half that step is about right; it is shortened further until the loss falls.
    /// Orthogonal loadings try the whole step first, which is the SVD approach of ten Berge, Knol and
    /// Kiers (1988).
    pub(super) fn sweep_tied(
        &mut self,
        pair: [Mode; 2],
        point: &mut [f64],
    ) -> Result<Observation, FitError> {
        let ([first, second], third) = (pair, third_of(pair));
        tie(&mut self.model, pair);
        self.notice(second);
        self.form(first)?;
        let (before, start) = (self.observe(first)?, self.model.clone());
        let equations = self.equations[first.index()].clone();
        let mut damping = f64::from(!self.rules[first.index()].orthogonal);
        loop {
            self.equations[first.index()].damp(&start.parameters()[start.span(first)], damping);
            self.solve(first)?;
            tie(&mut self.model, pair);
            self.notice(second);
            self.update(third)?;
            let after = self.observe(third)?;
            // From a point outside the constraints, no step may get below its loss.
            if after.loss <= before.loss + before.noise || damping > 1e3 {
                self.write_balanced(point);
                return Ok(after);
            }
            damping = (4.0 * damping).max(1.0);
            self.move_to(start.parameters());
            self.equations[first.index()].clone_from(&equations);
        }
    }
}
