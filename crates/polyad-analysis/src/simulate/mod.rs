//! Example data whose truth is known.

mod instrument;
mod sources;

use polyad_array::random::{normal, uniform};
use polyad_array::{Array, Axis, Labelled, Mode, cell_count};
use polyad_fit::{FitError, MAX_RANK};
use polyad_search::{Random, random_stream};
use serde::Serialize;

pub use self::sources::Source;
use crate::{AnalysisError, Parameters, Scatter};

/// A recipe for an array. The same recipe gives the same array.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Simulation {
    /// What the signal is made of.
    #[serde(flatten)]
    pub source: Source,
    /// The shape of the array.
    pub shape: Vec<usize>,
    /// The number of components; a Tucker source has its own.
    pub rank: usize,
    /// The length of the white noise over that of the signal.
    pub noise: f64,
    /// The chance that a cell is missing.
    pub missing: f64,
    /// Whether to make the data as they would be measured, with the middle sample an outlier. Landscapes get scatter
    /// and a blank, chromatograms labels, and a Tucker source becomes ratings from 1 to 7 about a mean of 4.
    pub as_measured: bool,
    /// The seed of every draw.
    pub seed: u64,
}

/// An array and the model that made it.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Simulated {
    /// Signal plus noise, with its missing cells.
    pub data: Labelled<'static>,
    /// The model of the signal.
    pub truth: Parameters,
    /// Its axes: those of the data, less any blank.
    pub axes: Vec<Axis>,
}

/// The stream of the seed that simulations draw from, apart from those of a fit's starts.
const STREAM: u64 = 1 << 63;

impl Simulation {
    /// Returns a recipe for random CP components with 10 % noise.
    pub fn cp(shape: &[usize], rank: usize) -> Self {
        let source = Source::Cp { congruence: None };
        Self {
            source,
            shape: shape.to_vec(),
            rank,
            noise: 0.1,
            missing: 0.0,
            as_measured: false,
            seed: 0,
        }
    }

    /// Returns a recipe for fluorescence landscapes of 141 emissions by 41 excitations, with 3 % noise.
    pub fn fluorescence(samples: usize, rank: usize) -> Self {
        let source = Source::Fluorescence { cut_scatter: false };
        Self { source, noise: 0.03, ..Self::cp(&[samples, 141, 41], rank) }
    }

    /// Returns a recipe for a random Tucker model with 10 % noise.
    pub fn tucker(shape: &[usize], core: &[usize]) -> Self {
        Self {
            source: Source::Tucker { core: core.to_vec() },
            ..Self::cp(shape, core.iter().copied().max().unwrap_or(0))
        }
    }

    /// Returns a recipe for chromatograms whose peaks drift together, with 5 % noise.
    pub fn parafac2(shape: &[usize], rank: usize) -> Self {
        Self { source: Source::Parafac2, noise: 0.05, ..Self::cp(shape, rank) }
    }

    /// Returns a recipe for chromatograms whose peaks each drift by up to `max_shift` levels, with 5 % noise.
    pub fn shifted(shape: &[usize], rank: usize, max_shift: f64) -> Self {
        Self { source: Source::Shifted { max_shift }, noise: 0.05, ..Self::cp(shape, rank) }
    }

    /// Draws the array.
    ///
    /// # Errors
    ///
    /// If a setting is out of its range.
    pub fn run(&self) -> Result<Simulated, AnalysisError> {
        self.check()?;
        let random = &mut random_stream(self.seed, STREAM);
        let (truth, axes) = self.source.draw(random, &self.shape, self.rank)?;
        let mut array = truth.to_array()?;
        self.add_noise(random, &mut array);
        if self.source == (Source::Fluorescence { cut_scatter: true }) {
            // One cut takes the bands, and one all emission below the excitation.
            Scatter { rayleigh: [14.0, 11.0], ..Scatter::default() }.cut(
                &mut array,
                &axes,
                Mode::A,
            )?;
            Scatter { beyond: true, ..Scatter::default() }.cut(&mut array, &axes, Mode::A)?;
        }
        if self.missing > 0.0 {
            let cells = array.values_mut().iter_mut();
            cells.filter(|_| uniform(random, 0.0, 1.0) < self.missing).for_each(|x| *x = f64::NAN);
        }
        let plain = Simulated { data: Labelled::new(array, axes.clone())?, truth, axes };
        if self.as_measured { instrument::measure(&self.source, plain, random) } else { Ok(plain) }
    }

    fn check(&self) -> Result<(), AnalysisError> {
        crate::memory::require_room(2.0 * cell_count(&self.shape)? as f64)?;
        let complaint = if !(1..=MAX_RANK).contains(&self.rank) {
            return Err(FitError::InvalidRank(self.rank).into());
        } else if !(0.0..=1e6).contains(&self.noise) {
            format!("the noise must be from 0 to 1e6 times the signal, not {:?}", self.noise)
        } else if !(0.0..1.0).contains(&self.missing) {
            format!("the missing share must be from 0 to just under 1, not {:?}", self.missing)
        } else {
            return Ok(());
        };
        Err(AnalysisError::InvalidSetting(complaint))
    }

    /// Draws the noise twice, first to learn its length, so that it needs no memory.
    fn add_noise(&self, random: &mut Random, array: &mut Array) {
        let mut rehearsal = random.clone();
        let drawn: f64 = array.values().iter().map(|_| normal(&mut rehearsal).powi(2)).sum();
        let scale = self.noise * (array.sum_of_squares() / drawn).sqrt();
        array.values_mut().iter_mut().for_each(|x| *x += scale * normal(random));
    }
}
