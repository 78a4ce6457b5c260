//! The loss whose stationary points are wanted.

use polyad_array::{ArrayView, Constraint, CpModel, Mode};
use polyad_search::Cancel;

use crate::problem::Problem;
use crate::{Classification, Derivatives, StationaryError};

/// How eigenvalues and Newton steps are computed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Path {
    /// Densely up to 100 variables, and matrix-free beyond.
    #[default]
    BySize,
    /// From the whole projected Hessian.
    Dense,
    /// From its products with vectors.
    MatrixFree,
}

/// The loss `Σ w (x - x̂)²` of a CP or INDSCAL model over the observed cells of an array.
///
/// One mode is eliminated: the last that is free, non-negative or partly zero, unless another such mode has thousands of
/// levels.
#[derive(Clone, Debug)]
pub struct Objective<'a> {
    pub(crate) data: ArrayView<'a>,
    pub(crate) weights: Option<ArrayView<'a>>,
    pub(crate) constraints: Vec<(Mode, Constraint)>,
    pub(crate) tied: Option<[Mode; 2]>,
    pub(crate) path: Path,
    pub(crate) cancel: Cancel,
}

impl<'a> Objective<'a> {
    /// Returns the loss of CP, for an array of three or more modes.
    pub fn cp(data: &'a ArrayView<'_>) -> Self {
        let (weights, constraints, tied, path, cancel) = Default::default();
        Self { data: data.view(), weights, constraints, tied, path, cancel }
    }

    /// Returns the loss of INDSCAL, in which the two modes of `pair` have the same loadings.
    pub fn indscal(data: &'a ArrayView<'_>, pair: [Mode; 2]) -> Self {
        Self { tied: Some(pair), ..Self::cp(data) }
    }

    /// Gives each cell a weight; 0 masks it.
    #[must_use]
    pub fn weights(self, weights: &'a ArrayView<'_>) -> Self {
        Self { weights: Some(weights.view()), ..self }
    }

    /// Adds a constraint. [`Constraint::Orthogonal`] makes a mode's columns orthonormal, which is Case II.
    /// Unimodal and smooth modes are out of reach.
    #[must_use]
    pub fn constrain(mut self, mode: Mode, constraint: Constraint) -> Self {
        self.constraints.push((mode, constraint));
        self
    }

    /// Chooses how [`classify`](Self::classify) computes.
    #[must_use]
    pub fn path(self, path: Path) -> Self {
        Self { path, ..self }
    }

    /// Makes [`classify`](Self::classify) give up, as not assessed, once `cancel` is raised.
    #[must_use]
    pub fn cancel_with(self, cancel: Cancel) -> Self {
        Self { cancel, ..self }
    }

    /// Checks that `model` keeps the constraints, as nearly as loadings that were rounded for print do. It works
    /// for every constraint, within reach or not.
    ///
    /// # Errors
    ///
    /// If it does not.
    pub fn require_feasible(&self, model: &CpModel) -> Result<(), StationaryError> {
        const FEASIBLE: f64 = 0.05;
        if let Some((mode, broken)) =
            self.constraints.iter().find(|(mode, c)| !c.is_kept_by(model.factor(*mode), FEASIBLE))
        {
            return Err(StationaryError::Infeasible {
                mode: *mode,
                what: broken.name().to_owned(),
            });
        }
        if let Some([first, mode]) = self.tied {
            let (known, sizes) = (model.with_missing_as_zero(), model.weights());
            let cosines = polyad_linalg::cosines(known.factor(first), known.factor(mode))?;
            if (0..model.rank())
                .any(|r| sizes[r] > 0.0 && cosines[(r, r)].abs() < 1.0 - FEASIBLE * FEASIBLE)
            {
                return Err(StationaryError::Infeasible {
                    mode,
                    what: format!("those of mode {first}"),
                });
            }
        }
        Ok(())
    }

    /// Returns the derivatives at `model`, stationary or not. Its columns are scaled to length 1 and its
    /// eliminated mode is solved for.
    ///
    /// # Errors
    ///
    /// If the data, weights, constraints and model do not go together, or the model is out of reach.
    pub fn derivatives(&self, model: &CpModel) -> Result<Derivatives<'_>, StationaryError> {
        Derivatives::new(Problem::new(self, model.rank())?, model)
    }

    /// Polishes a copy of `model` by Newton steps, and says what kind of point it reaches.
    ///
    /// # Errors
    ///
    /// As for [`derivatives`](Self::derivatives).
    pub fn classify(&self, model: &CpModel) -> Result<Classification, StationaryError> {
        rayon::scope(|_| Classification::new(&Problem::new(self, model.rank())?, model))
    }
}
