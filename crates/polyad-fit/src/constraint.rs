//! The constraints of one mode, checked and in working form.

use polyad_array::{ArrayError, Constraint, Freedom, Level, Matrix, Mode};
use polyad_linalg::{Bounds, Mat, MatRef, column_space, vectorize};

use crate::FitError;

/// All constraints on one mode, checked against its size.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Rules {
    pub(crate) non_negative: bool,
    pub(crate) orthogonal: bool,
    pub(crate) unimodal: bool,
    pub(crate) smoothing: Option<f64>,
    /// Column-major, like the loadings.
    pub(crate) zeros: Option<Vec<bool>>,
    /// An orthonormal basis.
    pub(crate) subspace: Option<Mat<f64>>,
    pub(crate) fixed: Option<Mat<f64>>,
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
                let first = first.name();
                let second = if first == constraint.name() {
                    "so in another way"
                } else {
                    constraint.name()
                };
                return Err(FitError::Conflict { mode: *mode, first, second });
            }
            let [levels, rank] = size(place);
            rules[place].add(*mode, constraint, [levels, rank])?;
            let dimensions = rules[place].dimensions(levels);
            if rules[place].orthogonal && rank > dimensions {
                return Err(FitError::TooShort { mode: *mode, dimensions, rank });
            }
        }
        Ok(rules)
    }

    fn add(
        &mut self,
        mode: Mode,
        constraint: &Constraint,
        size: [usize; 2],
    ) -> Result<(), FitError> {
        let check =
            |what: &str, matrix: MatRef<'_, f64>, size: [usize; 2], may_be_missing: bool| {
                let what = format_args!("the {what} of mode {mode}");
                ArrayError::require_shape(what, &size, &[matrix.nrows(), matrix.ncols()])?;
                let missing = |i: usize| may_be_missing && matrix.row(i).iter().all(|x| x.is_nan());
                let broken = (0..size[0]).find(|&i| !matrix.row(i).is_all_finite() && !missing(i));
                broken.map_or(Ok(()), |level| {
                    Err(ArrayError::LoadingNotFinite(Level::new(mode, level)))
                })
            };
        match constraint {
            Constraint::NonNegative => self.non_negative = true,
            Constraint::Unimodal => self.unimodal = true,
            Constraint::Orthogonal => self.orthogonal = true,
            &Constraint::Smooth(strength) if !(0.0..=1e12).contains(&strength) => {
                return Err(FitError::InvalidSetting(format!(
                    "the smoothing of mode {mode} must be from 0 to 1e12, not {strength:?}"
                )));
            }
            &Constraint::Smooth(strength) => {
                self.smoothing = Some(strength).filter(|&strength| strength > 0.0)
            }
            Constraint::Zeros(Matrix(pattern)) => {
                check("pattern of zeros", pattern.as_ref(), size, false)?;
                self.zeros = Some(vectorize(pattern.as_ref()).iter().map(|&x| x == 0.0).collect());
            }
            Constraint::Subspace(Matrix(span)) => {
                check("subspace", span.as_ref(), [size[0], span.ncols()], false)?;
                let basis = Some(column_space(span.as_ref())?).filter(|basis| basis.ncols() > 0);
                self.subspace = Some(basis.ok_or_else(|| {
                    FitError::InvalidSetting(format!("the subspace of mode {mode} holds only zero"))
                })?);
            }
            Constraint::Fixed(Matrix(loadings)) => {
                check("fixed loadings", loadings.as_ref(), size, true)?;
                self.fixed = Some(loadings.clone());
            }
            other => return Err(FitError::unsupported("this version", mode, other)),
        }
        Ok(())
    }

    pub(crate) fn is_free(&self) -> bool {
        *self == Self::default()
    }

    /// Returns the number of directions that the columns can take.
    pub(crate) fn dimensions(&self, levels: usize) -> usize {
        self.subspace.as_ref().map_or(levels, Mat::ncols)
    }

    pub(crate) fn bounds(&self) -> Bounds<'_> {
        Bounds { non_negative: self.non_negative, zeros: self.zeros.as_deref() }
    }

    /// Returns whether the rules tell a column from its reflection.
    pub(crate) fn has_sign(&self) -> bool {
        self.non_negative || self.unimodal
    }

    /// Returns whether the rules tell one column from another.
    pub(crate) fn has_places(&self) -> bool {
        self.zeros.is_some() || self.fixed.is_some()
    }

    /// Returns whether the rules give loadings to a level that has no observed cell.
    pub(crate) fn fills_gaps(&self) -> bool {
        self.fixed.is_some() || self.smoothing.is_some() || self.subspace.is_some()
    }

    /// Returns whether the rules read the same in any orthonormal basis of the mode.
    pub(crate) fn survives_rotation(&self) -> bool {
        !(self.has_sign() || self.has_places() || self.fills_gaps())
    }

    pub(crate) fn freedom(&self) -> Freedom {
        if self.fixed.is_some() {
            Freedom::Nothing
        } else if self.has_sign() || self.has_places() {
            Freedom::scaling(!self.has_sign(), !self.has_places())
        } else {
            Freedom::Mix
        }
    }
}
