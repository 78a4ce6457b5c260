//! The least number of outer products that add up to an array, over the reals (Tendeiro 2010, section 1.8.1).
//!
//! ```
//! use polyad_array::Array;
//! use polyad_theory::Format;
//! use polyad_theory::rank::{Certainty, generic_rank, rank};
//!
//! // Most 2x2x2 arrays have rank 2. This one is a limit of such arrays, and has rank 3.
//! let array = Array::from_fn(&[2, 2, 2], |i| f64::from(i.iter().sum::<usize>() == 1))?;
//! let found = rank(&array)?;
//! assert_eq!((found.rank, found.certainty), (Some(3), Certainty::Proven));
//! assert_eq!(generic_rank(Format::general([2, 2, 2]))?, 2);
//! # Ok::<(), polyad_theory::TheoryError>(())
//! ```

mod exact;
mod generic;
#[cfg(feature = "probes")]
mod probe;
mod typical;

use polyad_array::{ArrayView, CpModel, Mode};
use polyad_search::Control;
use serde::Serialize;

pub use self::generic::{generic_rank, jacobian_rank};
pub use self::typical::{TypicalRank, typical_ranks};
use crate::TheoryError;
use crate::complete::{Concise, normalized, pair_first, symmetric_pair, unpermuted};

/// The most cells of an array whose rank is examined.
pub const MAX_CELLS: usize = 4_000_000;

/// How far a rank can be trusted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Certainty {
    /// A theorem excludes every lower rank, and a theorem or a decomposition shows this one.
    Proven,
    /// This many components fit exactly, and a search found no fewer that do.
    Probed,
    /// Only bounds are known.
    Bounded,
}

/// How a fit with some number of components came out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Outcome {
    /// It is exact, with bounded components.
    Exact,
    /// It comes ever closer as its components diverge: the array is a limit of arrays of that rank.
    Approached,
    /// It leaves a residual.
    Inexact,
}

/// One number of components that was tried.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Attempt {
    /// The number of components.
    pub rank: usize,
    /// The least share of the sum of squares that was left, once the slabs were roughly orthonormal.
    pub residual_share: f64,
    /// What that means.
    pub outcome: Outcome,
}

/// What is known of the rank of an array.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ArrayRank {
    /// The rank, unless only bounds are known.
    pub rank: Option<usize>,
    /// Whether it is proven.
    pub certainty: Certainty,
    /// A proven lower bound.
    pub at_least: usize,
    /// A proven upper bound.
    pub at_most: usize,
    /// What the bounds rest on.
    pub grounds: &'static str,
    /// The rank of each unfolding.
    pub multilinear_rank: [usize; 3],
    /// The two modes over which the slices are symmetric, if they are.
    pub symmetric: Option<[Mode; 2]>,
    /// The fits that were tried.
    pub attempts: Vec<Attempt>,
    /// An exact decomposition with `at_most` components, if one was found.
    #[serde(skip)]
    pub decomposition: Option<CpModel>,
}

/// What is proven of a concise array.
struct Bounds {
    at_least: usize,
    at_most: usize,
    grounds: &'static str,
    decomposition: Option<CpModel>,
}

/// The settings of a search for the rank.
#[derive(Clone, Debug, Default)]
pub struct RankSearch {
    /// Whether to look for a decomposition even where a theorem gives the rank without one.
    pub decompose: bool,
    /// The seed of the starts.
    pub seed: u64,
    /// Cancelling.
    pub control: Control,
}

/// Returns the rank of a three-way array. Slices count as dependent only to rounding, so noisy data have the rank
/// of their noise.
///
/// # Errors
///
/// If the array does not have three modes, has a missing cell, or has over [`MAX_CELLS`] cells.
pub fn rank(array: &ArrayView<'_>) -> Result<ArrayRank, TheoryError> {
    RankSearch::default().run(array)
}

impl RankSearch {
    /// Like [`rank`], with these settings.
    ///
    /// # Errors
    ///
    /// As for [`rank`].
    pub fn run(&self, array: &ArrayView<'_>) -> Result<ArrayRank, TheoryError> {
        if array.values().len() > MAX_CELLS {
            return Err(TheoryError::TooLarge(format!(
                "the rank is examined up to {MAX_CELLS} cells"
            )));
        }
        let (unit, length) = normalized(array)?;
        let symmetric = symmetric_pair(&unit);
        let (order, mut attempts) = (pair_first(symmetric), Vec::new());
        let mut bounds =
            Bounds { at_least: 0, at_most: 0, grounds: "every cell is zero", decomposition: None };
        let mut multilinear_rank = [0; 3];
        if unit.sum_of_squares() > 0.0 {
            let Concise { core, mut bases, sizes } =
                Concise::new(&unit.permute(&order)?, symmetric.is_some())?;
            multilinear_rank = unpermuted(order, bases.each_ref().map(|basis| basis.ncols()));
            bounds = exact::bounds(&core, symmetric.is_some())?;
            self.probe(&core, &mut bounds, &mut attempts)?;
            for (basis, sizes) in bases.iter_mut().zip(&sizes) {
                basis
                    .row_iter_mut()
                    .zip(sizes)
                    .for_each(|(mut row, &size)| row *= size * length.cbrt());
            }
            let expand = |model: &CpModel| {
                CpModel::new(&unpermuted(
                    order,
                    [0, 1, 2].map(|n| &bases[n] * model.factor(Mode::new(n))),
                ))
            };
            bounds.decomposition = bounds.decomposition.as_ref().map(expand).transpose()?;
        }
        let Bounds { at_least, at_most, grounds, decomposition } = bounds;
        let certainty = match attempts.last() {
            _ if at_least == at_most => Certainty::Proven,
            Some(Attempt { rank, .. }) if rank + 1 >= at_most => Certainty::Probed,
            _ => Certainty::Bounded,
        };
        let rank = (certainty != Certainty::Bounded).then_some(at_most);
        Ok(ArrayRank {
            rank,
            certainty,
            at_least,
            at_most,
            grounds,
            multilinear_rank,
            symmetric,
            attempts,
            decomposition,
        })
    }

    #[cfg(not(feature = "probes"))]
    fn probe(
        &self,
        _: &polyad_array::Array,
        _: &mut Bounds,
        _: &mut Vec<Attempt>,
    ) -> Result<(), TheoryError> {
        Ok(())
    }
}
