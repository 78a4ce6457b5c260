//! Random arrays of a format, and how often something holds for them.

use std::fmt;

use polyad_array::random::{normal, uniform};
use polyad_array::{Array, Mat, Shape, cell_count};
use polyad_search::{Control, Random, random_stream};
use rayon::prelude::*;
use serde::Serialize;

use crate::TheoryError;
use crate::complete::stack;

/// The size of three-way arrays, and whether their slices along the last mode are symmetric.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Format {
    /// The length of each mode.
    pub shape: [usize; 3],
    /// Whether the slices are symmetric.
    pub symmetric: bool,
}

/// How the entries of a random array are drawn. Of a symmetric slice, the upper triangle is drawn and mirrored.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, serde::Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Distribution {
    /// Standard normal.
    #[default]
    Normal,
    /// Uniform between -1 and 1.
    Uniform,
    /// Symmetric slices `N + Nᵀ` with standard normal `N`: the Gaussian orthogonal ensemble.
    Goe,
    /// Symmetric slices `NᵀN` with `N` uniform between -1 and 1, which are positive definite.
    Definite,
}

impl Format {
    /// The most cells of a format that is sampled.
    pub const MAX_CELLS: usize = 100_000;

    /// Returns the format of all `I x J x K` arrays.
    pub const fn general(shape: [usize; 3]) -> Self {
        Self { shape, symmetric: false }
    }

    /// Returns the format of `slices` symmetric matrices of the given order.
    pub const fn symmetric(order: usize, slices: usize) -> Self {
        Self { shape: [order, order, slices], symmetric: true }
    }

    pub(crate) fn check(self) -> Result<(), TheoryError> {
        let complaint = if cell_count(&self.shape)? > Self::MAX_CELLS {
            format!("a format has at most {} cells, and {self} has more", Self::MAX_CELLS)
        } else if self.symmetric && self.shape[0] != self.shape[1] {
            format!(
                "symmetric slices are square, and those of {} are not",
                Shape::from(&self.shape[..])
            )
        } else {
            return Ok(());
        };
        Err(TheoryError::InvalidSetting(complaint))
    }

    /// Draws an array.
    ///
    /// # Errors
    ///
    /// If the format is empty or too large, or it is not symmetric and the distribution is for symmetric slices.
    pub fn draw(
        self,
        distribution: Distribution,
        random: &mut Random,
    ) -> Result<Array, TheoryError> {
        use Distribution::{Definite, Goe, Normal, Uniform};
        self.check()?;
        if !self.symmetric && matches!(distribution, Goe | Definite) {
            return Err(TheoryError::InvalidSetting(
                "this distribution is one of symmetric slices".into(),
            ));
        }
        let [rows, columns, count] = self.shape;
        let slice = |_| {
            let n = Mat::from_fn(rows, columns, |_, _| {
                if matches!(distribution, Normal | Goe) {
                    normal(random)
                } else {
                    uniform(random, -1.0, 1.0)
                }
            });
            Mat::from_fn(rows, columns, |i, j| match distribution {
                Goe => n[(i, j)] + n[(j, i)],
                Definite => (0..rows).map(|k| n[(k, i)] * n[(k, j)]).sum(),
                Normal | Uniform if self.symmetric => n[(i.min(j), i.max(j))],
                Normal | Uniform => n[(i, j)],
            })
        };
        stack(&(0..count).map(slice).collect::<Vec<_>>())
    }
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{}{}",
            if self.symmetric { "symmetric " } else { "" },
            Shape::from(&self.shape[..])
        )
    }
}

/// How random arrays are drawn. Array `i` comes from stream `i` of the seed.
#[derive(Clone, Debug)]
pub struct Sampling {
    /// The distribution of their entries.
    pub distribution: Distribution,
    /// How many there are; 200 by default.
    pub draws: usize,
    /// The seed.
    pub seed: u64,
    /// Progress and cancelling.
    pub control: Control,
}

impl Default for Sampling {
    fn default() -> Self {
        Self {
            distribution: Distribution::Normal,
            draws: 200,
            seed: 0,
            control: Control::default(),
        }
    }
}

impl Sampling {
    /// The most arrays of one sample.
    pub const MAX_DRAWS: usize = 10_000_000;

    /// Measures each array, in parallel.
    pub(crate) fn map<T: Send>(
        &self,
        format: Format,
        measure: impl Fn(&Array) -> Result<T, TheoryError> + Sync,
    ) -> Result<Vec<T>, TheoryError> {
        if !(1..=Self::MAX_DRAWS).contains(&self.draws) {
            let (most, draws) = (Self::MAX_DRAWS, self.draws);
            return Err(TheoryError::InvalidSetting(format!(
                "the number of draws must be from 1 to {most}, not {draws}"
            )));
        }
        let count = self.control.counter(self.draws);
        let one = |index: usize| {
            if self.control.cancel.is_cancelled() {
                return Err(TheoryError::Cancelled);
            }
            measure(&format.draw(self.distribution, &mut random_stream(self.seed, index as u64))?)
                .inspect(|_| count())
        };
        (0..self.draws).into_par_iter().map(one).collect()
    }
}

/// How often something happened.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Frequency {
    /// The times that it did.
    pub count: usize,
    /// The trials.
    pub trials: usize,
    /// Their ratio.
    pub share: f64,
    /// The 95 % interval of Wilson (1927) for its probability.
    pub interval: [f64; 2],
}

impl Frequency {
    /// Describes `count` of at least as many `trials`.
    pub fn new(count: usize, trials: usize) -> Self {
        const Z: f64 = 1.959_963_984_540_054;
        let trials = trials.max(count).max(1);
        let (n, share) = (trials as f64, count as f64 / trials as f64);
        let (centre, reach) = (
            share + Z * Z / (2.0 * n),
            Z * (share * (1.0 - share) / n + (Z / (2.0 * n)).powi(2)).sqrt(),
        );
        let interval =
            [-reach, reach].map(|reach| ((centre + reach) / (1.0 + Z * Z / n)).clamp(0.0, 1.0));
        Self { count, trials, share, interval }
    }
}

impl fmt::Display for Frequency {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [low, high] = self.interval;
        write!(f, "{} of {} (95 % interval {low:.3} to {high:.3})", self.count, self.trials)
    }
}
