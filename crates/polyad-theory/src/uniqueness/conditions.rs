//! The conditions for the uniqueness of CP.

use std::fmt;

use polyad_array::{CpModel, Mat, Mode};
use polyad_linalg::{LinalgError, NEGLIGIBLE, gram, symmetric_eigen, unit_columns};
use serde::Serialize;

use super::k_rank::{Effort, KRank, k_rank_within, weakest_set};
use super::reduce;
use crate::TheoryError;

/// The condition on compounds takes a matrix of order `R (R - 1) / 2`, which is formed up to this `R`.
const MOST_FOR_COMPOUNDS: usize = 50;

/// Rounding leaves about this much of an eigenvalue of a Gram matrix that should be zero.
const ZERO_EIGENVALUE: f64 = NEGLIGIBLE * NEGLIGIBLE;

/// What decides whether a CP model is unique.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Condition {
    /// Sufficient: there is one component.
    RankOne,
    /// Sufficient: all three modes have independent columns (Jennrich, in Harshman 1970).
    Jennrich,
    /// Sufficient: two modes have, and the third has no proportional pair (Harshman 1972).
    Harshman,
    /// Sufficient: the three k-ranks add up to at least `2R + 2` (Kruskal 1977).
    Kruskal,
    /// Sufficient: the k-ranks of `N` modes add up to at least `2R + N - 1` (Sidiropoulos and Bro 2000).
    SidiropoulosBro,
    /// Sufficient: one mode of three has independent columns, and so has the Khatri-Rao product of the second
    /// compounds of the others (Jiang and Sidiropoulos 2004; De Lathauwer 2006).
    JiangSidiropoulos,
    /// Not unique: a component is zero, so another can be split in two.
    EmptyComponent,
    /// Not unique: two components are proportional in all modes but two (Leurgans, Ross and Abel 1993).
    ProportionalColumns,
    /// Not unique: the Khatri-Rao product of all modes but one has dependent columns (Liu and Sidiropoulos 2001).
    DeficientKhatriRao,
    /// Not unique: Kruskal's condition fails, and up to three components it is necessary (ten Berge and
    /// Sidiropoulos 2002).
    KruskalFails,
    /// Not unique: a search found other loadings with the same array.
    AlternativeFound,
}

impl Condition {
    /// The conditions that prove uniqueness.
    pub const SUFFICIENT: [Self; 6] = [
        Self::RankOne,
        Self::Jennrich,
        Self::Harshman,
        Self::Kruskal,
        Self::SidiropoulosBro,
        Self::JiangSidiropoulos,
    ];

    /// Returns the margin by which `model` meets this sufficient condition, if it is known to.
    ///
    /// # Errors
    ///
    /// As for [`uniqueness`](super::uniqueness).
    pub fn margin(self, model: &CpModel) -> Result<Option<f64>, TheoryError> {
        Ok(Evidence::new(model, Effort::Thorough)?.margin(self)?)
    }
}

impl fmt::Display for Condition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::RankOne => "there is only one component",
            Self::Jennrich => "Jennrich's condition holds",
            Self::Harshman => "Harshman's condition holds",
            Self::Kruskal => "Kruskal's condition holds",
            Self::SidiropoulosBro => "the condition of Sidiropoulos and Bro holds",
            Self::JiangSidiropoulos => "the condition of Jiang and Sidiropoulos holds",
            Self::EmptyComponent => "a component is empty",
            Self::ProportionalColumns => "components that differ in only two modes can be mixed",
            Self::DeficientKhatriRao => "without one of the modes, the components are dependent",
            Self::KruskalFails => "Kruskal's condition fails, which up to rank 3 is decisive",
            Self::AlternativeFound => "a search found other loadings with the same fit",
        })
    }
}

/// Two components that are proportional in every mode but these two.
#[derive(Clone, Copy)]
pub(super) struct MixablePair {
    pub(super) components: [usize; 2],
    pub(super) modes: [Mode; 2],
}

/// What all conditions are read from.
pub(super) struct Evidence {
    /// Per mode, the reduced unit columns and their cosines.
    units: Vec<Mat<f64>>,
    cosines: Vec<Mat<f64>>,
    pub(super) k_ranks: Vec<KRank>,
    rank: usize,
}

impl Evidence {
    pub(super) fn new(model: &CpModel, effort: Effort) -> Result<Self, TheoryError> {
        if model.shape().len() < 2 {
            return Err(TheoryError::InvalidSetting(
                "uniqueness concerns two or more modes".into(),
            ));
        }
        let reduced = reduce(model)?;
        let units: Vec<_> = model.modes().map(|mode| unit_columns(reduced.factor(mode))).collect();
        let k_ranks = units
            .iter()
            .map(|unit| k_rank_within(unit.as_ref(), effort))
            .collect::<Result<_, _>>()?;
        Ok(Self {
            cosines: units.iter().map(|unit| gram(unit.as_ref())).collect(),
            units,
            k_ranks,
            rank: model.rank(),
        })
    }

