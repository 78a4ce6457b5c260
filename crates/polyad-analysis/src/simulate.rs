//! Example data whose truth is known.

use polyad_array::random::{congruent_columns, normal, normal_matrix, uniform};
use polyad_array::{Array, Axis, CpModel, Labelled, Mat, Mode, cell_count};
use polyad_fit::{FitError, MAX_RANK};
use polyad_search::{Random, random_stream};
use serde::Serialize;

use crate::{AnalysisError, Parameters};

/// What the signal is made of.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(tag = "source", rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Source {
    /// Random CP components, with sizes between 1 and 3.
    Cp {
        /// The cosine between any two columns of a mode. `None` draws independent normal loadings.
        congruence: Option<f64>,
    },
    /// Samples x emission (280 to 560 nm) x excitation (240 to 440 nm) of fluorophores with Gaussian
    /// spectra and log-normal concentrations.
    Fluorescence {
        /// Whether the cells that Rayleigh scatter would spoil are missing.
        cut_scatter: bool,
    },
}

/// A recipe for an array. The same recipe gives the same array.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Simulation {
    /// What the signal is made of.
    #[serde(flatten)]
    pub source: Source,
    /// The shape of the array.
    pub shape: Vec<usize>,
    /// The number of components.
    pub rank: usize,
    /// The length of the white noise over that of the signal.
    pub noise: f64,
    /// The chance that a cell is missing.
    pub missing: f64,
    /// The seed of every draw.
    pub seed: u64,
}

/// An array and the model that made it.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Simulated {
    /// Signal plus noise, with its missing cells.
    pub data: Labelled<'static>,
    /// The model of the signal, in canonical form.
    pub truth: Parameters,
}

/// The stream of the seed that simulations draw from, apart from those of a fit's starts.
const STREAM: u64 = 1 << 63;

impl Simulation {
    /// Returns a recipe for random CP components with 10 % noise.
    pub fn cp(shape: &[usize], rank: usize) -> Self {
        let source = Source::Cp { congruence: None };
        Self { source, shape: shape.to_vec(), rank, noise: 0.1, missing: 0.0, seed: 0 }
    }

    /// Returns a recipe for fluorescence landscapes of 141 emissions by 41 excitations, with 3 % noise.
    pub fn fluorescence(samples: usize, rank: usize) -> Self {
        let source = Source::Fluorescence { cut_scatter: false };
        Self { source, noise: 0.03, ..Self::cp(&[samples, 141, 41], rank) }
    }

    /// Draws the array.
    ///
    /// # Errors
    ///
    /// If a setting is out of its range.
    pub fn run(&self) -> Result<Simulated, AnalysisError> {
        self.check()?;
        let random = &mut random_stream(self.seed, STREAM);
        let (truth, axes) = match self.source {
            Source::Cp { congruence } => (
                self.random_components(random, congruence)?,
                vec![Axis::default(); self.shape.len()],
            ),
            Source::Fluorescence { .. } => self.fluorophores(random)?,
        };
        let truth = Parameters::Cp(truth.canonical(&vec![polyad_array::Freedom::Any; axes.len()])?);
        let mut array = truth.to_array()?;
        self.add_noise(random, &mut array);
        if self.source == (Source::Fluorescence { cut_scatter: true }) {
            self.cut_scatter(&mut array);
        }
        if self.missing > 0.0 {
            let cells = array.values_mut().iter_mut();
            cells.filter(|_| uniform(random, 0.0, 1.0) < self.missing).for_each(|x| *x = f64::NAN);
        }
        Ok(Simulated { data: Labelled::new(array, axes)?, truth })
    }

    fn check(&self) -> Result<(), AnalysisError> {
        cell_count(&self.shape)?;
        let complaint = if !(1..=MAX_RANK).contains(&self.rank) {
            return Err(FitError::InvalidRank(self.rank).into());
        } else if !(0.0..=1e6).contains(&self.noise) {
            format!("the noise must be from 0 to 1e6 times the signal, not {}", self.noise)
        } else if !(0.0..1.0).contains(&self.missing) {
            format!("the missing share must be from 0 to just under 1, not {}", self.missing)
        } else if matches!(self.source, Source::Fluorescence { .. }) && self.shape.len() != 3 {
            "fluorescence has three modes: samples, emission and excitation".to_owned()
        } else {
            return Ok(());
        };
        Err(AnalysisError::InvalidSetting(complaint))
    }

