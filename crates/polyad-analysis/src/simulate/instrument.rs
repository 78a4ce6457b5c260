//! What real measuring adds to a signal: labels, units, scatter, a blank and one spoiled sample.

use polyad_array::random::{normal, uniform};
use polyad_array::{Array, Axis, Labelled, Mode, TuckerModel};
use polyad_search::Random;

use super::sources::bell;
use super::{Simulated, Source};
use crate::{AnalysisError, Parameters, Scatter};

fn numbered(name: &str, stem: &str, count: usize) -> Axis {
    let width = count.to_string().len();
    Axis::new(name, (1..=count).map(|number| format!("{stem}{number:0width$}")))
}

/// Returns `plain` as it would be measured. The middle sample is the outlier.
pub(super) fn measure(
    source: &Source,
    plain: Simulated,
    random: &mut Random,
) -> Result<Simulated, AnalysisError> {
    let (array, mut axes, mut truth) =
        (plain.data.array(), plain.axes.clone(), plain.truth.clone());
    let (shape, height) = (array.shape().to_vec(), array.magnitude()?);
    let cell = |index: &[usize]| array.get(index).unwrap_or(f64::NAN);
    let data = match (source, &shape[..], &plain.truth) {
        (Source::Fluorescence { .. }, &[count, ..], _) => {
            axes[0] = numbered("sample", "mix", count);
            let [emission, excitation] = [1, 2].map(|n| axes[n].values().unwrap_or_default());
            let turbidity: Vec<_> = (0..=count).map(|_| (0.3 * normal(random)).exp()).collect();
            let measured = Array::from_fn(&[count + 1, shape[1], shape[2]], |i| {
                let (em, ex) = (emission[i[1]], excitation[i[2]]);
                let rayleigh =
                    turbidity[i[0]] * (3.0 * bell(em - ex, 3.0) + 0.6 * bell(em - 2.0 * ex, 3.0));
                let solvent = 0.15 * bell(em - Scatter::default().raman_line(ex), 3.0)
                    + 0.03 * bell(em - 420.0, 90.0);
                let stranger = f64::from(i[0] == count / 2)
                    * 0.25
                    * bell(em - 500.0, 20.0)
                    * bell(ex - 290.0, 15.0);
                let signal = if i[0] < count { cell(i) } else { 1e-3 * height * normal(random) };
                signal + height * (rayleigh + solvent + stranger)
            })?;
            let mut with_blank = axes.clone();
            with_blank[0].labels.iter_mut().for_each(|labels| labels.push("blank".to_owned()));
            Labelled::new(measured, with_blank)?
        }
        (Source::Shifted { .. } | Source::Parafac2, &[length, count, channels], _) => {
            let minutes = (0..length).map(|i| Axis::tidy(10.0 + 0.02 * i as f64));
            axes = vec![
                Axis::new("minutes", minutes),
                numbered("run", "run", count),
                Axis::new("m/z", 50..50 + channels),
            ];
            let spectrum: Vec<_> =
                (0..channels).map(|_| uniform(random, 0.0, 1.0).powi(4)).collect();
            let stranger = |i: &[usize]| {
                0.3 * height * bell(i[0] as f64 - 0.15 * length as f64, 2.5) * spectrum[i[2]]
            };
            Labelled::new(
                Array::from_fn(&shape, |i| cell(i) + f64::from(i[1] == count / 2) * stranger(i))?,
                axes.clone(),
            )?
        }
        (Source::Tucker { .. }, &[people, scales, objects], Parameters::Tucker(model)) => {
            axes = vec![
                numbered("person", "p", people),
                numbered("scale", "s", scales),
                numbered("object", "o", objects),
            ];
            let observed = (array.values().len() - array.missing_count()) as f64;
            let unit = 1.2
                * (observed / array.values().iter().map(|x| (x * x).max(0.0)).sum::<f64>()).sqrt();
            let (core, loadings) = model.clone().into_parts();
            truth = Parameters::Tucker(TuckerModel::new(core.map(|g| g * unit), loadings)?);
            let mut rating = |i: &[usize]| {
                if i[0] == people / 2 { uniform(random, 0.5, 7.5) } else { 4.0 + unit * cell(i) }
            };
            Labelled::new(
                Array::from_fn(&shape, |i| rating(i).round().clamp(1.0, 7.0))?,
                axes.clone(),
            )?
        }
        _ => {
            let message = "only fluorescence, chromatograms and Tucker ratings, of three modes, can be made as measured";
            return Err(AnalysisError::InvalidSetting(message.to_owned()));
        }
    };
    Ok(Simulated { data, truth, axes })
}

impl Source {
    /// Returns the mode of the samples.
    pub fn samples(&self) -> Mode {
        if matches!(self, Self::Shifted { .. } | Self::Parafac2) { Mode::B } else { Mode::A }
    }
}
