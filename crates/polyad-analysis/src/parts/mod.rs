//! Any model as a list of matrices, so that solutions can be lined up and compared.

mod align;

use polyad_array::shift::{Mixing, lagged_congruences};
use polyad_array::{Alignment, Axis, Constraint, Mat, MatRef, Mode, Table, missing_as_zero};
use polyad_linalg::{hadamard, orthonormal_basis, singular_values};

use crate::{AnalysisError, Method, Parameters, Spec};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Role {
    /// Loadings that all samples share. A profile's origin may be off by so many levels.
    Shared {
        reach: usize,
    },
    Scores,
    /// The shifts of the profiles at this place in the list.
    Shifts {
        of: usize,
    },
}

/// A column per component.
#[derive(Clone)]
pub(crate) struct Part {
    pub(crate) name: String,
    /// The modes of the rows, the first fastest: one, or the two of an image.
    pub(crate) modes: Vec<(Mode, usize)>,
    pub(crate) role: Role,
    /// Whether any basis of the columns' span fits as well.
    pub(crate) turns: bool,
    pub(crate) values: Mat<f64>,
}

#[derive(Clone)]
pub(crate) struct Parts {
    pub(crate) list: Vec<Part>,
    /// Whether column `r` of every part belongs to one source.
    pub(crate) tied: bool,
}

impl Part {
    pub(crate) fn is_shared(&self) -> bool {
        matches!(self.role, Role::Shared { .. })
    }

    pub(crate) fn known(&self) -> Mat<f64> {
        missing_as_zero(self.values.as_ref())
    }

    /// Returns the absolute cosines between its columns, down the rows, and those of `other`.
    pub(crate) fn congruences(&self, other: &Self) -> Result<Mat<f64>, AnalysisError> {
        let reach = |part: &Self| if let Role::Shared { reach } = part.role { reach } else { 0 };
        Ok(lagged_congruences(
            self.known().as_ref(),
            other.known().as_ref(),
            reach(self).max(reach(other)),
        )?)
    }

    /// Returns a table of numbers that are laid out like this part.
    pub(crate) fn table(&self, suffix: &str, values: MatRef<'_, f64>, axes: &[Axis]) -> Table {
        let label = |mut row: usize| {
            let along = |&(mode, levels): &(Mode, usize)| {
                let level = row % levels;
                row /= levels;
                axes[mode.index()].label(level)
            };
            self.modes.iter().map(along).collect::<Vec<_>>().join(" ")
        };
        let titles: Vec<_> =
            self.modes.iter().map(|&(mode, _)| axes[mode.index()].title(mode)).collect();
        Table::new(format!("{}{suffix}", self.name), values, titles.join(" "), label, |r| {
            format!("component {}", r + 1)
        })
    }
}

