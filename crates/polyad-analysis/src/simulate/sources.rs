//! The models that simulated signals come from.

use std::sync::Arc;

use polyad_array::random::{congruent_columns, normal, normal_array, normal_matrix, uniform};
use polyad_array::shift::{Layout, Mixing, Profiles, Shift, ShiftedModel, Sources};
use polyad_array::{
    ArrayError, Axis, CpModel, Freedom, Mat, Mode, Parafac2Model, Roles, TuckerModel,
};
use polyad_search::Random;
use serde::Serialize;

use crate::{AnalysisError, Parameters};

/// What the signal is made of.
#[derive(Clone, Debug, PartialEq, Serialize)]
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
    /// A normal core, and random orthogonal columns that shrink by a fifth from one to the next.
    Tucker {
        /// The shape of the core.
        core: Vec<usize>,
    },
    /// Time x samples x channels. Overlapping peaks drift together, by up to a tenth of the time axis, so
    /// their cross-product is constant. Everything is positive.
    Parafac2,
    /// Time x samples, or time x samples x channels. Peaks some 8 levels wide overlap in the middle of the time
    /// axis, and each drifts by its own amount. The spectra are sparse and share some channels.
    Shifted {
        /// The largest shift either way, in levels.
        max_shift: f64,
    },
}

impl Source {
    pub(super) fn draw(
        &self,
        random: &mut Random,
        shape: &[usize],
        rank: usize,
    ) -> Result<(Parameters, Vec<Axis>), AnalysisError> {
        let plain = vec![Axis::default(); shape.len()];
        let three = || {
            <[usize; 3]>::try_from(shape).map_err(|_| {
                AnalysisError::InvalidSetting("these data have three modes".to_owned())
            })
        };
        Ok(match self {
            Self::Cp { congruence } => {
                (Parameters::Cp(components(random, shape, rank, *congruence)?), plain)
            }
            Self::Fluorescence { .. } => fluorophores(random, three()?, rank)?,
            Self::Tucker { core } => (Parameters::Tucker(tucker(random, shape, core)?), plain),
            Self::Shifted { max_shift } => {
                (Parameters::Shifted(shifted_peaks(random, shape, rank, *max_shift)?), plain)
            }
            Self::Parafac2 => {
                (Parameters::Parafac2(drifting_peaks(random, three()?, rank)?), plain)
            }
        })
    }
}

fn components(
    random: &mut Random,
    shape: &[usize],
    rank: usize,
    congruence: Option<f64>,
) -> Result<CpModel, ArrayError> {
    let mut model = CpModel::zeros(shape, rank)?;
    for (mode, &levels) in model.modes().zip(shape) {
        let factor = match congruence {
            Some(cosine) => congruent_columns(random, levels, rank, cosine)?,
            None => normal_matrix(random, levels, rank),
        };
        model.set_factor(mode, factor.as_ref())?;
    }
    let weights = model.weights();
    for (column, weight) in model.columns_mut(Mode::A).zip(weights) {
        let size = uniform(random, 1.0, 3.0);
        column.iter_mut().for_each(|x| *x *= size / weight);
    }
    model.canonical(&vec![Freedom::Any; shape.len()])
}

fn tucker(random: &mut Random, shape: &[usize], core: &[usize]) -> Result<TuckerModel, ArrayError> {
    ArrayError::require_shape("the number of ranks", &[shape.len()], &[core.len()])?;
    let mut loadings = Vec::new();
    for (&levels, &rank) in shape.iter().zip(core) {
        let basis = congruent_columns(random, levels, rank, 0.0)?;
        loadings
            .push(Some(Mat::from_fn(levels, rank, |i, r| basis[(i, r)] * 0.8_f64.powi(r as i32))));
    }
    TuckerModel::new(normal_array(random, core)?, loadings)?
        .canonical(&vec![Freedom::Mix; shape.len()])
}

pub(super) fn bell(distance: f64, width: f64) -> f64 {
    (-0.5 * (distance / width).powi(2)).exp()
}

fn drifting_peaks(
    random: &mut Random,
    [length, samples, channels]: [usize; 3],
    rank: usize,
) -> Result<Parafac2Model, ArrayError> {
    let unit = |matrix: Mat<f64>| {
        Mat::from_fn(matrix.nrows(), rank, |i, r| matrix[(i, r)] / matrix.col(r).norm_l2())
    };
    let peaks: Vec<_> = spread(0.35, 0.65, rank)
        .into_iter()
        .map(|centre| (centre, uniform(random, 0.04, 0.06)))
        .collect();
    let first = unit(Mat::from_fn(length, rank, |i, r| {
        bell(i as f64 / length as f64 - peaks[r].0, peaks[r].1)
    }));
    // Whole steps around the circle keep the cross-product exactly.
    let drifted = |_| {
        let shift = (length as f64 * uniform(random, 0.9, 1.1)).round() as usize;
        Mat::from_fn(length, rank, |i, r| first[((i + shift) % length, r)])
    };
    let profiles = (0..samples).map(drifted).collect();
    let amounts = Mat::from_fn(samples, rank, |_, _| (0.5 * normal(random)).exp());
    let spectra = unit(Mat::from_fn(channels, rank, |_, _| uniform(random, 0.0, 1.0).powi(2)));
    Parafac2Model::new(Roles::default(), profiles, amounts, spectra)
}

