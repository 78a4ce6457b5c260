//! Any model as a list of matrices, so that solutions can be lined up and compared.

use polyad_array::shift::{Mixing, ShiftedModel, lagged_congruences};
use polyad_array::{Alignment, Axis, Constraint, Mat, MatRef, Mode, Table, missing_as_zero};
use polyad_linalg::{hadamard, orthonormal_basis, procrustes, singular_values};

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

    /// Rotates its span so that it comes as near to `reference` as it can with the same cross-product.
    fn turn_to(&mut self, reference: &Self) -> Result<(), AnalysisError> {
        let target = reference.known();
        let (own, aim) =
            (orthonormal_basis(self.known().as_ref())?, orthonormal_basis(target.as_ref())?);
        let turned = &own * procrustes(own.as_ref(), aim.as_ref())? * (aim.transpose() * &target);
        // Adding the old value times zero keeps a missing level missing.
        self.values = Mat::from_fn(turned.nrows(), turned.ncols(), |i, r| {
            turned[(i, r)] + 0.0 * self.values[(i, r)]
        });
        Ok(())
    }

    /// Gives each column the length and the sign of that of `reference`, and returns the factors.
    fn scale_to(&mut self, reference: &Self) -> Vec<f64> {
        let (own, target) = (self.known(), reference.known());
        let factor = |r: usize| {
            let (length, target) = (own.col(r).norm_l2(), target.col(r));
            ((own.col(r) / length).transpose() * target).signum() * target.norm_l2() / length
        };
        let factors: Vec<_> =
            (0..own.ncols()).map(factor).map(|f| if f.is_normal() { f } else { 1.0 }).collect();
        self.values =
            Mat::from_fn(own.nrows(), own.ncols(), |i, r| self.values[(i, r)] * factors[r]);
        factors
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

    /// Returns the parts of `found` in the order, signs, scales, rotation and origins of `reference`, which is a model
    /// of the same samples.
    pub(crate) fn aligned(
        found: &Parameters,
        reference: &Parameters,
        spec: &Spec,
        samples: Mode,
    ) -> Result<Self, AnalysisError> {
        let (mut own, target) =
            (Self::of(found, spec, samples)?, Self::of(reference, spec, samples)?);
        let orders = own.partners(&target)?;
        if let (Parameters::Shifted(found), Parameters::Shifted(reference)) = (found, reference) {
            let sides = own.list.iter().filter_map(|part| {
                if let Role::Shifts { of } = part.role { Some(of) } else { None }
            });
            let mut sides: Vec<_> = sides.collect();
            sides.dedup();
            let orders: Vec<_> = sides.into_iter().map(|of| &orders[of][..]).collect();
            own = Self::of(
                &Parameters::Shifted(with_origins_of(found, reference, &orders)?),
                spec,
                samples,
            )?;
        }
        let has_scores = own.list.iter().any(|part| part.role == Role::Scores);
        let mut gathered = vec![1.0; orders.iter().map(Vec::len).max().unwrap_or(0)];
        for ((part, aim), order) in own.list.iter_mut().zip(&target.list).zip(&orders) {
            part.values =
                Mat::from_fn(part.values.nrows(), order.len(), |i, r| part.values[(i, order[r])]);
            if part.turns {
                part.turn_to(aim)?;
            } else if (part.is_shared() && (has_scores || !own.tied))
                || (part.role == Role::Scores && !own.tied)
            {
                gathered
                    .iter_mut()
                    .zip(part.scale_to(aim))
                    .for_each(|(all, factor)| *all *= factor);
            }
        }
        for Part { values, .. } in
            own.list.iter_mut().filter(|part| own.tied && part.role == Role::Scores)
        {
            *values =
                Mat::from_fn(values.nrows(), values.ncols(), |i, r| values[(i, r)] / gathered[r]);
        }
        Ok(own)
    }

    /// Returns, per part and per column of `reference`, its own column that matches.
    fn partners(&self, reference: &Self) -> Result<Vec<Vec<usize>>, AnalysisError> {
        let order = |table: Mat<f64>| -> Result<Vec<_>, AnalysisError> {
            Ok(Alignment::of(table.as_ref())?.partners.into_iter().flatten().collect())
        };
        if self.tied {
            let table = reference
                .joint_congruences(self, |part| !matches!(part.role, Role::Shifts { .. }))?;
            return Ok(vec![order(table)?; self.list.len()]);
        }
        let of_part = |(place, part): (usize, &Part)| {
            let place = if let Role::Shifts { of } = part.role { of } else { place };
            order(reference.list[place].congruences(&self.list[place])?)
        };
        self.list.iter().enumerate().map(of_part).collect()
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

/// Moves the origin of each profile so that its shifts equal those of its partner in the mean. Slabs in which a source
/// is faint count for little.
fn with_origins_of(
    found: &ShiftedModel,
    reference: &ShiftedModel,
    orders: &[&[usize]],
) -> Result<ShiftedModel, AnalysisError> {
    let (mut sources, amounts) = (found.sources().clone(), missing_as_zero(reference.weights()));
    let is_diagonal = sources.mixing == Mixing::Diagonal;
    let presence = |j: usize, r: usize| {
        let (own, all) = if is_diagonal {
            (amounts[(j, r)], amounts.col(r).norm_l2())
        } else {
            (amounts.row(j).norm_l2(), amounts.norm_l2())
        };
        ((own / all.max(f64::MIN_POSITIVE)).powi(2) * amounts.nrows() as f64).min(0.01)
    };
    for ((own, aim), order) in
        sources.profiles.iter_mut().zip(&reference.sources().profiles).zip(orders)
    {
        let directions = own.window.len();
        for direction in 0..directions {
            let (shifts, target) = (own.placement_table(direction), aim.placement_table(direction));
            for (r, &partner) in order.iter().enumerate() {
                let gaps = (0..shifts.nrows())
                    .map(|j| (presence(j, r), shifts[(j, partner)] - target[(j, r)]));
                let (sum, total) = gaps.fold((0.0, f64::MIN_POSITIVE), |(sum, total), (w, gap)| {
                    (sum + w * gap, total + w)
                });
                own.origins[partner * directions + direction] += sum / total;
            }
        }
    }
    Ok(ShiftedModel::new(found.layout().clone(), sources)?)
}