    pub(super) fn full_rank_modes(&self) -> impl Iterator<Item = usize> {
        (0..self.units.len()).filter(|&mode| self.k_ranks[mode].at_least == self.rank)
    }

    pub(super) fn margin(&self, condition: Condition) -> Result<Option<f64>, LinalgError> {
        let (modes, k) = (self.units.len(), &self.k_ranks);
        if k.iter().any(|k| k.at_least == 0) {
            return Ok(None);
        }
        let least = k.iter().map(|k| k.margin).fold(1.0, f64::min);
        let adds_up = k.iter().map(|k| k.at_least).sum::<usize>() >= 2 * self.rank + modes - 1;
        let full: Vec<_> = self.full_rank_modes().collect();
        Ok(match condition {
            Condition::RankOne => (self.rank == 1).then_some(1.0),
            Condition::SidiropoulosBro => adds_up.then_some(least),
            _ if modes != 3 => None,
            Condition::Jennrich => (full.len() == 3).then_some(least),
            Condition::Kruskal => adds_up.then_some(least),
            Condition::Harshman if full.len() >= 2 => {
                let pairs = weakest_set(self.units[3 - full[0] - full[1]].as_ref(), 2)?;
                (pairs > NEGLIGIBLE).then(|| pairs.min(k[full[0]].margin).min(k[full[1]].margin))
            }
            Condition::JiangSidiropoulos if (2..=MOST_FOR_COMPOUNDS).contains(&self.rank) => {
                match full.first() {
                    Some(&mode) => self
                        .compound_margin([(mode + 1) % 3, (mode + 2) % 3])?
                        .map(|own| own.min(k[mode].margin)),
                    None => None,
                }
            }
            _ => None,
        })
    }

    /// By the Cauchy-Binet formula, the Gram matrix of a second compound is made of 2x2 minors of the Gram matrix.
    fn compound_margin(&self, modes: [usize; 2]) -> Result<Option<f64>, LinalgError> {
        let pairs: Vec<_> = (0..self.rank).flat_map(|s| (0..s).map(move |r| (r, s))).collect();
        let rows: usize = modes
            .iter()
            .map(|&mode| self.k_ranks[mode].rank)
            .map(|rank| rank * (rank - 1) / 2)
            .product();
        if rows < pairs.len() {
            return Ok(None);
        }
        let entry = |i: usize, j: usize| {
            let ((r, s), (t, u)) = (pairs[i], pairs[j]);
            modes
                .iter()
                .map(|&mode| &self.cosines[mode])
                .map(|g| g[(r, t)] * g[(s, u)] - g[(r, u)] * g[(s, t)])
                .product()
        };
        let least = symmetric_eigen(Mat::from_fn(pairs.len(), pairs.len(), entry).as_ref())?.0[0];
        Ok((least > ZERO_EIGENVALUE * pairs.len() as f64).then(|| least.sqrt()))
    }

    pub(super) fn mixable_pairs(&self) -> Vec<MixablePair> {
        let modes = Mode::all(self.units.len());
        let mixable = |(r, s): (usize, usize)| {
            let differs = |mode: &Mode| {
                let (unit, sign) =
                    (&self.units[mode.index()], self.cosines[mode.index()][(r, s)].signum());
                (unit.col(r) - unit.col(s) * sign).norm_l2() > std::f64::consts::SQRT_2 * NEGLIGIBLE
            };
            let (differing, alike): (Vec<_>, Vec<_>) = modes.clone().partition(differs);
            let both = [&differing[..], &alike].concat();
            (differing.len() <= 2)
                .then(|| MixablePair { components: [r, s], modes: [both[0], both[1]] })
        };
        (0..self.rank).flat_map(|s| (0..s).map(move |r| (r, s))).filter_map(mixable).collect()
    }

    /// Returns a mode without which the unit components are dependent, and how they are.
    pub(super) fn deficient_khatri_rao(&self) -> Result<Option<(Mode, Vec<f64>)>, LinalgError> {
        for mode in Mode::all(self.units.len()) {
            let others =
                || self.cosines.iter().enumerate().filter(|(other, _)| *other != mode.index());
            let gram = Mat::from_fn(self.rank, self.rank, |r, s| {
                others().map(|(_, g)| g[(r, s)]).product()
            });
            let (values, vectors) = symmetric_eigen(gram.as_ref())?;
            if values[0] <= ZERO_EIGENVALUE {
                return Ok(Some((mode, vectors.col_as_slice(0).to_vec())));
            }
        }
        Ok(None)
    }
}
