//! Cutting repeated work into jobs, which run here or on other machines.

use std::fmt::Debug;
use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};

use polyad_array::{ArrayView, Labelled};
use polyad_search::{Ending, Explore, Relay, Search, SearchError};
use rayon::prelude::*;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::select::Scan;
use crate::task::Task;
use crate::validate::Replicates;
use crate::{AnalysisError, Resources, Spec};

/// Work is dealt into at most this many jobs: enough to keep a cluster even, and few enough that preparing the data
/// in each costs little.
const MOST_JOBS: usize = 128;

/// Other processes that hold the same data and weights.
pub trait Workers: Debug + Send + Sync {
    /// Has each job done by a call of [`work`], and returns the answers in order.
    ///
    /// # Errors
    ///
    /// With a message, if a job has no answer.
    fn run(&self, jobs: Vec<Vec<u8>>) -> Result<Vec<Vec<u8>>, String>;
}

/// Numbered pieces of work. Each depends on its number alone, so the result is the same however they are shared out.
pub(crate) trait Repeated: Clone + Sync + Into<Kind> {
    type Outcome: Serialize + DeserializeOwned + Send;

    fn count(&self) -> usize;

    /// Does what all pieces share, and returns the function that does one.
    fn begin<'t>(
        &'t self,
        task: &'t Task<'_>,
    ) -> Result<impl Fn(usize) -> Result<Self::Outcome, AnalysisError> + Sync + 't, AnalysisError>;

    fn run_here(
        &self,
        task: &Task<'_>,
        numbers: &[usize],
    ) -> Result<Vec<Self::Outcome>, AnalysisError> {
        let (count, quiet) = (task.control.counter(numbers.len()), task.control.quiet());
        let task = Task { control: &quiet, ..task.on(task.array.view(), task.weights) };
        let piece = self.begin(&task)?;
        let unless_cancelled = |&number| {
            if quiet.cancel.is_cancelled() {
                Err(AnalysisError::Cancelled)
            } else {
                piece(number).inspect(|_| count())
            }
        };
        // Collecting all first makes the error that of the lowest number.
        let outcomes: Vec<_> = numbers.par_iter().with_max_len(1).map(unless_cancelled).collect();
        outcomes.into_iter().collect()
    }

    fn run(
        &self,
        task: &Task<'_>,
        resources: &Resources,
    ) -> Result<Vec<Self::Outcome>, AnalysisError> {
        match &resources.workers {
            Some(workers) => send(&**workers, task.spec, &self.clone().into(), 0..self.count()),
            None => self.run_here(task, &(0..self.count()).collect::<Vec<_>>()),
        }
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) enum Kind {
    /// The endings of the fit's earlier rounds, which lead a worker to the same round.
    Starts(Vec<Vec<Ending>>),
    Scan(Scan),
    Replicates(Box<Replicates>),
}

fn encode(value: &impl Serialize) -> Result<Vec<u8>, AnalysisError> {
    let mut bytes = Vec::new();
    ciborium::into_writer(value, &mut bytes)
        .map_err(|error| AnalysisError::Workers(error.to_string()))?;
    Ok(bytes)
}

fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, AnalysisError> {
    let complain = |error| format!("a job is damaged, or from another version of polyad: {error}");
    ciborium::from_reader(bytes).map_err(|error| AnalysisError::Workers(complain(error)))
}

/// Deals the numbers out like cards, since neighbours tend to cost alike, and puts the answers back in order.
fn send<T: DeserializeOwned>(
    workers: &dyn Workers,
    spec: &Spec,
    kind: &Kind,
    numbers: Range<usize>,
) -> Result<Vec<T>, AnalysisError> {
    let count = numbers.len().min(MOST_JOBS);
    let job =
        |hand| encode(&(spec, kind, numbers.clone().skip(hand).step_by(count).collect::<Vec<_>>()));
    let answers = workers
        .run((0..count).map(job).collect::<Result<_, _>>()?)
        .map_err(AnalysisError::Workers)?;
    let mut hands: Vec<_> = answers
        .iter()
        .map(|answer| decode(answer).map(Vec::<T>::into_iter))
        .collect::<Result<_, _>>()?;
    let in_order: Option<_> =
        (0..numbers.len()).map(|at| hands.get_mut(at % count)?.next()).collect();
    in_order.ok_or_else(|| AnalysisError::Workers("some jobs came back unanswered".to_owned()))
}

/// Does a job that an analysis of the same `data` and `weights` gave to its [`Workers`].
///
/// # Errors
///
/// If the job is damaged, or as that analysis would fail.
pub fn work(
    data: &Labelled<'_>,
    weights: Option<&ArrayView<'_>>,
    job: &[u8],
    resources: &Resources,
) -> Result<Vec<u8>, AnalysisError> {
    let (spec, kind, numbers): (Spec, Kind, Vec<usize>) = decode(job)?;
    resources.perform(data, weights, &spec, |task| match kind {
        Kind::Scan(scan) => encode(&scan.run_here(task, &numbers)?),
        Kind::Replicates(replicates) => encode(&replicates.run_here(task, &numbers)?),
        Kind::Starts(earlier) => {
            let relay = Arc::new(Receiver {
                earlier: Mutex::new(earlier.into_iter()),
                numbers,
                found: Mutex::default(),
            });
            let ended = task.fit_from(None, Search { relay: Some(relay.clone()), ..task.search() });
            let found = relay.found.lock().unwrap_or_else(PoisonError::into_inner).take();
            found.map_or_else(|| ended.and(encode(&[(); 0])), |endings| encode(&endings))
        }
    })
}

/// Sends the starts of a fit to the workers.
#[derive(Debug)]
pub(crate) struct Sender {
    pub(crate) workers: Arc<dyn Workers>,
    pub(crate) spec: Spec,
    pub(crate) earlier: Mutex<Vec<Vec<Ending>>>,
}

impl Relay for Sender {
    fn endings(&self, starts: Range<usize>, _: Explore<'_>) -> Result<Vec<Ending>, SearchError> {
        let mut earlier = self.earlier.lock().unwrap_or_else(PoisonError::into_inner);
        let endings: Vec<Ending> =
            send(&*self.workers, &self.spec, &Kind::Starts(earlier.clone()), starts)
                .map_err(|error| SearchError::Relay(error.to_string()))?;
        earlier.push(endings.clone());
        Ok(endings)
    }
}

/// Follows the same fit up to the round that was sent, runs its share of that, and ends the fit.
#[derive(Debug)]
struct Receiver {
    earlier: Mutex<std::vec::IntoIter<Vec<Ending>>>,
    numbers: Vec<usize>,
    found: Mutex<Option<Vec<Ending>>>,
}

impl Relay for Receiver {
    fn endings(&self, _: Range<usize>, here: Explore<'_>) -> Result<Vec<Ending>, SearchError> {
        let known = self.earlier.lock().unwrap_or_else(PoisonError::into_inner).next();
        known.map_or_else(
            || {
                let endings = here(&self.numbers)?;
                *self.found.lock().unwrap_or_else(PoisonError::into_inner) = Some(endings);
                Err(SearchError::Relay("the job is done".to_owned()))
            },
            Ok,
        )
    }
}