impl Parts {
    pub(crate) fn of(
        parameters: &Parameters,
        spec: &Spec,
        samples: Mode,
    ) -> Result<Self, AnalysisError> {
        let shape = parameters.shape();
        let constraints = spec.method.spell_out(&spec.constraints, shape.len())?;
        let pins = |c: &Constraint| {
            !matches!(c, Constraint::Orthogonal | Constraint::Smooth(_) | Constraint::Subspace(_))
        };
        let is_loose = |mode: Mode| !constraints.iter().any(|(own, c)| *own == mode && pins(c));
        let all_loose = Mode::all(shape.len()).all(is_loose);
        let part = |modes: &[Mode], values: MatRef<'_, f64>, turns: bool| Part {
            name: modes.iter().map(Mode::to_string).collect(),
            modes: modes.iter().map(|&mode| (mode, shape[mode.index()])).collect(),
            role: if modes == [samples] { Role::Scores } else { Role::Shared { reach: 0 } },
            turns,
            values: values.to_owned(),
        };
        let (mut list, tied) = (Vec::new(), Self::are_tied(parameters, spec, all_loose));
        match (parameters, &spec.method) {
            (Parameters::Cp(model), _) => {
                list.extend(model.modes().map(|mode| part(&[mode], model.factor(mode), !tied)))
            }
            (Parameters::Tucker(model), method) => {
                let free_core = matches!(method, Method::Tucker(options)
                    if options.core_pattern.is_none() && !options.has_non_negative_core(&spec.constraints));
                list.extend(
                    model
                        .factors()
                        .map(|(mode, own)| part(&[mode], own, free_core && is_loose(mode))),
                );
            }
            (Parameters::Parafac2(model), _) => {
                let [.., shared] = model.roles().modes()?;
                list.extend([
                    part(&[samples], model.amounts(), false),
                    part(&[shared], model.loadings(), false),
                ]);
            }
            (Parameters::Shifted(model), method) => {
                let [synchronous, pure] = if let Method::Shifted(options) = method {
                    [options.synchronous, options.pure]
                } else {
                    [false; 2]
                };
                for (modes, profiles) in model.layout().sides().zip(&model.sources().profiles) {
                    // An image has no single direction in which to lag.
                    let role =
                        Role::Shared { reach: if modes.len() == 1 { profiles.reach() } else { 0 } };
                    let (of, turns) = (list.len(), !tied && synchronous && is_loose(modes[0]));
                    list.push(Part { role, ..part(modes, profiles.unshifted().as_ref(), turns) });
                    for (direction, &mode) in modes.iter().enumerate() {
                        let name =
                            format!("shifts{}", crate::shifted::suffix(model.layout(), mode));
                        let shifts =
                            part(&[samples], profiles.peak_shifts(direction).as_ref(), false);
                        list.push(Part { name, role: Role::Shifts { of }, ..shifts });
                    }
                }
                list.extend(
                    model.loadings().map(|(mode, own)| part(&[mode], own, !tied && is_loose(mode))),
                );
                if !pure && model.sources().mixing != Mixing::Free {
                    list.push(part(&[samples], model.weights(), !tied));
                }
            }
        }
        Ok(Self { list, tied })
    }

    fn are_tied(parameters: &Parameters, spec: &Spec, unconstrained: bool) -> bool {
        match (parameters, &spec.method) {
            (Parameters::Tucker(_), _) => false,
            (_, Method::Pca { .. }) => !unconstrained,
            (Parameters::Shifted(model), Method::Shifted(options)) => {
                let is_pca = options.synchronous
                    && options.is_plain_sfa()
                    && options.unshifted == 0
                    && unconstrained;
                model.sources().mixing == Mixing::Diagonal && !is_pca
            }
            _ => true,
        }
    }

    /// Returns the congruences of tied parts, multiplied over those that count.
    pub(crate) fn joint_congruences(
        &self,
        other: &Self,
        counts: fn(&Part) -> bool,
    ) -> Result<Mat<f64>, AnalysisError> {
        let [rows, columns] =
            [self, other].map(|parts| parts.list.first().map_or(0, |part| part.values.ncols()));
        let mut pairs = self.list.iter().zip(&other.list).filter(|(own, _)| counts(own));
        pairs.try_fold(Mat::ones(rows, columns), |so_far, (own, other)| {
            Ok(hadamard(so_far.as_ref(), own.congruences(other)?.as_ref())?)
        })
    }

    /// Returns how well the shared loadings of two solutions agree: per component if the parts are tied, and else per
    /// shared part. Spans agree by the cosine of their widest angle.
    pub(crate) fn agreement(&self, other: &Self) -> Result<Vec<f64>, AnalysisError> {
        if self.tied {
            return Ok(Alignment::of(self.joint_congruences(other, Part::is_shared)?.as_ref())?
                .congruences);
        }
        let of_part = |(own, other): (&Part, &Part)| {
            if !own.turns {
                return Ok(Alignment::of(own.congruences(other)?.as_ref())?.score());
            }
            let overlap = orthonormal_basis(own.known().as_ref())?.transpose()
                * orthonormal_basis(other.known().as_ref())?;
            Ok(singular_values(overlap.as_ref())?.into_iter().fold(1.0, f64::min))
        };
        self.list.iter().zip(&other.list).filter(|(own, _)| own.is_shared()).map(of_part).collect()
    }
}
