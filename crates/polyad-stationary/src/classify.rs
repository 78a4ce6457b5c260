//! The verdict on a point.

use std::fmt;

use polyad_array::CpModel;
use polyad_linalg::Eigenpair;
use polyad_linalg::kernel::{add_scaled, norm, scale};
use serde::Serialize;

use crate::StationaryError;
use crate::expansion::Expansion;
use crate::problem::Problem;
use crate::tangent::{Held, Tangent};

/// A scaled gradient below this is zero.
pub(crate) const STATIONARY: f64 = 1e-10;

/// A scaled eigenvalue within this of zero has no sign.
const FLAT: f64 = 1e-7;

/// A point is not stationary if the polish needs more steps than this, or a longer way.
const MOST_STEPS: usize = 20;
const LONGEST_WAY: f64 = 0.1;

/// What kind of point of the loss a solution is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Point {
    /// The loss rises in every direction: a strict local minimum.
    Minimum,
    /// The gradient vanishes, yet the loss falls in some direction.
    Saddle,
    /// The gradient vanishes and so does the least curvature. That is inconclusive: it covers minima that are
    /// not unique, and some points that are no minima.
    Singular,
    /// No point with a vanishing gradient is near.
    NotStationary,
    /// Components diverge, coincide or vanish, so the loss has no curvature to speak of.
    Degenerate,
    /// The point was not examined.
    NotAssessed,
}

impl fmt::Display for Point {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Minimum => "minimum",
            Self::Saddle => "saddle",
            Self::Singular => "singular",
            Self::NotStationary => "not stationary",
            Self::Degenerate => "degenerate",
            Self::NotAssessed => "not assessed",
        })
    }
}

/// A way down from a saddle.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Descent {
    /// A unit direction of negative curvature, laid out like [`Derivatives::gradient`](crate::Derivatives::gradient).
    pub direction: Vec<f64>,
    /// The lowest point found along it.
    pub model: CpModel,
    /// The loss there.
    pub loss: f64,
}

/// What kind of point a solution is, and the evidence.
///
/// Gradients and eigenvalues are scaled by the sizes of the components, so they do not depend on the units.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Classification {
    /// The kind of point.
    pub point: Point,
    /// The least scaled eigenvalue of the projected Hessian, at a stationary point that can move at all. Its
    /// sign counts from 1e-7. On the matrix-free path it is right to 1 %.
    pub curvature: Option<f64>,
    /// How far the polish moved the unit columns.
    pub distance: f64,
    /// The number of its Newton steps.
    pub steps: usize,
    /// At a saddle, a way down.
    pub descent: Option<Descent>,
}

impl Classification {
    pub(crate) fn new(problem: &Problem<'_>, given: &CpModel) -> Result<Self, StationaryError> {
        let mut found = Self {
            point: Point::NotAssessed,
            curvature: None,
            distance: 0.0,
            steps: 0,
            descent: None,
        };
        match found.examine(problem, problem.adopt(given)?) {
            Err(_) if problem.objective.cancel.is_cancelled() => {}
            point => found.point = point?,
        }
        Ok(found)
    }

    fn examine(&mut self, problem: &Problem<'_>, given: CpModel) -> Result<Point, StationaryError> {
        let (last, mut at) = (problem.eliminated, Expansion::new(problem, given.clone())?);
        if given.weights().contains(&0.0) || at.is_degenerate(problem)? {
            return Ok(Point::Degenerate);
        }
        let (solved, moved) = (at.model.factor(last), at.model.factor(last) - given.factor(last));
        self.distance = moved
            .col_iter()
            .zip(solved.col_iter())
            .map(|(by, to)| by.norm_l2() / to.norm_l2())
            .fold(0.0, f64::max);
        let mut least: Option<Eigenpair> = None;
        while self.distance <= LONGEST_WAY && self.steps <= MOST_STEPS {
            if at.is_degenerate(problem)? {
                return Ok(Point::Degenerate);
            }
            let tangent = Tangent::new(problem, &at, Held::Pressed);
            let (gradient, mut step) =
                (tangent.project(&at.gradient(problem), -1), tangent.to_bounds());
            let slope = tangent
                .project(&gradient, -1)
                .iter()
                .chain(&step)
                .fold(0.0, |most, x| x.abs().max(most));
            let settled = slope <= STATIONARY.max(1e-14 * norm(&at.sizes) / at.least_size());
            // By Kantorovich's theorem, a gradient that is small beside the squared curvature leaves a
            // stationary point so near that the sign is the same there. That spares most fits any polish.
            let remoteness = 100.0 * (norm(&gradient) / at.least_size() + norm(&step));
            let is_decisive =
                |pair: &Eigenpair| remoteness <= pair.value.powi(2).min(1.0) && pair.converged;
            if settled || least.as_ref().map_or(remoteness <= 1e-2, is_decisive) {
                let loose = Tangent::new(problem, &at, Held::Firmly);
                least = loose.least_curvature(least.as_ref().map(|pair| &pair.vector[..]))?;
                if settled || least.as_ref().is_none_or(is_decisive) {
                    return self.conclude(&loose, least);
                }
            }
            add_scaled(
                &mut step,
                1.0,
                &tangent.project(&tangent.newton_step(&gradient, slope)?, -1),
            );
            (self.distance, self.steps) = (self.distance + norm(&step), self.steps + 1);
            if self.distance <= LONGEST_WAY {
                at = Expansion::new(problem, at.moved(problem, 1.0, &step)?)?;
            }
        }
        Ok(Point::NotStationary)
    }

    fn conclude(
        &mut self,
        tangent: &Tangent<'_>,
        least: Option<Eigenpair>,
    ) -> Result<Point, StationaryError> {
        self.curvature = least.as_ref().map(|pair| pair.value);
        Ok(match least {
            Some(pair) if pair.value < -FLAT => {
                self.descent = descend(tangent, tangent.project(&pair.vector, -1))?;
                // Bounds that press only slightly can block the direction in both senses.
                let blocked = self.descent.is_none()
                    && tangent.problem.domains.iter().any(|domain| domain.non_negative);
                if blocked { Point::Singular } else { Point::Saddle }
            }
            Some(pair) if pair.value <= FLAT || !pair.converged => Point::Singular,
            _ if tangent.fixes_eliminated_mode()? => Point::Minimum,
            _ => Point::Singular,
        })
    }
}

/// Halves a step along `direction`, in both senses, until the loss falls.
fn descend(
    tangent: &Tangent<'_>,
    mut direction: Vec<f64>,
) -> Result<Option<Descent>, StationaryError> {
    let Tangent { problem, at, .. } = *tangent;
    let (here, length) = (problem.loss(&at.model)?, norm(&direction));
    scale(&mut direction, length.recip());
    for length in
        (1..14).map(|halvings| 0.5_f64.powi(halvings)).flat_map(|length| [length, -length])
    {
        let model = Expansion::new(problem, at.moved(problem, length, &direction)?)?.model;
        let loss = problem.loss(&model)?;
        if loss < here * (1.0 - 1e-13) {
            scale(&mut direction, length.signum());
            return Ok(Some(Descent {
                direction,
                model: problem.release(model),
                loss: loss * problem.loss_unit,
            }));
        }
    }
    Ok(None)
}
