//! Sources made of Gaussian peaks, which are evaluated exactly wherever they shift to.

use anyhow::Result;
use polyad::array::MatRef;
use polyad::array::random::{normal, uniform};
use polyad::array::shift::align_profiles;
use polyad::search::Random;
use polyad::{Array, Mat};

pub(super) struct Sources {
    pub(super) levels: usize,
    /// Per source, the centre, width and height of each peak.
    peaks: Vec<Vec<[f64; 3]>>,
    /// A row per slab, like the weights.
    pub(super) shifts: Mat<f64>,
    pub(super) weights: Mat<f64>,
}

pub(super) fn draws(
    random: &mut Random,
    rows: usize,
    columns: usize,
    [low, high]: [f64; 2],
) -> Mat<f64> {
    Mat::from_fn(rows, columns, |_, _| uniform(random, low, high))
}

impl Sources {
    /// Draws sources of `peaks` peaks each, which shift by up to `bound` either way.
    pub(super) fn new(
        random: &mut Random,
        [levels, slabs]: [usize; 2],
        rank: usize,
        peaks: usize,
        bound: f64,
    ) -> Self {
        let mut peak = |_| {
            [
                uniform(random, 0.2, 0.8) * levels as f64,
                uniform(random, 2.0, 4.0),
                uniform(random, 0.4, 1.0),
            ]
        };
        let peaks = (0..rank).map(|_| (0..peaks).map(&mut peak).collect()).collect();
        Self {
            levels,
            peaks,
            shifts: draws(random, slabs, rank, [-bound, bound]),
            weights: draws(random, slabs, rank, [0.3, 1.5]),
        }
    }

    pub(super) fn at(&self, source: usize, position: f64) -> f64 {
        self.peaks[source]
            .iter()
            .map(|[centre, width, height]| {
                height * (-0.5 * ((position - centre) / width).powi(2)).exp()
            })
            .sum()
    }

    /// Returns a source as slab `j` sees it at level `i`, without its weight.
    pub(super) fn seen(&self, source: usize, i: usize, j: usize) -> f64 {
        self.at(source, i as f64 + self.shifts[(j, source)])
    }

    pub(super) fn profiles(&self) -> Mat<f64> {
        Mat::from_fn(self.levels, self.peaks.len(), |i, r| self.at(r, i as f64))
    }

    fn weighted(&self, i: usize, j: usize) -> impl Iterator<Item = f64> {
        (0..self.peaks.len()).map(move |r| self.weights[(j, r)] * self.seen(r, i, j))
    }

    pub(super) fn matrix(&self) -> Result<Array> {
        Ok(Array::from_fn(&[self.levels, self.shifts.nrows()], |i| {
            self.weighted(i[0], i[1]).sum()
        })?)
    }

    /// Returns the three-way array in which each source also has a column of `spectra`.
    pub(super) fn array(&self, spectra: &Mat<f64>) -> Result<Array> {
        let cell = |i: &[usize]| {
            self.weighted(i[0], i[1]).zip(spectra.row(i[2]).iter()).map(|(x, c)| x * c).sum()
        };
        Ok(Array::from_fn(&[self.levels, self.shifts.nrows(), spectra.nrows()], cell)?)
    }
}

/// Adds white noise whose length is about `share` of the array's.
pub(super) fn with_noise(array: &Array, share: f64, random: &mut Random) -> Array {
    let spread = share * (array.sum_of_squares() / array.values().len() as f64).sqrt();
    array.map(|x| x + spread * normal(random))
}

/// Returns the congruence of the worst matched profile, whatever their order, signs and positions.
pub(super) fn agreement(reference: &Mat<f64>, other: &Mat<f64>) -> Result<f64> {
    Ok(align_profiles(reference.as_ref(), other.as_ref(), 10)?.score())
}

/// Likewise for loadings that have no position.
pub(super) fn plain_agreement(reference: &Mat<f64>, other: MatRef<'_, f64>) -> Result<f64> {
    Ok(align_profiles(reference.as_ref(), other, 0)?.score())
}
