//! The four conditions of Harshman, Hong and Lundy (2003), section 4.1.1.

use polyad_array::random::uniform;
use polyad_array::shift::ShiftedModel;
use polyad_array::{ArrayError, Mat, MatRef, missing_as_zero};
use polyad_linalg::{cosines, independence, product};
use polyad_search::random_stream;
use serde::Serialize;

use crate::TheoryError;

/// A margin below this is taken for none.
const SLIM: f64 = 1e-3;

/// How many subsets of slabs are tried for the fourth condition.
const SUBSETS: usize = 50;

/// The margins by which a shifted model meets the conditions for uniqueness, each from 0 to 1.
///
/// The conditions are sufficient and not necessary, so a margin of 0 proves nothing. They are stated for two
/// modes; for other models they are measured on the first profiles.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ShiftConditions {
    /// The profiles are independent: the least singular value of their unit columns.
    pub independent_profiles: f64,
    /// They stay so when shifted: the least such value over the slabs.
    pub independent_when_shifted: f64,
    /// No profile repeats itself: 1 less the highest congruence with itself, at lag 1 or at a local maximum
    /// within the range of its shifts.
    pub not_cyclic: f64,
    /// Some `R + 1` slabs, among which every two sources differ in their shifts, have k-rank `R`: the best
    /// least singular value of any `R` of them, over 50 random subsets.
    pub diverse_slabs: f64,
    /// The pairs of sources whose shifts differ by a near constant. The shifts do not tell those apart.
    pub together: Vec<[usize; 2]>,
}

impl ShiftConditions {
    /// Returns whether every margin is above 0.001.
    pub fn are_met(&self) -> bool {
        let margins = [
            self.independent_profiles,
            self.independent_when_shifted,
            self.not_cyclic,
            self.diverse_slabs,
        ];
        margins.iter().all(|&margin| margin > SLIM)
    }
}

/// Measures the four conditions on a model.
///
/// # Errors
///
/// If a singular value decomposition fails.
pub fn shift_conditions(model: &ShiftedModel) -> Result<ShiftConditions, TheoryError> {
    let (profiles, shifts) = (model.profiles(), model.shifts());
    let (unshifted, rank) = (profiles.unshifted(), profiles.rank());
    let slabs: Vec<_> =
        (0..profiles.slabs()).filter(|&j| model.weights().row(j).is_all_finite()).collect();
    let (mut independent_when_shifted, mut columns) =
        (1.0_f64, Mat::zeros(profiles.cells(), profiles.slabs()));
    for &j in &slabs {
        let (windows, link) =
            (profiles.of_slab(j), missing_as_zero(model.sources().link(j).as_ref()));
        independent_when_shifted = independent_when_shifted.min(independence(windows.as_ref())?);
        let weights = Mat::from_fn(rank, 1, |r, _| link.row(r).sum());
        columns.subcols_mut(j, 1).copy_from(product(windows.as_ref(), weights.as_ref())?);
    }
    let directions: Vec<_> =
        (0..profiles.window.len()).map(|d| profiles.placement_table(d)).collect();
    let together = pairs_together(&directions, &slabs);

    let (random, mut diverse_slabs) = (&mut random_stream(0, 0), 0.0_f64);
    for _ in (0..SUBSETS).filter(|_| together.is_empty() && slabs.len() > rank) {
        let mut subset = slabs.clone();
        (0..=rank).for_each(|at| {
            subset.swap(at, uniform(random, at as f64, slabs.len() as f64) as usize)
        });
        if pairs_together(&directions, &subset[..=rank]).is_empty() {
            let without = |left_out: usize| {
                independence(
                    Mat::from_fn(columns.nrows(), rank, |i, n| {
                        columns[(i, subset[n + usize::from(n >= left_out)])]
                    })
                    .as_ref(),
                )
            };
            diverse_slabs = diverse_slabs.max(
                (0..=rank).try_fold(1.0_f64, |least, n| without(n).map(|own| least.min(own)))?,
            );
        }
    }
    let range = |r: usize| {
        shifts.col(r).iter().fold(f64::MIN, |a, &b| a.max(b))
            - shifts.col(r).iter().fold(f64::MAX, |a, &b| a.min(b))
    };
    let repetition = (0..rank).try_fold(0.0_f64, |highest, r| {
        self_congruence(unshifted.subcols(r, 1), range(r)).map(|own| highest.max(own))
    })?;
    Ok(ShiftConditions {
        independent_profiles: independence(unshifted.as_ref())?,
        independent_when_shifted,
        not_cyclic: (1.0 - repetition).max(0.0),
        diverse_slabs,
        together,
    })
}

/// Estimated shifts are noisy, so a difference counts as constant if it varies by under a twentieth of a
/// level, or by under a fifth of what either shift does.
fn pairs_together(directions: &[Mat<f64>], slabs: &[usize]) -> Vec<[usize; 2]> {
    let spread = |of: &dyn Fn(&Mat<f64>, usize) -> f64| {
        let variance = |shifts: &Mat<f64>| {
            let mean = slabs.iter().map(|&j| of(shifts, j)).sum::<f64>() / slabs.len() as f64;
            slabs.iter().map(|&j| (of(shifts, j) - mean).powi(2)).sum::<f64>() / slabs.len() as f64
        };
        directions.iter().map(variance).sum::<f64>().sqrt()
    };
    let own: Vec<_> =
        (0..directions[0].ncols()).map(|r| spread(&|shifts, j| shifts[(j, r)])).collect();
    let pairs = (0..own.len()).flat_map(|r| (r + 1..own.len()).map(move |s| [r, s]));
    pairs
        .filter(|&[r, s]| {
            spread(&|shifts, j| shifts[(j, r)] - shifts[(j, s)])
                < (0.2 * own[r].min(own[s])).max(0.05)
        })
        .collect()
}

fn self_congruence(profile: MatRef<'_, f64>, range: f64) -> Result<f64, ArrayError> {
    let (length, mut by_lag) = (profile.nrows(), Vec::new());
    for lag in 1..=(range.ceil() as usize + 1).min(length / 2) {
        by_lag.push(
            cosines(profile.subrows(0, length - lag), profile.subrows(lag, length - lag))?[(0, 0)]
                .abs(),
        );
    }
    let peaks =
        by_lag.windows(3).filter(|three| three[1] >= three[0].max(three[2])).map(|three| three[1]);
    Ok(peaks.fold(by_lag.first().copied().unwrap_or(1.0), f64::max))
}
