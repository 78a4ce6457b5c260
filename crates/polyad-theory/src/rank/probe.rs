//! Finding the rank by fitting ever more components.

use polyad_array::{Array, CpModel, Mode};
use polyad_fit::{Cp, Fit, Stopping, TinyCp};
use polyad_linalg::exact_inverse;
use polyad_search::random_stream;
use rayon::prelude::*;

use super::{Attempt, Bounds, Outcome, RankSearch};
use crate::TheoryError;
use crate::complete::unit_length;
use crate::simplicity::balance::Balanced;

/// Fits are tried while cells times components stay below this, as for 8x8x8 at rank 24.
const MOST_WORK: usize = 15_000;

/// The starts that are screened, and the most of them that are run to their end.
const SCREENED: u64 = 128;
const FINISHED: usize = 32;

/// An exact fit leaves less than this share. Diverging components lose too many digits to get there.
const EXACT: f64 = 1e-23;

/// If the eight most promising starts all leave more than this, the rest are not run.
const HOPELESS: f64 = 3e-3;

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
            let size = squared_size(&model);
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

    /// Plain sweeps in SIMD lanes screen many starts for the price of a few. The most promising go on by damped steps.
    fn best_fit(&self, array: &Array, rank: usize) -> Result<(CpModel, f64), TheoryError> {
        let draw = |start| {
            TinyCp::orthonormal_start(&mut random_stream(self.seed, start), array.shape(), rank)
        };
        let mut starts = (0..SCREENED).map(draw).collect::<Result<Vec<_>, _>>()?;
        if rank <= TinyCp::MAX_RANK {
            let mut ends =
                TinyCp::new(Stopping::relative(1e-4).max_iterations(100)).run(array, &starts)?;
            // Small components go before a small loss, since diverging starts get ahead early.
            let merit =
                |end: &polyad_search::Outcome<CpModel>| end.loss * squared_size(&end.point).powi(2);
            ends.sort_by(|a, b| merit(a).total_cmp(&merit(b)));
            starts = ends.into_iter().map(|end| end.point).collect();
        }
        let finish = |start: &CpModel| {
            let cp = Cp::new(rank)
                .warm_start(start.clone())
                .max_iterations(1000)
                .cancel_with(self.control.cancel.clone());
            cp.fit(array).map(Fit::into_parts).map(|(model, summary)| (model, summary.loss))
        };
        let mut best = (starts[0].clone(), f64::INFINITY);
        for (done, batch) in starts[..FINISHED].chunks(4).enumerate() {
            let ends = batch.par_iter().map(finish).collect::<Result<Vec<_>, _>>()?;
            best = ends.into_iter().fold(best, |best, end| if end.1 < best.1 { end } else { best });
            if self.control.cancel.is_cancelled() {
                return Err(TheoryError::Cancelled);
            } else if best.1 <= EXACT || (done >= 1 && best.1 > HOPELESS) {
                break;
            }
        }
        Ok(best)
    }
}

fn squared_size(model: &CpModel) -> f64 {
    model.weights().iter().map(|size| size * size).sum()
}
