//! Components that cancel each other, and whether they do so without end (Tendeiro 2010, chapter 4).
//!
//! ```
//! use polyad_array::{Array, Order};
//! use polyad_theory::degeneracy::Schur;
//!
//! // Two components of CP approach the loss 1 on this array, and never reach it.
//! let array = Array::new(vec![1.0, 0.0, 0.0, -1.0, 0.0, 1.0, 1.0, 0.0], &[2, 2, 2], Order::Fortran)?;
//! let schur = Schur::fit(&array, 2)?;
//! assert!((schur.loss - 1.0).abs() < 1e-9);
//! assert_eq!(schur.diverging, [[0, 1]]);
//! # Ok::<(), polyad_theory::TheoryError>(())
//! ```

mod schur;

use polyad_array::{CancellingGroup, CpModel, Mat, cancelling_groups};
use polyad_linalg::symmetric_eigen;
use polyad_search::Termination;
use serde::Serialize;

pub use self::schur::Schur;
use crate::TheoryError;

/// Tendeiro (2010) calls a solution degenerate if a triple cosine is below this. It can still be a minimum.
pub const DEGENERATE_COSINE: f64 = -0.95;

/// Unit components whose cosines have an eigenvalue below this are nearly dependent. Two are at cosine ±0.85.
const DEPENDENT: f64 = 0.15;

/// Returns the cosines between the components as arrays: the products over the modes of those of their loadings.
///
/// # Errors
///
/// If a loading is not finite.
pub fn triple_cosines(model: &CpModel) -> Result<Mat<f64>, TheoryError> {
    Ok(model.congruences(model)?)
}

/// Returns the lowest triple cosine, if there are two components.
///
/// # Errors
///
/// If a loading is not finite.
pub fn least_triple_cosine(model: &CpModel) -> Result<Option<f64>, TheoryError> {
    let cosines = &triple_cosines(model)?;
    Ok((0..model.rank()).flat_map(|s| (0..s).map(move |r| cosines[(r, s)])).reduce(f64::min))
}

/// Returns the groups of components that largely cancel.
///
/// Two cancel if their triple cosine is below -0.85. Three or more can cancel with no such pair, as when each
/// cosine is -0.5; they are found as sizes that lie along a near dependence of the components.
///
/// # Errors
///
/// If a loading is not finite.
pub fn groups(model: &CpModel) -> Result<Vec<CancellingGroup>, TheoryError> {
    let (inner, rank) = (model.relative_inner_products()?, model.rank());
    let (values, vectors) = symmetric_eigen(triple_cosines(model)?.as_ref())?;
    let dependences = vectors.subcols(0, values.partition_point(|&value| value < DEPENDENT));
    let projector = dependences * dependences.transpose();
    let size = |r: usize| inner[(r, r)].sqrt();
    let cancels = |r: usize| {
        size(r) > 0.0 && (0..rank).map(|s| projector[(r, s)] * size(s)).sum::<f64>() > 0.5 * size(r)
    };
    let cancelled: Vec<_> = (0..rank).map(cancels).collect();
    let pairs = cancelling_groups(inner.as_ref());
    let paired = |r: usize, s: usize| {
        pairs.iter().any(|group| group.components.contains(&r) && group.components.contains(&s))
    };
    let sets = connected(rank, |r, s| {
        paired(r, s) || (cancelled[r] && cancelled[s] && projector[(r, s)].abs() > 0.05)
    });
    let measured = sets.into_iter().map(|set| CancellingGroup::of(set, inner.as_ref()));
    Ok(measured
        .filter(|group| {
            group.growth > DEPENDENT.recip() || group.components.iter().any(|&r| paired(r, r))
        })
        .collect())
}

/// Returns the sets of two or more indices that chains of links join.
fn connected(count: usize, linked: impl Fn(usize, usize) -> bool) -> Vec<Vec<usize>> {
    let mut sets: Vec<Vec<usize>> = Vec::new();
    for next in 0..count {
        let joined = sets.extract_if(.., |set| set.iter().any(|&known| linked(known, next)));
        let mut set: Vec<_> = joined.flatten().chain([next]).collect();
        set.sort_unstable();
        sets.push(set);
    }
    sets.retain(|set| set.len() > 1);
    sets.sort();
    sets
}

/// What becomes of a solution when its fit goes on. No single point tells a swamp from divergence.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Course {
    /// No components cancel, here or where the fit ends.
    Sound,
    /// Components cancel here, and the fit goes on to a minimum where none do.
    Swamp,
    /// The fit settles with components that cancel but stay bounded.
    Bounded,
    /// Components grow without bound for ever smaller gains.
    Diverging,
    /// The fit was stopped before it could tell.
    Undecided,
}

impl Course {
    /// Judges a fit that went from `start` to `end`.
    ///
    /// # Errors
    ///
    /// If a loading is not finite.
    pub fn between(
        start: &CpModel,
        end: &CpModel,
        termination: Termination,
    ) -> Result<Self, TheoryError> {
        Ok(match termination {
            Termination::Diverging => Self::Diverging,
            Termination::Converged if !groups(end)?.is_empty() => Self::Bounded,
            Termination::Converged if !groups(start)?.is_empty() => Self::Swamp,
            Termination::Converged => Self::Sound,
            _ => Self::Undecided,
        })
    }

    /// Fits unconstrained CP to `array` from `start`, and judges that.
    ///
    /// # Errors
    ///
    /// If the model cannot be fitted to the array.
    #[cfg(feature = "probes")]
    pub fn follow(
        array: &polyad_array::ArrayView<'_>,
        start: &CpModel,
    ) -> Result<Self, TheoryError> {
        let fit = polyad_fit::Cp::new(start.rank()).warm_start(start.clone()).fit(array)?;
        Self::between(start, fit.model(), fit.summary().termination)
    }
}
