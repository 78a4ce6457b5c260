//! Which entries are meant to be zero.

use polyad_array::{Array, ArrayError, Mode};

use crate::TheoryError;

/// What SIMPLIMAX aims at.
#[derive(Clone, Debug, PartialEq)]
pub enum Target {
    /// At most this many nonzero entries, wherever they turn out to be.
    Weight(usize),
    /// Zeros wherever this array is zero.
    Pattern(Array),
}

/// A target as offsets into the memory of the array.
pub(super) enum Mask {
    Fixed(Vec<usize>),
    /// The entries that stand alone, and those that go with a mirror image.
    Free {
        weight: usize,
        singles: Vec<usize>,
        twins: Vec<[usize; 2]>,
    },
}

impl Mask {
    pub(super) fn new(
        target: &Target,
        array: &Array,
        pair: Option<[Mode; 2]>,
    ) -> Result<Self, TheoryError> {
        let (cells, strides) = (array.values().len(), array.strides());
        let weight = match target {
            Target::Weight(weight) if (1..=cells).contains(weight) => *weight,
            Target::Weight(weight) => {
                return Err(TheoryError::InvalidSetting(format!(
                    "the weight must be from 1 to the {cells} cells, not {weight}"
                )));
            }
            Target::Pattern(pattern) => {
                ArrayError::require_shape("the pattern", array.shape(), pattern.shape())?;
                let pattern = pattern.in_order(array.order());
                return Ok(Self::Fixed(
                    (0..cells).filter(|&offset| pattern.values()[offset] == 0.0).collect(),
                ));
            }
        };
        let mirror = |offset: usize| {
            let Some([a, b]) = pair.map(|pair| pair.map(Mode::index)) else { return offset };
            let [i, j] = [a, b].map(|mode| offset / strides[mode] % array.shape()[mode]);
            offset - i * strides[a] - j * strides[b] + j * strides[a] + i * strides[b]
        };
        let twins = (0..cells)
            .map(|offset| [offset, mirror(offset)])
            .filter(|[own, image]| own < image)
            .collect();
        Ok(Self::Free {
            weight,
            singles: (0..cells).filter(|&offset| mirror(offset) == offset).collect(),
            twins,
        })
    }

    /// Returns the entries that should be zero. A free target keeps the largest, over every way to share its
    /// weight between single entries and twins.
    pub(super) fn zeros(&self, array: &Array) -> Vec<usize> {
        let (weight, mut singles, mut twins) = match self {
            Self::Fixed(zeros) => return zeros.clone(),
            Self::Free { weight, singles, twins } => (*weight, singles.clone(), twins.clone()),
        };
        let square = |offset: usize| array.values()[offset].powi(2);
        singles.sort_unstable_by(|&a, &b| square(a).total_cmp(&square(b)));
        twins.sort_unstable_by(|a, b| square(a[0]).total_cmp(&square(b[0])));
        // Sums from the small end keep their digits when the zeros are nearly exact.
        let running = |squares: &mut dyn Iterator<Item = f64>| {
            let sums = squares
                .scan(0.0, |sum, square| Some(std::mem::replace(sum, *sum + square) + square));
            std::iter::once(0.0).chain(sums).collect::<Vec<_>>()
        };
        let single_sums = running(&mut singles.iter().map(|&offset| square(offset)));
        let twin_sums = running(&mut twins.iter().map(|twin| 2.0 * square(twin[0])));
        let dropped =
            |kept: usize| (singles.len().saturating_sub(weight - 2 * kept), twins.len() - kept);
        let loss = |&(single, twin): &(usize, usize)| single_sums[single] + twin_sums[twin];
        let best = (0..=twins.len().min(weight / 2))
            .map(dropped)
            .min_by(|a, b| loss(a).total_cmp(&loss(b)));
        let (single, twin) = best.unwrap_or_default();
        [&singles[..single], twins[..twin].as_flattened()].concat()
    }
}
