//! Going on from a point at which a fit should not have stopped.

use std::time::{Duration, Instant};

use polyad_fit::{IndscalRoute, Summary};
use polyad_stationary::{Classification, Point};

use crate::task::Task;
use crate::{AnalysisError, Method, Parameters};

/// Each round lowers the loss, and more than one is rare.
const MOST_ROUNDS: usize = 10;

/// The tolerance with which a fit that stalled in a swamp goes on.
const PATIENT: f64 = 1e-14;

#[derive(Default)]
pub(crate) struct Settled {
    pub(crate) classification: Option<Classification>,
    pub(crate) saddles_left: usize,
    /// How long the last classification took. Earlier ones were part of the fit.
    pub(crate) judging: Duration,
}

/// Classifies a converged fit. From a saddle it goes on downhill; where it only stalled, it goes on once with a
/// finer tolerance, unless the caller chose one.
pub(crate) fn settle(
    task: &Task<'_>,
    parameters: &mut Parameters,
    fit: &mut Summary,
) -> Result<Settled, AnalysisError> {
    let may_resume = match &task.spec.method {
        Method::Indscal(options) => options.route == IndscalRoute::Direct,
        method => matches!(method, Method::Cp { .. }),
    };
    let (mut settled, mut patient) = (Settled::default(), task.spec.tolerance.is_some());
    for round in 0..=MOST_ROUNDS {
        let began = Instant::now();
        let Parameters::Cp(model) = &*parameters else { break };
        settled.classification = if fit.converged() { task.classify(model)? } else { None };
        settled.judging = began.elapsed();
        let Some(found) =
            settled.classification.as_ref().filter(|_| may_resume && round < MOST_ROUNDS)
        else {
            break;
        };
        let mut search = task.search();
        let start = match &found.descent {
            Some(descent) => &descent.model,
            None if found.point == Point::NotStationary && !patient => {
                (search.stopping.relative, patient) = (PATIENT, true);
                model
            }
            None => break,
        };
        let (better, later) = task.fit_from(Some(&Parameters::Cp(start.clone())), search)?;
        if later.explained_percent <= fit.explained_percent {
            break;
        }
        settled.saddles_left += usize::from(found.point == Point::Saddle);
        *parameters = better;
        fit.continue_with(later);
    }
    if let Parameters::Cp(model) = parameters {
        fit.cancelling = polyad_theory::degeneracy::groups(model)?;
    }
    Ok(settled)
}

#[cfg(test)]
mod tests {
    use polyad_array::{Array, CpModel, mat};
    use polyad_fit::{Control, Cp, Stopping};

    use super::*;
    use crate::Spec;

    /// Random starts all but never end at a saddle, so the textbook algorithm is started on one.
    #[test]
    fn a_fit_that_stops_at_a_saddle_goes_on_to_a_minimum() -> Result<(), AnalysisError> {
        let array = Array::from_fn(&[2, 2, 2], |i| f64::from(i.iter().sum::<usize>() == 1))?;
        let saddle = CpModel::new(&[mat![[0.0], [1.0]], mat![[1.0], [0.0]], mat![[1.0], [0.0]]])?;
        let (model, mut fit) =
            Cp::new(1).plain_als(saddle, Stopping::relative(1e-8)).fit(&array)?.into_parts();
        assert!(fit.converged() && (fit.explained_percent - 100.0 / 3.0).abs() < 1e-9);

        let (spec, mut parameters) = (Spec::new(Method::Cp { rank: 1 }), Parameters::Cp(model));
        let settled = Task::with(&array.into(), None, &spec, &Control::default(), |task| {
            settle(task, &mut parameters, &mut fit)
        })?;
        assert_eq!(
            (settled.saddles_left, settled.classification.map(|found| found.point)),
            (1, Some(Point::Minimum))
        );
        assert!(
            (fit.explained_percent - 400.0 / 9.0).abs() < 1e-6 && fit.optima[0].loss == fit.loss
        );
        Ok(())
    }
}
