//! Turning a solution to other axes, with its fit unchanged.

use polyad_array::random::normal_matrix;
use polyad_array::{ArrayError, Freedom, Matrix, Mode, TuckerModel, missing_as_zero};
use polyad_linalg::{Mat, OrthomaxTerm, orthomax_sweep, orthonormal_basis, procrustes};
use polyad_search::{Landscape, Observation, Random, Run, Search, Stopping};
use serde::{Deserialize, Serialize};

use crate::FitError;

/// A change of the axes of a Tucker or PCA solution.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Rotation {
    /// Orthogonal rotations that make the core and the chosen loadings simple together (Kiers 1998), as
    /// the best of ten starts. The core and each matrix weigh equally; rows are not normalised.
    Orthomax {
        /// 0 for quartimax, 1 for varimax.
        gamma: f64,
        /// The modes whose loadings count.
        loadings: Vec<Mode>,
        /// Whether the core counts. If it does, every mode that can is rotated.
        core: bool,
    },
    /// The orthogonal rotation that brings a mode's loadings nearest to a target.
    Procrustes {
        /// The mode.
        mode: Mode,
        /// A matrix of the size of its loadings.
        target: Matrix,
    },
    /// Multiplies a mode's loadings by any non-singular matrix.
    Given {
        /// The mode.
        mode: Mode,
        /// The matrix.
        by: Matrix,
    },
}

impl Rotation {
    /// Returns the joint varimax rotation of the core and the given loadings.
    pub fn varimax(loadings: &[Mode]) -> Self {
        Self::Orthomax { gamma: 1.0, loadings: loadings.to_vec(), core: true }
    }

    /// Returns the joint quartimax rotation of the core and the given loadings.
    pub fn quartimax(loadings: &[Mode]) -> Self {
        Self::Orthomax { gamma: 0.0, loadings: loadings.to_vec(), core: true }
    }

    /// Returns the modes that it names.
    pub fn modes(&self) -> Vec<Mode> {
        match self {
            Self::Orthomax { loadings, .. } => loadings.clone(),
            Self::Procrustes { mode, .. } | Self::Given { mode, .. } => vec![*mode],
        }
    }

    /// Rotates a model. It knows nothing of the constraints that the model was fitted under.
    ///
    /// # Errors
    ///
    /// If a mode that it names has no loadings, a matrix has the wrong size or is singular, or `gamma` is
    /// not from 0 to 10.
    pub fn apply(&self, model: &TuckerModel) -> Result<TuckerModel, FitError> {
        self.apply_to(
            model,
            &model.factors().map(|(mode, _)| mode).collect::<Vec<_>>(),
            &Search::default(),
        )
    }

    /// Returns the rotation with the loadings of `mode` as its only concern.
    pub(crate) fn of_loadings(&self, mode: Mode) -> Self {
        match *self {
            Self::Orthomax { gamma, .. } => {
                Self::Orthomax { gamma, loadings: vec![mode], core: false }
            }
            _ => self.clone(),
        }
    }

    pub(crate) fn apply_to(
        &self,
        model: &TuckerModel,
        mixable: &[Mode],
        search: &Search,
    ) -> Result<TuckerModel, FitError> {
        for mode in self.modes() {
            mode.within(model.core().modes())?;
            known_loadings(model, mode)?;
        }
        let mut rotated = model.clone();
        match self {
            Self::Given { mode, by } => rotated.transform(*mode, by.0.as_ref())?,
            Self::Procrustes { mode, target: Matrix(target) } => {
                let loadings = known_loadings(model, *mode)?;
                let what = format_args!("the target of mode {mode}");
                ArrayError::require_shape(
                    what,
                    &[loadings.nrows(), loadings.ncols()],
                    &[target.nrows(), target.ncols()],
                )?;
                rotated.transform(
                    *mode,
                    procrustes(loadings.as_ref(), missing_as_zero(target.as_ref()).as_ref())?
                        .as_ref(),
                )?;
            }
            Self::Orthomax { gamma, .. } if !(0.0..=10.0).contains(gamma) => {
                return Err(FitError::InvalidSetting(format!(
                    "the orthomax weight must be from 0 to 10, not {gamma}"
                )));
            }
            &Self::Orthomax { gamma, ref loadings, core } => {
                let turned: Vec<_> = mixable
                    .iter()
                    .copied()
                    .filter(|mode| core || loadings.contains(mode))
                    .collect();
                let search = Search {
                    starts: Some(10),
                    stopping: Stopping::relative(1e-15),
                    relay: None,
                    ..search.clone()
                };
                let best = search
                    .run(&Orthomax { model, turned: &turned, gamma, loadings, core })?
                    .best
                    .point;
                let freedom =
                    |mode| if turned.contains(&mode) { Freedom::Any } else { Freedom::Nothing };
                rotated = best
                    .canonical(&Mode::all(model.core().modes()).map(freedom).collect::<Vec<_>>())?;
            }
        }
        Ok(rotated)
    }
}

