//! The loops and the search, on problems whose answers are known.

#![allow(clippy::unwrap_used, reason = "a failed step fails the test")]

use std::sync::{Arc, Mutex};

use polyad_search::*;
use rand::RngExt;

/// Residuals `10 (y - x²)` and `1 - x`: Rosenbrock's curved valley, with its minimum 0 at (1, 1).
struct Rosenbrock {
    point: [f64; 2],
    trial: [f64; 2],
}

fn residuals([x, y]: [f64; 2]) -> [f64; 2] {
    [10.0 * (y - x * x), 1.0 - x]
}

fn observe(point: [f64; 2]) -> Observation {
    Observation { noise: 1e-28, ..Observation::of(residuals(point).iter().map(|r| r * r).sum()) }
}

impl Damped for Rosenbrock {
    type Error = SearchError;

    fn linearize(&mut self) -> Result<(), SearchError> {
        Ok(())
    }

    fn try_step(&mut self, damping: f64) -> Result<Trial, SearchError> {
        let ([x, y], [r, s]) = (self.point, residuals(self.point));
        let descent = [20.0 * x * r + s, -10.0 * r];
        let (a, b, c) =
            ((400.0 * x * x + 1.0) * (1.0 + damping), -200.0 * x, 100.0 * (1.0 + damping));
        let step = [c * descent[0] - b * descent[1], a * descent[1] - b * descent[0]]
            .map(|v| v / (a * c - b * b));
        self.trial = [x + step[0], y + step[1]];
        Ok(Trial {
            observation: observe(self.trial),
            predicted_gain: step[0] * descent[0] + step[1] * descent[1],
        })
    }

    fn accept(&mut self) {
        self.point = self.trial;
    }
}

#[test]
fn damped_steps_follow_a_curved_valley() {
    let control = Control::default();
    let mut problem = Rosenbrock { point: [-1.2, 1.0], trial: [0.0; 2] };
    let mut run = Run::new(Stopping::relative(1e-12), &control);
    run.advance(observe(problem.point));
    damp(&mut problem, &mut run, 100).unwrap();
    assert_eq!(run.termination(), Some(Termination::Converged));
    assert!(problem.point.iter().all(|x| (x - 1.0).abs() < 1e-9));
}

fn run_through(stopping: Stopping, path: impl Fn(f64) -> Observation) -> (Termination, usize) {
    let control = Control::default();
    let mut run = Run::new(stopping, &control);
    while run.termination().is_none() {
        run.step(path(run.iterations() as f64 + 1.0));
    }
    (run.termination().unwrap(), run.iterations())
}

#[test]
fn a_run_stops_at_the_first_small_gain_or_at_its_limit() {
    let halving = |t: f64| Observation::of(1.0 + 0.5_f64.powf(t));
    assert_eq!(run_through(Stopping::absolute(1e-3), halving), (Termination::Converged, 10));
    assert_eq!(
        run_through(Stopping::relative(0.0).max_iterations(7), halving),
        (Termination::IterationLimit, 7)
    );
}

#[test]
fn endless_growth_is_divergence_and_bounded_growth_is_not() {
    let stopping = Search::default().stopping;
    let path = |growth: f64| Observation { growth, ..Observation::of(1.0 + 1e-3 / growth) };
    assert_eq!(run_through(stopping, |t| path(10.0 * t.sqrt())).0, Termination::Diverging);
    assert_eq!(
        run_through(stopping, |t| path(80.0 - 70.0 * 0.5_f64.powf(t))).0,
        Termination::Converged
    );
}

/// Each start falls into one of the wells. Refining moves a well from its first loss to its second.
struct Wells(Vec<(f64, f64)>);

impl Landscape for Wells {
    type Point = usize;
    type Error = SearchError;

    fn explore(
        &self,
        _: usize,
        random: &mut Random,
        run: &mut Run<'_>,
    ) -> Result<usize, SearchError> {
        let well = random.random_range(0..self.0.len());
        (0..2).for_each(|_| run.step(Observation::of(self.0[well].0)));
        Ok(well)
    }

    fn refine(&self, well: usize, run: &mut Run<'_>) -> Result<usize, SearchError> {
        (0..2).for_each(|_| run.step(Observation::of(self.0[well].1)));
        Ok(well)
    }

    fn resolution(&self) -> f64 {
        0.0
    }
}

#[test]
fn an_optimum_that_refining_could_promote_is_refined() {
    let found = Search::default().run(&Wells(vec![(10.0, 9.0), (11.0, 8.0), (99.0, 1.0)])).unwrap();
    assert_eq!((found.best.point, found.best.loss), (1, 8.0));
    assert_eq!(
        found.optima.iter().map(|o| (o.loss, o.refined)).collect::<Vec<_>>(),
        [(8.0, true), (9.0, true), (99.0, false)]
    );
}

#[test]
fn rivals_call_for_more_starts_unless_their_number_is_given() {
    let count = |search: Search, wells: &[f64]| -> usize {
        let found = search.run(&Wells(wells.iter().map(|&loss| (loss, loss)).collect())).unwrap();
        found.optima.iter().map(|optimum| optimum.starts).sum()
    };
    assert_eq!(count(Search::default(), &[1.0, 1.000001, 50.0]), 10);
    assert_eq!(count(Search::default(), &[1.0, 1.01, 1.02]), 24);
    assert_eq!(count(Search { starts: Some(200), ..Search::default() }, &[1.0, 1.01]), 200);
}

#[test]
fn progress_is_reported_and_cancelling_keeps_the_best_so_far() {
    let mut search = Search { starts: Some(5000), ..Search::default() };
    let heard = Arc::new(Mutex::new(Vec::new()));
    let (log, cancel) = (heard.clone(), search.control.cancel.clone());
    search.control.observe(move |progress| {
        log.lock().unwrap().push(progress);
        cancel.cancel();
    });
    let found = search.run(&Wells(vec![(1.0, 1.0)])).unwrap();
    assert!(found.optima[0].starts < 100 && found.best.termination == Termination::Cancelled);
    let heard = heard.lock().unwrap();
    assert!(heard.contains(&Progress::Exploring { done: 1, planned: 5000 }));
    assert!(
        heard.contains(&Progress::Refining)
            && heard.contains(&Progress::Iterated { iteration: 1, loss: 1.0 })
    );
}

#[test]
fn unusable_settings_are_refused() {
    let with = |stopping| Search { stopping, ..Search::default() }.check();
    assert!(matches!(with(Stopping::relative(f64::NAN)), Err(SearchError::InvalidTolerance(_))));
    assert_eq!(with(Stopping::relative(1e-6).max_iterations(0)), Err(SearchError::NoIterations));
    assert_eq!(
        Search { starts: Some(0), ..Search::default() }.check(),
        Err(SearchError::InvalidStarts(0))
    );
}
