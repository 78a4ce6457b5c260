//! Slabs one below the other, without their empty rows.

use std::ops::Range;

use polyad_array::{Array, ArrayView, CpModel, Level, Mode, Order, Parafac2Model, Roles};
use polyad_linalg::Mat;

use crate::FitError;

pub(super) struct Stack {
    /// A matrix in Fortran order, with a column per level of the shared mode.
    pub(super) cells: Array,
    pub(super) weights: Option<Array>,
    /// The rows of each slab.
    pub(super) slabs: Vec<Range<usize>>,
    /// Per row, its level of the varying mode.
    levels: Vec<usize>,
    /// The length of the varying mode.
    length: usize,
}

impl Stack {
    /// `modes` are the varying one, that of the slabs, and the shared one.
    pub(super) fn new(
        array: &ArrayView<'_>,
        weights: Option<&ArrayView<'_>>,
        modes: [Mode; 3],
        rank: usize,
    ) -> Result<Self, FitError> {
        let [length, count, width] = modes.map(|mode| array.shape()[mode.index()]);
        let flatten = |array: &ArrayView<'_>| {
            let values = array.permute(&modes)?.in_order(Order::Fortran).into_owned().into_values();
            Array::new(values, &[length * count, width], Order::Fortran)
        };
        let (mut cells, weights) = (flatten(array)?, weights.map(flatten).transpose()?);
        weights.iter().try_for_each(|weights| cells.mask(weights))?;
        let observed = |row: &usize| {
            cells.values()[*row..].iter().step_by(length * count).any(|x| !x.is_nan())
        };
        let kept: Vec<_> = (0..length * count).filter(observed).collect();
        let start = |k: usize| kept.partition_point(|&row| row < k * length);
        let slabs: Vec<_> = (0..count).map(|k| start(k)..start(k + 1)).collect();
        if let Some(k) = slabs.iter().position(|rows| (1..rank).contains(&rows.len())) {
            return Err(FitError::ShortSlab {
                slab: Level::new(modes[1], k),
                rows: slabs[k].len(),
                rank,
            });
        }
        Ok(Self {
            cells: cells.select(Mode::A, &kept)?,
            weights: weights.map(|weights| weights.select(Mode::A, &kept)).transpose()?,
            slabs,
            levels: kept.iter().map(|row| row % length).collect(),
            length,
        })
    }

    /// Returns a model's profiles times their amounts, one slab below the other.
    pub(super) fn scores_of(&self, model: &Parafac2Model) -> Mat<f64> {
        let (amounts, profiles): (_, Vec<_>) = (model.amounts(), model.profiles().collect());
        Mat::from_fn(self.levels.len(), amounts.ncols(), |row, r| {
            let k = self.slabs.partition_point(|rows| rows.end <= row);
            profiles[k][(self.levels[row], r)] * amounts[(k, r)]
        })
    }

    /// Parts the stacked scores into unit profiles and their amounts.
    pub(super) fn unstack(
        &self,
        stacked: &CpModel,
        roles: Roles,
    ) -> Result<Parafac2Model, FitError> {
        let (scores, rank) = (stacked.factor(Mode::A), stacked.rank());
        let of_slab = |k: usize| scores.subrows(self.slabs[k].start, self.slabs[k].len());
        let amount = |k: usize, r: usize| {
            if self.slabs[k].is_empty() { f64::NAN } else { of_slab(k).col(r).norm_l2() }
        };
        let amounts = Mat::from_fn(self.slabs.len(), rank, amount);
        let profile = |(k, rows): (usize, &Range<usize>)| {
            let mut own = Mat::full(self.length, rank, f64::NAN);
            for (row, r) in rows.clone().flat_map(|row| (0..rank).map(move |r| (row, r))) {
                own[(self.levels[row], r)] =
                    scores[(row, r)] / amounts[(k, r)].max(f64::MIN_POSITIVE);
            }
            own
        };
        let profiles = self.slabs.iter().enumerate().map(profile).collect();
        Ok(Parafac2Model::new(roles, profiles, amounts, stacked.factor(Mode::B).to_owned())?)
    }
}