    fn random_components(
        &self,
        random: &mut Random,
        congruence: Option<f64>,
    ) -> Result<CpModel, AnalysisError> {
        let mut model = CpModel::zeros(&self.shape, self.rank)?;
        for (mode, &levels) in model.modes().zip(&self.shape) {
            let factor = match congruence {
                Some(cosine) => congruent_columns(random, levels, self.rank, cosine)?,
                None => normal_matrix(random, levels, self.rank),
            };
            model.set_factor(mode, factor.as_ref())?;
        }
        let weights = model.weights();
        for (column, weight) in model.columns_mut(Mode::A).zip(weights) {
            let size = uniform(random, 1.0, 3.0);
            column.iter_mut().for_each(|x| *x *= size / weight);
        }
        Ok(model)
    }

    fn wavelengths(&self) -> [Vec<f64>; 2] {
        [spread(280.0, 560.0, self.shape[1]), spread(240.0, 440.0, self.shape[2])]
    }

    fn fluorophores(&self, random: &mut Random) -> Result<(CpModel, Vec<Axis>), AnalysisError> {
        let (samples, [emission, excitation]) = (self.shape[0], self.wavelengths());
        let mut draw = |offsets: &[f64], low: f64, high: f64| -> Vec<f64> {
            offsets.iter().map(|offset| offset + uniform(random, low, high)).collect()
        };
        let zeros = vec![0.0; self.rank];
        let absorbs_at = draw(&spread(260.0, 370.0, self.rank), -6.0, 6.0);
        let emits_at = draw(&absorbs_at, 70.0, 110.0);
        let peaks = |axis: &[f64], centres: &[f64], widths: Vec<f64>| {
            Mat::from_fn(axis.len(), self.rank, |i, r| {
                (-0.5 * ((axis[i] - centres[r]) / widths[r]).powi(2)).exp()
            })
        };
        let emitted = peaks(&emission, &emits_at, draw(&zeros, 22.0, 40.0));
        let absorbed = peaks(&excitation, &absorbs_at, draw(&zeros, 15.0, 28.0));
        let amounts = Mat::from_fn(samples, self.rank, |_, _| (0.5 * normal(random)).exp());
        let axes = vec![
            Axis::new("sample", (1..=samples).map(|number| format!("mix{number}"))),
            Axis::new("emission", emission),
            Axis::new("excitation", excitation),
        ];
        Ok((CpModel::new(&[amounts, emitted, absorbed])?, axes))
    }

    /// Draws the noise twice, first to learn its length, so that it needs no memory.
    fn add_noise(&self, random: &mut Random, array: &mut Array) {
        let mut rehearsal = random.clone();
        let drawn: f64 = array.values().iter().map(|_| normal(&mut rehearsal).powi(2)).sum();
        let scale = self.noise * (array.sum_of_squares() / drawn).sqrt();
        array.values_mut().iter_mut().for_each(|x| *x += scale * normal(random));
    }

    /// Removes emission below or near the excitation, and near twice the excitation.
    fn cut_scatter(&self, array: &mut Array) {
        let [emission, excitation] = self.wavelengths();
        let pairs = emission.iter().flat_map(|em| excitation.iter().map(move |ex| (em, ex)));
        for (cell, (em, ex)) in array.values_mut().iter_mut().zip(pairs.cycle()) {
            if em - ex < 15.0 || (em - 2.0 * ex).abs() < 12.0 {
                *cell = f64::NAN;
            }
        }
    }
}

/// Returns `count` evenly spaced numbers from `low` to `high`, rounded to make tidy labels.
fn spread(low: f64, high: f64, count: usize) -> Vec<f64> {
    let step = (high - low) / (count - 1).max(1) as f64;
    (0..count).map(|i| ((low + step * i as f64) * 1e6).round() / 1e6).collect()
}
