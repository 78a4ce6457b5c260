//! The search over starts.

use std::ops::{Range, RangeInclusive};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use rand::SeedableRng;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::optima::{Basin, merge};
use crate::{Control, Ending, Optimum, Progress, Relay, Run, SearchError, Stopping, Termination};

/// The generator behind every random choice. It gives the same numbers on every platform.
pub type Random = rand_chacha::ChaCha8Rng;

/// Returns stream `index` of `seed`. Streams are independent, so work can be shared out in any way.
pub fn random_stream(seed: u64, index: u64) -> Random {
    let mut random = Random::seed_from_u64(seed);
    random.set_stream(index);
    random
}

/// Where a run ended.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Outcome<P> {
    /// The parameters.
    pub point: P,
    /// Their loss.
    pub loss: f64,
    /// Why the run stopped.
    pub termination: Termination,
    /// How many iterations led here.
    pub iterations: usize,
}

impl<P> Outcome<P> {
    /// Describes a point that was computed without iterating.
    pub fn direct(point: P, loss: f64) -> Self {
        Self { point, loss, termination: Termination::Converged, iterations: 0 }
    }

    /// Pairs the end of `run` with its point. A run that has not stopped counts as out of iterations.
    pub fn new(point: P, run: &Run<'_>) -> Self {
        Self {
            point,
            loss: run.current().loss,
            termination: run.termination().unwrap_or(Termination::IterationLimit),
            iterations: run.iterations(),
        }
    }

    fn map<Q>(self, change: impl FnOnce(P) -> Q) -> Outcome<Q> {
        let Self { point, loss, termination, iterations } = self;
        Outcome { point: change(point), loss, termination, iterations }
    }
}

/// A loss with several optima, which can be explored cheaply and refined exactly.
pub trait Landscape: Sync {
    /// A set of parameters.
    type Point: Send;
    /// Why a descent can fail.
    type Error: Send + From<SearchError>;

    /// Descends from start number `start` until `run` stops, on an approximation of the loss if that is
    /// cheaper.
    ///
    /// # Errors
    ///
    /// As the problem sees fit; the search ends and passes the error on.
    fn explore(
        &self,
        start: usize,
        random: &mut Random,
        run: &mut Run<'_>,
    ) -> Result<Self::Point, Self::Error>;

    /// Descends from an explored point on the exact loss until `run` stops.
    ///
    /// # Errors
    ///
    /// As for [`explore`](Self::explore).
    fn refine(&self, point: Self::Point, run: &mut Run<'_>) -> Result<Self::Point, Self::Error>;

    /// Returns the difference below which two explored losses are equal, however small they are.
    fn resolution(&self) -> f64;
}

/// What a search found.
#[derive(Clone, Debug)]
pub struct Found<P> {
    /// The best point, refined.
    pub best: Outcome<P>,
    /// The distinct optima, best first.
    pub optima: Vec<Optimum>,
    /// The most that refining gained on any explored loss: the error of the approximation.
    pub refinement_gain: f64,
}

impl<P> Found<P> {
    /// Converts the best point.
    ///
    /// # Errors
    ///
    /// If `convert` fails.
    pub fn try_map<Q, E>(self, convert: impl FnOnce(P) -> Result<Q, E>) -> Result<Found<Q>, E> {
        let Self {
            best: Outcome { point, loss, termination, iterations },
            optima,
            refinement_gain,
        } = self;
        Ok(Found {
            best: Outcome { point: convert(point)?, loss, termination, iterations },
            optima,
            refinement_gain,
        })
    }
}

impl<P> From<Outcome<P>> for Found<P> {
    /// Treats a single run as a search of one start.
    fn from(outcome: Outcome<P>) -> Self {
        let basin = Basin { outcome, starts: 1, refined: true };
        Self { optima: vec![basin.optimum()], best: basin.outcome, refinement_gain: 0.0 }
    }
}

/// The settings of a search. The same settings give the same result on any number of threads.
#[derive(Clone, Debug)]
pub struct Search {
    /// The number of starts. `None` runs the fewest of `automatic_starts`, and more while rival optima keep
    /// turning up.
    pub starts: Option<usize>,
    /// The fewest and the most starts that the search chooses for itself; 10 to 50 by default.
    pub automatic_starts: RangeInclusive<usize>,
    /// Settled runs within this share of each other's loss have reached the same optimum; 1e-5 by default.
    pub same_loss: f64,
    /// A loss that ends the search, after the batch of eight starts that first reaches it.
    pub good_enough: Option<f64>,
    /// Start `i` draws from stream `i` of this seed.
    pub seed: u64,
    /// The rule for the final result. Exploring uses a looser one.
    pub stopping: Stopping,
    /// Progress and cancelling.
    pub control: Control,
    /// Who runs the starts, if not this process. The result is the same.
    pub relay: Option<Arc<dyn Relay>>,
}

impl Default for Search {
    fn default() -> Self {
        let stopping = Stopping { divergence: Some(2e-5), ..Stopping::relative(1e-10) };
        Self {
            starts: None,
            automatic_starts: 10..=50,
            same_loss: 1e-5,
            good_enough: None,
            seed: 0,
            stopping,
            control: Control::default(),
            relay: None,
        }
    }
}

/// An optimum within this factor of the best loss is a rival: a sign that better ones may exist.
const RIVAL: f64 = 1.25;

/// Starts whose points are held at once, and optima whose points are kept between such batches.
const BATCH: usize = 64;

/// A basin with the number of its best start, and that start's point if it is at hand.
type BasinOf<L> = Basin<(usize, Option<<L as Landscape>::Point>)>;

impl Search {
    /// The most starts of one search.
    pub const MAX_STARTS: usize = 100_000;

