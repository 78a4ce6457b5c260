//! Whether two halves of the samples give the same components (Harshman and De Sarbo 1984).

use polyad_array::random::uniform;
use polyad_search::random_stream;
use serde::Serialize;

use crate::parts::Parts;
use crate::statistics::quantile;
use crate::task::Task;
use crate::{AnalysisError, Parameters, Rank};

/// Apart from the streams of the starts.
const STREAM: u64 = 1 << 42;

/// From here on, two halves give the same components (Lorenzo-Seva and ten Berge 2006).
pub(crate) const REPLICATED: f64 = 0.95;

/// How well one component, or the loadings of one mode, agree between halves.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Agreement {
    /// Which component or mode.
    pub name: String,
    /// The median congruence over the splits.
    pub median: f64,
    /// The least.
    pub least: f64,
}

/// The agreement of halves over repeated splits.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct SplitHalf {
    /// The number of splits.
    pub splits: usize,
    /// Whether every median is 0.95 or more.
    pub replicated: bool,
    /// Per component; for models whose components can be rotated, per mode.
    pub agreements: Vec<Agreement>,
}

/// Returns whether each half would have more samples than their mode has components.
pub(crate) fn can_split(task: &Task<'_>, model: &Parameters) -> bool {
    task.sample_count() / 2 > components_of_samples(task, model)
}

pub(super) fn components_of_samples(task: &Task<'_>, model: &Parameters) -> usize {
    match model.rank() {
        Rank::Components(rank) => rank,
        Rank::PerMode(ranks) => Some(ranks[task.samples.index()])
            .filter(|&rank| rank < task.sample_count())
            .unwrap_or(1),
    }
}

/// Fits the halves of one split, and returns their [`Parts::agreement`] in the order of `model`. They start afresh,
/// since from `model` they would agree on whatever the data leave open.
pub(crate) fn split(
    task: &Task<'_>,
    model: &Parameters,
    number: usize,
) -> Result<Vec<f64>, AnalysisError> {
    // Neighbours go to different halves, so that a sorted design is covered by both.
    let (count, random) =
        (task.sample_count(), &mut random_stream(task.spec.seed, STREAM + number as u64));
    let coins: Vec<_> =
        (0..count.div_ceil(2)).map(|_| usize::from(uniform(random, 0.0, 1.0) < 0.5)).collect();
    let half = |side: usize| {
        let levels: Vec<_> =
            (0..count).filter(|level| (level + coins[level / 2]) % 2 == side).collect();
        let reference = model.of_samples(task.samples, &levels)?;
        task.on_samples(&levels, |own| {
            Parts::aligned(&own.fit()?.0, &reference, own.spec, own.samples)
        })
    };
    let (first, second) = rayon::join(|| half(0), || half(1));
    first?.agreement(&second?)
}

pub(super) fn summarize(parts: &Parts, splits: &[Vec<f64>]) -> Option<SplitHalf> {
    let shared: Vec<_> = parts.list.iter().filter(|part| part.is_shared()).collect();
    let agreement = |at: usize| Agreement {
        name: if parts.tied {
            format!("component {}", at + 1)
        } else {
            format!("mode {}", shared[at].name)
        },
        median: quantile(splits.iter().map(|own| own[at]), 0.5),
        least: quantile(splits.iter().map(|own| own[at]), 0.0),
    };
    let agreements: Vec<_> = (0..splits.first()?.len()).map(agreement).collect();
    Some(SplitHalf {
        splits: splits.len(),
        replicated: agreements.iter().all(|own| own.median >= REPLICATED),
        agreements,
    })
}
