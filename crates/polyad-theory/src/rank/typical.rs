//! The ranks that random arrays of a format have.

use serde::Serialize;

use super::{Certainty, RankSearch};
use crate::{Format, Frequency, Sampling, TheoryError};

/// A rank, and how often it occurred.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct TypicalRank {
    /// The rank.
    pub rank: usize,
    /// How many arrays have it.
    #[serde(flatten)]
    pub frequency: Frequency,
    /// Whether it is proven for each of them. A probe can miss an exact fit, and then overstates the rank.
    pub certainty: Certainty,
}

/// Finds the rank of each of a sample of random arrays. The frequencies depend on the distribution.
///
/// # Errors
///
/// If the format or the sampling is invalid, or the arrays are too large for their ranks to be found.
pub fn typical_ranks(format: Format, sampling: &Sampling) -> Result<Vec<TypicalRank>, TheoryError> {
    let search = RankSearch { control: sampling.control.clone(), ..RankSearch::default() };
    let beyond = || {
        TheoryError::TooLarge(format!(
            "no theorem gives the rank of {format} arrays, and they are beyond a probe"
        ))
    };
    let mut ranks = sampling.map(format, |array| {
        let found = search.run(array)?;
        Ok((found.rank.ok_or_else(beyond)?, found.certainty == Certainty::Proven))
    })?;
    ranks.sort_unstable();
    let describe = |same: &[(usize, bool)]| TypicalRank {
        rank: same[0].0,
        frequency: Frequency::new(same.len(), sampling.draws),
        certainty: if same[0].1 { Certainty::Proven } else { Certainty::Probed },
    };
    Ok(ranks.chunk_by(|a, b| a.0 == b.0).map(describe).collect())
}