    /// Checks the settings.
    ///
    /// # Errors
    ///
    /// If the stopping rule is invalid, or the number of starts is 0 or above [`Self::MAX_STARTS`].
    pub fn check(&self) -> Result<(), SearchError> {
        let counts = [*self.automatic_starts.start(), *self.automatic_starts.end()]
            .into_iter()
            .chain(self.starts);
        match counts.into_iter().find(|starts| !(1..=Self::MAX_STARTS).contains(starts)) {
            Some(starts) => Err(SearchError::InvalidStarts(starts)),
            None => self.stopping.check().and(Stopping::relative(self.same_loss).check()),
        }
    }

    /// Explores from every start in parallel, then refines each optimum that could turn out the best.
    /// If it is cancelled, it returns the best point so far.
    ///
    /// # Errors
    ///
    /// If the settings are invalid or a descent fails.
    pub fn run<L: Landscape>(&self, landscape: &L) -> Result<Found<L::Point>, L::Error> {
        self.check()?;
        let (mut basins, mut relayed) = (Vec::new(), Vec::new());
        let (mut done, mut planned) = (0, self.starts.unwrap_or(*self.automatic_starts.start()));
        while done < planned {
            let batch = done..planned.min(done + self.good_enough.map_or(BATCH, |_| 8));
            done = batch.end;
            if let Some(relay) = &self.relay {
                if relayed.len() < batch.end {
                    relayed.extend(self.relayed(&**relay, landscape, relayed.len()..planned)?);
                }
                let outcomes = batch.map(|start| relayed[start].clone().map(|()| (start, None)));
                basins.extend(outcomes.map(|outcome| Basin { outcome, starts: 1, refined: false }));
            } else {
                basins.extend(self.explore(landscape, &batch.collect::<Vec<_>>(), planned)?);
            }
            merge(&mut basins, self.same_loss, landscape.resolution());
            basins.iter_mut().skip(BATCH).for_each(|basin| basin.outcome.point.1 = None);
            if self.control.cancel.is_cancelled()
                || self.good_enough.is_some_and(|loss| basins[0].loss() < loss)
            {
                break;
            }
            if self.starts.is_none() {
                planned = planned.max(starts_needed(&basins, &self.automatic_starts));
            }
        }
        self.control.report(Progress::Refining);
        let refinement_gain = self.refine(landscape, &mut basins)?;
        merge(&mut basins, self.same_loss, landscape.resolution());
        let optima = basins.iter().map(Basin::optimum).collect();
        let best = basins.into_iter().find_map(|basin| {
            let Outcome { point, loss, termination, iterations } = basin.outcome;
            let cancelled = self.control.cancel.is_cancelled();
            let termination = if cancelled { Termination::Cancelled } else { termination };
            Some(Outcome { point: point.1?, loss, termination, iterations })
        });
        Ok(Found { best: best.ok_or(SearchError::InvalidStarts(0))?, optima, refinement_gain })
    }

