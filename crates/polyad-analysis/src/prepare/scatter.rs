//! Scattered light in fluorescence landscapes, which is not trilinear (Andersen and Bro 2003).

use polyad_array::{ArrayView, Axis, Mode};
use serde::{Deserialize, Serialize};

use crate::AnalysisError;

/// The Raman shift of water, in reciprocal centimetres.
const WATER: f64 = 3400.0;

/// The bands of emission to make missing. Each reaches so many nanometres either way of its line, and 0 leaves it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Scatter {
    /// Around the excitation wavelength, and around twice that.
    pub rayleigh: [f64; 2],
    /// Around the Raman line of the solvent, and around twice that.
    pub raman: [f64; 2],
    /// The solvent's Raman shift in reciprocal centimetres, if it is not water's 3400.
    pub raman_shift: Option<f64>,
    /// Whether to cut also all emission below the first Rayleigh band and above the second.
    pub beyond: bool,
}

impl Scatter {
    /// Returns whether the cell at these wavelengths is cut.
    pub fn covers(&self, emission: f64, excitation: f64) -> bool {
        let near = |line: f64, widths: [f64; 2]| {
            [line, 2.0 * line]
                .into_iter()
                .zip(widths)
                .any(|(at, width)| width > 0.0 && (emission - at).abs() <= width)
        };
        let outside =
            emission < excitation || (self.rayleigh[1] > 0.0 && emission > 2.0 * excitation);
        near(excitation, self.rayleigh)
            || near(self.raman_line(excitation), self.raman)
            || (self.beyond && outside)
    }

    pub(crate) fn raman_line(&self, excitation: f64) -> f64 {
        1e7 / (1e7 / excitation - self.raman_shift.unwrap_or(WATER))
    }

    pub(crate) fn cut(
        &self,
        array: &mut ArrayView<'_>,
        axes: &[Axis],
        samples: Mode,
    ) -> Result<(), AnalysisError> {
        let numbers = self.rayleigh.into_iter().chain(self.raman).chain(self.raman_shift);
        if let Some(wrong) = numbers.into_iter().find(|x| !(x.is_finite() && *x >= 0.0)) {
            let message =
                format!("the widths and the shift of scatter must be 0 or more, not {wrong}");
            return Err(AnalysisError::InvalidSetting(message));
        }
        let [(em, emissions), (ex, excitations)] = wavelengths(axes, samples)?;
        let (strides, count) = (array.strides(), excitations.len());
        let covered: Vec<_> = emissions
            .iter()
            .flat_map(|&em| excitations.iter().map(move |&ex| self.covers(em, ex)))
            .collect();
        for (offset, cell) in array.values_mut().iter_mut().enumerate() {
            if covered
                [offset / strides[em] % emissions.len() * count + offset / strides[ex] % count]
            {
                *cell = f64::NAN;
            }
        }
        Ok(())
    }
}

/// Finds emission and excitation by their names, or else as the longer and the shorter of two axes of wavelengths.
fn wavelengths(axes: &[Axis], samples: Mode) -> Result<[(usize, Vec<f64>); 2], AnalysisError> {
    let is_light = |values: &Vec<f64>| values.iter().all(|nm| (100.0..=3000.0).contains(nm));
    let others = axes.iter().enumerate().filter(|(place, _)| *place != samples.index());
    let spectra: Vec<_> =
        others.filter_map(|(place, axis)| Some((place, axis.values().filter(is_light)?))).collect();
    let named = |start: &str| {
        let is_named = |place: usize| {
            axes[place].name.iter().any(|name| name.to_lowercase().starts_with(start))
        };
        spectra.iter().find(|(place, _)| is_named(*place)).cloned()
    };
    let middle = |values: &[f64]| values[0] + values[values.len() - 1];
    let complaint = match (named("em"), named("ex"), &spectra[..]) {
        (Some(emission), Some(excitation), _) => return Ok([emission, excitation]),
        (.., [first, second]) if middle(&first.1) > middle(&second.1) => {
            return Ok([first.clone(), second.clone()]);
        }
        (.., [first, second]) if middle(&first.1) < middle(&second.1) => {
            return Ok([second.clone(), first.clone()]);
        }
        (.., [] | [_]) => {
            "two modes besides the samples need wavelengths in nanometres as their labels"
        }
        _ => "two modes must be named emission and excitation, since their wavelengths do not tell",
    };
    Err(AnalysisError::InvalidSetting(format!("to cut scatter, {complaint}")))
}
