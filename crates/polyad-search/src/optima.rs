//! Telling the ends of many starts apart.

use serde::{Deserialize, Serialize};

use crate::{Outcome, Termination};

/// Two diverging runs stop at different distances from their common infimum, within this share of it.
const SAME_INFIMUM: f64 = 1e-3;

/// A place where starts ended.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Optimum {
    /// The least loss among those starts.
    pub loss: f64,
    /// How many starts ended here.
    pub starts: usize,
    /// Why the best of them stopped.
    pub termination: Termination,
    /// Whether it was brought to full precision. If not, it was too poor to matter and `loss` is an
    /// estimate.
    pub refined: bool,
}

/// The best outcome of the starts that reached one optimum.
pub(crate) struct Basin<P> {
    pub(crate) outcome: Outcome<P>,
    pub(crate) starts: usize,
    pub(crate) refined: bool,
}

impl<P> Basin<P> {
    pub(crate) fn loss(&self) -> f64 {
        self.outcome.loss
    }

    pub(crate) fn optimum(&self) -> Optimum {
        let Self { starts, refined, .. } = *self;
        Optimum { loss: self.loss(), starts, termination: self.outcome.termination, refined }
    }
}

/// Sorts basins by loss and merges those that are the same. Losses within `resolution` are equal.
pub(crate) fn merge<P>(basins: &mut Vec<Basin<P>>, same_loss: f64, resolution: f64) {
    basins.sort_by(|a, b| a.loss().total_cmp(&b.loss()));
    basins.dedup_by(|worse, better| {
        let diverges = |basin: &Basin<P>| basin.outcome.termination == Termination::Diverging;
        let share = if diverges(worse) && diverges(better) { SAME_INFIMUM } else { same_loss };
        let same = worse.loss() - better.loss() <= share * better.loss() + resolution;
        if same {
            if worse.refined && !better.refined {
                std::mem::swap(worse, better);
            }
            better.starts += worse.starts;
        }
        same
    });
}
