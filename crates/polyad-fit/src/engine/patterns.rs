//! Weights with their repeated slabs stored once.

use std::cmp::Ordering;
use std::collections::BTreeMap;

use polyad_array::{Array, CpModel, Lanes, Mode, Mttkrp};

use crate::FitError;

/// An array of weights, reduced to its distinct slabs in every mode.
///
/// Levels with the same slab share their normal equations. Fluorescence scatter, for one, is missing
/// alike in every sample, so the samples have one pattern and the weights shrink to a matrix.
pub(crate) struct Patterns {
    pub(crate) distinct: Array,
    /// Per mode and level, the level of `distinct` that holds its slab.
    of_level: Vec<Vec<usize>>,
}

impl Patterns {
    pub(crate) fn new(weights: Array) -> Result<Self, FitError> {
        let mut of_level = vec![Vec::new(); weights.modes()];
        let mut distinct = weights;
        // The slowest mode comes first: its slabs are contiguous, and each reduction speeds up the next.
        for place in distinct.order().fastest_first(distinct.modes()).rev() {
            let lanes = distinct.lanes(Mode::new(place))?;
            let mut firsts: Vec<usize> = Vec::new();
            let mut known = BTreeMap::new();
            for level in 0..lanes.levels {
                let slab = Slab { values: distinct.values(), lanes, level };
                of_level[place].push(*known.entry(slab).or_insert_with(|| {
                    firsts.push(level);
                    firsts.len() - 1
                }));
            }
            drop(known);
            if firsts.len() < lanes.levels {
                distinct = distinct.select(Mode::new(place), &firsts)?;
            }
        }
        Ok(Self { distinct, of_level })
    }

    /// Returns the pattern of each level of `mode`, or `None` if all have the same.
    pub(crate) fn of_levels(&self, mode: Mode) -> Option<&[usize]> {
        (self.distinct.shape()[mode.index()] > 1).then(|| self.of_level[mode.index()].as_slice())
    }

    /// Adds up the slabs of `array` along `mode` that have the same pattern.
    pub(crate) fn pool(&self, array: &Array, mode: Mode) -> Result<Array, FitError> {
        let (lanes, count) = (array.lanes(mode)?, self.distinct.shape()[mode.index()]);
        let mut pooled = array.zeros_with(mode, count)?;
        let sums = pooled.values_mut().chunks_exact_mut(count * lanes.inner);
        for (sums, block) in sums.zip(array.values().chunks_exact(lanes.block())) {
            for (run, pattern) in block.chunks_exact(lanes.inner).zip(&self.of_level[mode.index()])
            {
                sums[pattern * lanes.inner..].iter_mut().zip(run).for_each(|(sum, x)| *sum += x);
            }
        }
        Ok(pooled)
    }

    /// Returns, per mode and level, how many cells have weight.
    pub(crate) fn observed_counts(&self) -> Result<Vec<Vec<usize>>, FitError> {
        let (observed, mut repeats) =
            (self.distinct.map(|w| f64::from(w > 0.0)), CpModel::zeros(self.distinct.shape(), 1)?);
        for (mode, patterns) in repeats.modes().zip(&self.of_level) {
            patterns.iter().for_each(|&pattern| repeats.factor_mut(mode)[(pattern, 0)] += 1.0);
        }
        let mut contraction = Mttkrp::new(&observed);
        let of_mode = |(mode, patterns): (Mode, &Vec<usize>)| {
            let mut counts = vec![0.0; observed.shape()[mode.index()]];
            contraction.compute(&repeats, mode, &mut counts)?;
            Ok(patterns.iter().map(|&pattern| counts[pattern] as usize).collect())
        };
        repeats.modes().zip(&self.of_level).map(of_mode).collect()
    }
}

/// The cells at one level of a mode, ordered by their bytes.
struct Slab<'a> {
    values: &'a [f64],
    lanes: Lanes,
    level: usize,
}

impl<'a> Slab<'a> {
    fn runs(&self) -> impl Iterator<Item = &'a [f64]> + use<'a> {
        let Lanes { inner, levels, .. } = self.lanes;
        self.values[self.level * inner..].chunks_exact(inner).step_by(levels)
    }
}

impl Ord for Slab<'_> {
    fn cmp(&self, other: &Self) -> Ordering {
        let bytes = bytemuck::cast_slice::<f64, u8>;
        self.runs().map(bytes).cmp(other.runs().map(bytes))
    }
}

impl PartialOrd for Slab<'_> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Slab<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Slab<'_> {}
