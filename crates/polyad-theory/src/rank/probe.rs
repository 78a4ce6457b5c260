//! Finding the rank by fitting ever more components.

use polyad_array::{Array, CpModel, Mode};
use polyad_fit::{Cp, Search};
use polyad_linalg::exact_inverse;
use polyad_linalg::kernel::dot;

use super::{Attempt, Bounds, Outcome, RankSearch};
use crate::TheoryError;
use crate::complete::unit_length;
use crate::simplicity::balance::Balanced;

/// Fits are tried while cells times components stay below this, as for 8x8x8 at rank 24.
const MOST_WORK: usize = 15_000;

/// An exact fit leaves less than this share. Diverging components lose too many digits to get there.
const EXACT: f64 = 1e-23;

/// A fit whose components are over this many times the array, in sum of squares, may be diverging.
const LARGE: f64 = 100.0;

impl RankSearch {
    /// Lowers the upper bound to the fewest components that are found to fit exactly.
    pub(super) fn probe(
        &self,
        core: &Array,
        bounds: &mut Bounds,
        attempts: &mut Vec<Attempt>,
    ) -> Result<(), TheoryError> {
        let last = if self.decompose && bounds.decomposition.is_none() {
            bounds.at_most
        } else {
            bounds.at_most - 1
        };
        let ranks = bounds.at_least..=last.min(MOST_WORK / core.values().len());
        if ranks.is_empty() {
            return Ok(());
        }
        // Rank does not depend on the basis, and fits converge far faster in a balanced one.
        let balanced = Balanced::new(core, &[Mode::A, Mode::B, Mode::C], None, 3, 0.0)?;
        let (array, length) = unit_length(&balanced.array)?;
        for rank in ranks {
            let (model, residual_share) = self.best_fit(&array, rank)?;
            let size = dot(&model.weights(), &model.weights());
            let outcome = match residual_share {
                share if share <= EXACT => Outcome::Exact,
                // Towards a limit, the error falls at least as fast as the components grow.
                share if size > LARGE && share * size < 1.0 && share < 1e-5 => Outcome::Approached,
                _ => Outcome::Inexact,
            };
            attempts.push(Attempt { rank, residual_share, outcome });
            if outcome == Outcome::Exact {
                let restore = |(mode, by): &(Mode, polyad_array::Mat<f64>)| {
                    exact_inverse(by.transpose())
                        .map(|back| back * model.factor(*mode) * length.cbrt())
                };
                let factors =
                    balanced.transformations.iter().map(restore).collect::<Result<Vec<_>, _>>()?;
                (bounds.at_most, bounds.decomposition) = (rank, Some(CpModel::new(&factors)?));
                break;
            }
        }
        Ok(())
    }

    fn best_fit(&self, array: &Array, rank: usize) -> Result<(CpModel, f64), TheoryError> {
        let mut search = Search {
            starts: Some(48),
            seed: self.seed,
            good_enough: Some(EXACT),
            ..Search::default()
        };
        (search.control.cancel, search.stopping.max_iterations) =
            (self.control.cancel.clone(), 2000);
        let (model, summary) = Cp::new(rank).search(search).fit(array)?.into_parts();
        if self.control.cancel.is_cancelled() {
            return Err(TheoryError::Cancelled);
        }
        Ok((model, summary.loss))
    }
}
