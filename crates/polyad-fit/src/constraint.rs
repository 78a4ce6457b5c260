//! What a mode's loadings must satisfy.

use polyad_array::{ArrayError, Freedom, Level, Matrix, Mode};
use serde::{Deserialize, Serialize};

use crate::FitError;

/// A condition on the loadings of one mode. A mode may have several; a combination that cannot be
/// honoured is refused.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Constraint {
    /// No loading is below zero.
    NonNegative,
    /// The columns are mutually orthogonal. It combines with no other constraint.
    Orthogonal,
    /// Each column rises to one peak and then falls. Add [`NonNegative`](Self::NonNegative) for spectra.
    Unimodal,
    /// The loadings are these, and come back bit for bit. It combines with no other constraint.
    Fixed(Matrix),
}

impl Constraint {
    /// Returns the constraint as an adjective.
    pub fn name(&self) -> &'static str {
        match self {
            Self::NonNegative => "non-negative",
            Self::Orthogonal => "orthogonal",
            Self::Unimodal => "unimodal",
            Self::Fixed(_) => "fixed",
        }
    }

    fn combines_with(&self, other: &Self) -> bool {
        use Constraint::{NonNegative, Unimodal};
        self == other || matches!((self, other), (NonNegative, Unimodal) | (Unimodal, NonNegative))
    }
}

/// All constraints on one mode, checked against its size.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Rules {
    pub(crate) non_negative: bool,
    pub(crate) orthogonal: bool,
    pub(crate) unimodal: bool,
    pub(crate) fixed: Option<Matrix>,
}

impl Rules {
    /// Sorts the constraints by mode. `size(mode)` is the number of rows and columns of its loadings.
    pub(crate) fn per_mode(
        constraints: &[(Mode, Constraint)],
        modes: usize,
        size: impl Fn(usize) -> [usize; 2],
    ) -> Result<Vec<Self>, FitError> {
        let mut rules = vec![Self::default(); modes];
        for (index, (mode, constraint)) in constraints.iter().enumerate() {
            let place = mode.within(modes)?;
            let mut earlier = constraints[..index].iter().filter(|(other, _)| other == mode);
            if let Some((_, first)) = earlier.find(|(_, other)| !other.combines_with(constraint)) {
                let (first, second) = (first.name(), constraint.name());
                return Err(FitError::Conflict { mode: *mode, first, second });
            }
            rules[place].add(*mode, constraint, size(place))?;
        }
        Ok(rules)
    }

    fn add(
        &mut self,
        mode: Mode,
        constraint: &Constraint,
        size: [usize; 2],
    ) -> Result<(), FitError> {
        let [levels, rank] = size;
        match constraint {
            Constraint::NonNegative => self.non_negative = true,
            Constraint::Unimodal => self.unimodal = true,
            Constraint::Orthogonal if rank > levels => {
                return Err(FitError::TooShort { mode, levels, rank });
            }
            Constraint::Orthogonal => self.orthogonal = true,
            Constraint::Fixed(matrix @ Matrix(loadings)) => {
                let what = format_args!("the fixed loadings of mode {mode}");
                ArrayError::require_shape(what, &size, &[loadings.nrows(), loadings.ncols()])?;
                if let Some(level) = loadings.row_iter().position(|row| !row.is_all_finite()) {
                    return Err(ArrayError::LoadingNotFinite(Level::new(mode, level)).into());
                }
                self.fixed = Some(matrix.clone());
            }
        }
        Ok(())
    }

    pub(crate) fn is_free(&self) -> bool {
        *self == Self::default()
    }

    /// Returns whether the rules tell a column from its reflection.
    pub(crate) fn has_sign(&self) -> bool {
        self.non_negative || self.unimodal
    }

    /// Returns whether the rules read the same in any orthonormal basis of the mode.
    pub(crate) fn survives_rotation(&self) -> bool {
        Self { orthogonal: false, ..self.clone() }.is_free()
    }

    pub(crate) fn freedom(&self) -> Freedom {
        match (&self.fixed, self.has_sign()) {
            (Some(_), _) => Freedom::Nothing,
            (None, true) => Freedom::Scale,
            (None, false) => Freedom::Any,
        }
    }
}
