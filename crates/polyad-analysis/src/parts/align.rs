//! Bringing a solution to the order, signs, scales, rotation and origins of another.

use polyad_array::shift::{Mixing, ShiftedModel};
use polyad_array::{Alignment, Mat, Mode, missing_as_zero};
use polyad_linalg::{orthonormal_basis, procrustes};

use super::{Part, Parts, Role};
use crate::{AnalysisError, Parameters, Spec};

impl Part {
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