fn known_loadings(model: &TuckerModel, mode: Mode) -> Result<Mat<f64>, ArrayError> {
    model.factor(mode).map(missing_as_zero).ok_or(ArrayError::NoLoadings(mode))
}

/// The joint orthomax criterion, as a loss: 1 per term, less the term.
struct Orthomax<'a> {
    model: &'a TuckerModel,
    turned: &'a [Mode],
    gamma: f64,
    loadings: &'a [Mode],
    core: bool,
}

impl Orthomax<'_> {
    /// Turns one mode by a sweep of plane rotations, and returns its part of the criterion before that.
    ///
    /// The core's criterion is the mean over the turned modes of that of its unfolding. Their fourth powers
    /// are the same, and turning a mode changes the column sums of its own unfolding alone.
    fn turn(&self, model: &mut TuckerModel, mode: Mode) -> Result<f64, FitError> {
        let unit = |matrix: Mat<f64>| &matrix / matrix.norm_l2().max(f64::MIN_POSITIVE);
        let fibres = unit(missing_as_zero(model.core().unfold(mode)?.transpose()));
        let (loadings, count) = (unit(known_loadings(model, mode)?), self.turned.len() as f64);
        let rank = loadings.ncols();
        let of_core = OrthomaxTerm {
            matrix: fibres.as_ref(),
            gamma: self.gamma / count,
            weight: f64::from(self.core),
        };
        let weight = if self.loadings.contains(&mode) { rank as f64 } else { 0.0 };
        let of_loadings = OrthomaxTerm { matrix: loadings.as_ref(), gamma: self.gamma, weight };
        let mut rotation = Mat::identity(rank, rank);
        orthomax_sweep(&[of_core, of_loadings], &mut rotation)?;
        model.transform(mode, rotation.as_ref())?;
        Ok(OrthomaxTerm { gamma: self.gamma, ..of_core }.value() / count + of_loadings.value())
    }
}

impl Landscape for Orthomax<'_> {
    type Point = TuckerModel;
    type Error = FitError;

    fn explore(
        &self,
        start: usize,
        random: &mut Random,
        run: &mut Run<'_>,
    ) -> Result<TuckerModel, FitError> {
        let mut model = self.model.clone();
        for &mode in self.turned.iter().filter(|_| start > 0) {
            let rank = model.core().shape()[mode.index()];
            model.transform(
                mode,
                orthonormal_basis(normal_matrix(random, rank, rank).as_ref())?.as_ref(),
            )?;
        }
        self.refine(model, run)
    }

    fn refine(&self, mut model: TuckerModel, run: &mut Run<'_>) -> Result<TuckerModel, FitError> {
        while run.termination().is_none() {
            let values = self.turned.iter().map(|&mode| self.turn(&mut model, mode));
            run.step(Observation::of(
                1.0 + self.loadings.len() as f64 - values.sum::<Result<f64, _>>()?,
            ));
        }
        Ok(model)
    }

    fn resolution(&self) -> f64 {
        1e-12
    }
}
