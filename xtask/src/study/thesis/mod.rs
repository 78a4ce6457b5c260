//! The experiments of Tendeiro (2010).

mod application1;
mod cubic;
mod diverging;
mod equivalence;
mod khl;
mod maximal_simplicity;
mod orthonormal;
mod published;
mod saddles;
mod tables;
mod typical_ranks;

use anyhow::Result;
use polyad::fit::{Stopping, TinyCp};
use polyad::search::{Outcome, Random};
use polyad::{Array, CpModel, Mode};

use super::Study;

pub(super) const STUDIES: [&dyn Study; 12] = [
    &khl::Khl,
    &saddles::Saddles,
    &equivalence::Equivalence,
    &application1::Application,
    &published::TABLE_1,
    &published::TABLE_2,
    &published::TABLE_3,
    &maximal_simplicity::MaximalSimplicity,
    &cubic::Cubic,
    &orthonormal::Orthonormal,
    &typical_ranks::TypicalRanks,
    &diverging::Diverging,
];

const PAIR: [Mode; 2] = [Mode::A, Mode::B];

/// The rule with which the published counts are reproduced.
const STOPPING: Stopping = Stopping::relative(1e-8).max_iterations(100_000);

/// Runs plain alternating least squares from random orthonormal starts.
fn plain_fits(
    array: &Array,
    rank: usize,
    starts: usize,
    stopping: Stopping,
    random: &mut Random,
) -> Result<Vec<Outcome<CpModel>>> {
    let starts = (0..starts)
        .map(|_| TinyCp::orthonormal_start(random, array.shape(), rank))
        .collect::<Result<Vec<_>, _>>()?;
    Ok(TinyCp::new(stopping).run(array, &starts)?)
}

/// Returns whether the loadings of modes A and B are proportional: every cosine is within `tolerance` of ±1.
fn is_equivalent(model: &CpModel, tolerance: f64) -> Result<bool> {
    let cosines = polyad::linalg::cosines(model.factor(Mode::A), model.factor(Mode::B))?;
    Ok((0..model.rank()).all(|r| cosines[(r, r)].abs() > 1.0 - tolerance))
}

fn of_slices<const N: usize>(slices: &[[[f64; N]; N]]) -> Result<Array> {
    Ok(Array::from_fn(&[N, N, slices.len()], |i| slices[i[2]][i[0]][i[1]])?)
}