fn shifted_peaks(
    random: &mut Random,
    shape: &[usize],
    rank: usize,
    max_shift: f64,
) -> Result<ShiftedModel, ArrayError> {
    let (length, samples, channels) = match *shape {
        [length, samples, ref channels @ ..] if (0.0..=length as f64).contains(&max_shift) => {
            (length, samples, channels)
        }
        _ => {
            return Err(ArrayError::InvalidSetting(
                "shifted data have two or more modes, and shifts within the length of the first"
                    .to_owned(),
            ));
        }
    };
    let mut profiles = Profiles::zeros(&[length], max_shift, rank, samples, Arc::new(Shift))?;
    let mut centre = profiles.margin as f64 + 0.5 * length as f64 - 2.75 * (rank + 1) as f64;
    for r in 0..rank {
        centre += uniform(random, 3.0, 8.0);
        let (width, tail) = (uniform(random, 3.0, 4.0), uniform(random, 0.0, 1.0));
        for (knot, value) in profiles.coefficients.0.col_as_slice_mut(r).iter_mut().enumerate() {
            *value = bell(knot as f64 - centre, width)
                * (1.0 + (tail * (knot as f64 - centre) / width).tanh());
        }
    }
    profiles.placements.0 =
        Mat::from_fn(rank, samples, |_, _| uniform(random, -max_shift, max_shift));
    let weights = Mat::from_fn(samples, rank, |_, _| (0.5 * normal(random)).exp()).into();
    let mut spectra = |&channels: &usize| {
        let lines =
            Mat::from_fn(channels, rank + 1, |_, _| (-uniform(random, 1e-9, 4.0).ln()).max(0.01));
        Mat::from_fn(channels, rank, |k, r| lines[(k, r)] + lines[(k, rank)]).into()
    };
    let sources = Sources {
        profiles: vec![profiles],
        loadings: channels.iter().map(&mut spectra).collect(),
        weights,
        mixing: Mixing::Diagonal,
    };
    ShiftedModel::new(Layout { shifted: vec![Mode::A], slabs: Mode::B, images: false }, sources)
}

fn fluorophores(
    random: &mut Random,
    [samples, emissions, excitations]: [usize; 3],
    rank: usize,
) -> Result<(Parameters, Vec<Axis>), ArrayError> {
    let [emission, excitation] =
        [spread(280.0, 560.0, emissions), spread(240.0, 440.0, excitations)];
    let mut draw = |offsets: &[f64], low: f64, high: f64| -> Vec<f64> {
        offsets.iter().map(|offset| offset + uniform(random, low, high)).collect()
    };
    let zeros = vec![0.0; rank];
    let absorbs_at = draw(&spread(260.0, 370.0, rank), -6.0, 6.0);
    let emits_at = draw(&absorbs_at, 70.0, 110.0);
    let peaks = |axis: &[f64], centres: &[f64], widths: Vec<f64>| {
        Mat::from_fn(axis.len(), rank, |i, r| bell(axis[i] - centres[r], widths[r]))
    };
    let emitted = peaks(&emission, &emits_at, draw(&zeros, 22.0, 40.0));
    let absorbed = peaks(&excitation, &absorbs_at, draw(&zeros, 15.0, 28.0));
    let amounts = Mat::from_fn(samples, rank, |_, _| (0.5 * normal(random)).exp());
    let axes = vec![
        Axis::new("sample", (1..=samples).map(|number| format!("mix{number}"))),
        Axis::new("emission", emission),
        Axis::new("excitation", excitation),
    ];
    let model = CpModel::new(&[amounts, emitted, absorbed])?.canonical(&[Freedom::Any; 3])?;
    Ok((Parameters::Cp(model), axes))
}

/// Returns `count` evenly spaced numbers from `low` to `high`, rounded to make tidy labels.
fn spread(low: f64, high: f64, count: usize) -> Vec<f64> {
    let step = (high - low) / (count - 1).max(1) as f64;
    (0..count).map(|i| ((low + step * i as f64) * 1e6).round() / 1e6).collect()
}