    fn relayed<L: Landscape>(
        &self,
        relay: &dyn Relay,
        landscape: &L,
        starts: Range<usize>,
    ) -> Result<Vec<Ending>, L::Error> {
        let (mut failure, count) = (None, starts.len());
        let endings = relay.endings(starts, &mut |starts| {
            let ending = |&start| Ok(self.descend(landscape, start)?.map(drop));
            starts.par_iter().map(ending).collect::<Result<_, L::Error>>().map_err(|error| {
                failure = Some(error);
                SearchError::Relay(String::new())
            })
        });
        match (failure, endings) {
            (Some(error), _) => Err(error),
            (_, Ok(endings)) if endings.len() != count => {
                Err(SearchError::Relay(format!("{} of {count} starts came back", endings.len()))
                    .into())
            }
            (_, endings) => Ok(endings?),
        }
    }

    fn descend<L: Landscape>(
        &self,
        landscape: &L,
        start: usize,
    ) -> Result<Outcome<L::Point>, L::Error> {
        let rough = Stopping {
            relative: self.stopping.relative.max(1e-8),
            max_iterations: (self.stopping.max_iterations - 1).clamp(1, 1024),
            divergence: self.stopping.divergence.map(|share| share.max(2e-4)),
            ..self.stopping
        };
        let mut run = Run::new(rough, &self.control);
        let point =
            landscape.explore(start, &mut random_stream(self.seed, start as u64), &mut run)?;
        Ok(Outcome::new(point, &run))
    }

    fn explore<L: Landscape>(
        &self,
        landscape: &L,
        batch: &[usize],
        planned: usize,
    ) -> Result<Vec<BasinOf<L>>, L::Error> {
        let done = AtomicUsize::new(batch[0]);
        batch
            .par_iter()
            .with_max_len(1)
            .filter(|&&start| start == 0 || !self.control.cancel.is_cancelled())
            .map(|&start| {
                let outcome = self.descend(landscape, start)?.map(|point| (start, Some(point)));
                let done = done.fetch_add(1, Ordering::Relaxed) + 1;
                self.control.report(Progress::Exploring { done, planned });
                Ok(Basin { outcome, starts: 1, refined: false })
            })
            .collect()
    }

    /// Refines the best basin, and then those that a gain of the size seen so far could bring level with
    /// the best. Returns the greatest gain.
    fn refine<L: Landscape>(
        &self,
        landscape: &L,
        basins: &mut [BasinOf<L>],
    ) -> Result<f64, L::Error> {
        let (mut best, mut gain) = (f64::INFINITY, 0.0_f64);
        let mut waiting = basins;
        loop {
            let reach = best * (1.0 + 1e-4) + 3.0 * gain;
            let most = if best.is_finite() { 4 } else { 1 };
            let count = waiting.iter().take(most).take_while(|basin| basin.loss() <= reach).count();
            if count == 0 {
                return Ok(gain);
            }
            let (chosen, rest) = waiting.split_at_mut(count);
            let gains = chosen.par_iter_mut().map(|basin| self.refine_basin(landscape, basin));
            gain = gains.collect::<Result<Vec<_>, _>>()?.into_iter().fold(gain, f64::max);
            best = chosen.iter().map(Basin::loss).fold(best, f64::min);
            waiting = rest;
            if self.control.cancel.is_cancelled() {
                return Ok(gain);
            }
        }
    }

    fn refine_basin<L: Landscape>(
        &self,
        landscape: &L,
        basin: &mut BasinOf<L>,
    ) -> Result<f64, L::Error> {
        let (start, held) = (basin.outcome.point.0, basin.outcome.point.1.take());
        let point =
            held.map_or_else(|| self.descend(landscape, start).map(|again| again.point), Ok)?;
        let Outcome { loss, iterations, .. } = basin.outcome;
        // The limit covers both stages, but one iteration is needed to learn the exact loss.
        let left = self.stopping.max_iterations.saturating_sub(iterations).max(1);
        let mut run = Run::new(self.stopping.max_iterations(left), &self.control);
        basin.outcome = Outcome::new((start, Some(landscape.refine(point, &mut run)?)), &run);
        basin.outcome.iterations += iterations;
        basin.refined = true;
        Ok(loss - basin.loss())
    }
}

/// With `w` optima seen in `n` starts, the expected share of starts that would lead elsewhere is
/// `w (w + 1) / (n (n - 1))` (Boender and Rinnooy Kan 1987). This keeps it where the fewest starts leave
/// it with one optimum: at about 2 %, for 10.
fn starts_needed<P>(basins: &[Basin<P>], allowed: &RangeInclusive<usize>) -> usize {
    let rivals = basins.iter().filter(|basin| basin.loss() <= RIVAL * basins[0].loss()).count();
    (allowed.start() * (7 * rivals + 3) / 10).next_multiple_of(2).min(*allowed.end())
}
