//! The parts of a model that belong to its samples.

use std::borrow::Cow;

use polyad_array::shift::ShiftedModel;
use polyad_array::{
    Array, ArrayError, Constraint, CpModel, Mat, MatRef, Matrix, Mode, Parafac2Model, TuckerModel,
};

use crate::{AnalysisError, Method, Parameters, Preprocessing, Spec};

pub(crate) fn rows_of(matrix: MatRef<'_, f64>, rows: &[usize]) -> Mat<f64> {
    Mat::from_fn(rows.len(), matrix.ncols(), |i, r| matrix[(rows[i], r)])
}

/// Returns a constraint under which the samples are not all alike and independent, if there is one.
pub(crate) fn ties_samples(
    constraints: &[(Mode, Constraint)],
    samples: Mode,
) -> Option<&Constraint> {
    constraints
        .iter()
        .find(|(mode, c)| *mode == samples && *c != Constraint::NonNegative)
        .map(|(_, c)| c)
}

impl Parameters {
    /// Returns a row per sample: loadings, amounts, weights, or the slabs of a core whose samples are left whole.
    pub(crate) fn scores(&self, samples: Mode) -> Result<Mat<f64>, ArrayError> {
        Ok(match self {
            Self::Cp(model) => model.factor(samples).to_owned(),
            Self::Tucker(model) => model
                .factor(samples)
                .map_or_else(|| model.core().unfold(samples), |own| Ok(own.to_owned()))?,
            Self::Parafac2(model) => model.amounts().to_owned(),
            Self::Shifted(model) => model.weights().to_owned(),
        })
    }

    /// Returns the model with other scores. Row `i` takes whatever else a sample has from sample `levels[i]`.
    pub(crate) fn with_scores(
        &self,
        samples: Mode,
        scores: Mat<f64>,
        levels: &[usize],
    ) -> Result<Self, ArrayError> {
        Ok(match self {
            Self::Cp(model) => {
                let mut factors: Vec<_> =
                    model.modes().map(|mode| model.factor(mode).to_owned()).collect();
                factors[samples.index()] = scores;
                Self::Cp(CpModel::new(&factors)?)
            }
            Self::Tucker(model) => {
                let (mut core, mut loadings) = model.clone().into_parts();
                if let Some(own) = &mut loadings[samples.index()] {
                    *own = scores;
                } else {
                    let mut shape = core.shape().to_vec();
                    shape[samples.index()] = scores.nrows();
                    core = Array::fold(scores.as_ref(), samples, &shape)?;
                }
                Self::Tucker(TuckerModel::new(core, loadings)?)
            }
            Self::Parafac2(model) => {
                let all: Vec<_> = model.profiles().collect();
                let profiles = levels.iter().map(|&level| all[level].to_owned()).collect();
                Self::Parafac2(Parafac2Model::new(
                    model.roles(),
                    profiles,
                    scores,
                    model.loadings().to_owned(),
                )?)
            }
            Self::Shifted(model) => {
                let mut sources = model.sources().clone();
                sources.weights.0 = scores;
                for own in &mut sources.profiles {
                    own.placements.0 =
                        rows_of(own.placements.0.transpose(), levels).transpose().to_owned();
                }
                Self::Shifted(ShiftedModel::new(model.layout().clone(), sources)?)
            }
        })
    }

    /// Returns the model of the given samples, which may repeat.
    pub(crate) fn of_samples(&self, samples: Mode, levels: &[usize]) -> Result<Self, ArrayError> {
        self.with_scores(samples, rows_of(self.scores(samples)?.as_ref(), levels), levels)
    }

    pub(crate) fn unnormalized(
        &self,
        preprocessing: &Preprocessing,
    ) -> Result<Cow<'_, Self>, AnalysisError> {
        let Some(step) = preprocessing.sample_lengths() else { return Ok(Cow::Borrowed(self)) };
        let (scores, lengths) = (self.scores(step.mode)?, step.values.values());
        let scaled =
            Mat::from_fn(scores.nrows(), scores.ncols(), |i, r| scores[(i, r)] * lengths[i]);
        Ok(Cow::Owned(self.with_scores(
            step.mode,
            scaled,
            &(0..lengths.len()).collect::<Vec<_>>(),
        )?))
    }

    /// Returns about how many numbers a fit is free to choose.
    pub(crate) fn degrees_of_freedom(&self) -> usize {
        let size = |matrix: MatRef<'_, f64>| matrix.nrows() * matrix.ncols();
        match self {
            Self::Cp(model) => model.parameters().len() - model.rank() * (model.shape().len() - 1),
            Self::Tucker(model) => {
                let spans =
                    model.factors().map(|(_, own)| size(own).saturating_sub(own.ncols().pow(2)));
                model.core().values().len() + spans.sum::<usize>()
            }
            Self::Parafac2(model) => {
                let held = model.loadings().ncols() * (model.loadings().ncols() + 1) / 2;
                let profiles = model.profiles().map(|own| size(own).saturating_sub(held));
                profiles.sum::<usize>() + size(model.amounts()) + size(model.loadings())
            }
            Self::Shifted(model) => {
                let sides = model
                    .sources()
                    .profiles
                    .iter()
                    .flat_map(|own| [own.splines(), own.placements.0.as_ref()]);
                sides
                    .chain(model.loadings().map(|(_, own)| own))
                    .chain([model.weights()])
                    .map(size)
                    .sum()
            }
        }
    }
}

impl Spec {
    /// Returns the spec for some of the samples of a prepared array that has so many modes. It rotates nothing.
    pub(crate) fn for_samples(
        &self,
        samples: Mode,
        levels: &[usize],
        modes: usize,
    ) -> Result<Self, AnalysisError> {
        let mut spec = Self { cleaning: Default::default(), ..self.clone() };
        for (own, constraint) in &mut spec.constraints {
            if let Constraint::Zeros(Matrix(rows))
            | Constraint::Subspace(Matrix(rows))
            | Constraint::Fixed(Matrix(rows)) = constraint
                && own.of(modes)? == [samples]
                && levels.iter().all(|&level| level < rows.nrows())
            {
                *rows = rows_of(rows.as_ref(), levels);
            }
        }
        match &mut spec.method {
            Method::Pca { rotation, .. } => *rotation = None,
            Method::Tucker(options) => {
                options.rotations.clear();
                let is_whole = options.rank.get(samples.index()) == Some(&None);
                if let Some(pattern) = options.core_pattern.as_mut().filter(|_| is_whole) {
                    *pattern = pattern.select(samples, levels)?;
                }
            }
            // Fewer subjects could be as many as the objects.
            Method::Indscal(options) => options.subjects = Some(samples),
            _ => {}
        }
        Ok(spec)
    }
}
