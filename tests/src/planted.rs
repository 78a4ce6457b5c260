//! Loadings that keep each combination of constraints.

use polyad::array::MatRef;
use polyad::array::random::{congruent_columns, normal_matrix, uniform};
use polyad::search::Random;
use polyad::{Constraint, Mat};

use crate::fixtures::{is_non_negative, is_orthogonal, is_unimodal, peaks};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Kind {
    Free,
    NonNegative,
    Orthogonal,
    Unimodal,
    Peak,
    Fixed,
    Smooth,
    SmoothPeakWithZeros,
    Zeros,
    NonNegativeZeros,
    Subspace,
    OrthogonalInSubspace,
}

impl Kind {
    pub(crate) const ALL: [Self; 12] = {
        use Kind::*;
        [
            Free,
            NonNegative,
            Orthogonal,
            Unimodal,
            Peak,
            Fixed,
            Smooth,
            SmoothPeakWithZeros,
            Zeros,
            NonNegativeZeros,
            Subspace,
            OrthogonalInSubspace,
        ]
    };

    pub(crate) fn is_smooth(self) -> bool {
        matches!(self, Self::Smooth | Self::SmoothPeakWithZeros)
    }
}

pub(crate) struct Planted {
    pub(crate) loadings: Mat<f64>,
    constraints: Vec<Constraint>,
}

impl Planted {
    pub(crate) fn new(kind: Kind, random: &mut Random, levels: usize, rank: usize) -> Self {
        use Constraint::*;
        let span = congruent_columns(random, levels, rank + 3, 0.0).unwrap();
        let above = |x: Mat<f64>, floor: f64| {
            Mat::from_fn(levels, rank, |i, r| if x[(i, r)] > floor { x[(i, r)] } else { 0.0 })
        };
        let loadings = match kind {
            Kind::Free | Kind::Fixed => normal_matrix(random, levels, rank),
            Kind::NonNegative | Kind::NonNegativeZeros => {
                Mat::from_fn(levels, rank, |_, _| uniform(random, -0.5, 1.0).max(0.0))
            }
            Kind::Orthogonal => congruent_columns(random, levels, rank, 0.0).unwrap(),
            Kind::Unimodal | Kind::Smooth => {
                peaks(random, levels, rank) - Mat::full(levels, rank, 0.1)
            }
            Kind::Peak => peaks(random, levels, rank),
            Kind::SmoothPeakWithZeros => above(peaks(random, levels, rank), 1e-3),
            Kind::Zeros => above(normal_matrix(random, levels, rank), -0.6),
            Kind::Subspace => &span * normal_matrix(random, rank + 3, rank),
            Kind::OrthogonalInSubspace => span.subcols(1, rank).to_owned(),
        };
        let (zeros, subspace) = (Zeros(loadings.clone().into()), Subspace(span.into()));
        let constraints = match kind {
            Kind::Free => vec![],
            Kind::NonNegative => vec![NonNegative],
            Kind::Orthogonal => vec![Orthogonal],
            Kind::Unimodal => vec![Unimodal],
            Kind::Peak => vec![Unimodal, NonNegative],
            Kind::Fixed => vec![Fixed(loadings.clone().into())],
            Kind::Smooth => vec![Smooth(0.02)],
            Kind::SmoothPeakWithZeros => vec![Smooth(0.02), NonNegative, zeros],
            Kind::Zeros => vec![zeros],
            Kind::NonNegativeZeros => vec![NonNegative, zeros],
            Kind::Subspace => vec![subspace],
            Kind::OrthogonalInSubspace => vec![Orthogonal, subspace],
        };
        Self { loadings, constraints }
    }

    pub(crate) fn constraints(&self) -> impl Iterator<Item = Constraint> {
        self.constraints.iter().cloned()
    }

    pub(crate) fn is_obeyed_by(&self, found: MatRef<'_, f64>) -> bool {
        let mut cells = (0..found.nrows()).flat_map(|i| (0..found.ncols()).map(move |r| (i, r)));
        self.constraints.iter().all(|constraint| match constraint {
            Constraint::NonNegative => is_non_negative(found),
            Constraint::Orthogonal => is_orthogonal(found),
            Constraint::Unimodal => is_unimodal(found),
            Constraint::Fixed(fixed) => found == fixed.0,
            Constraint::Zeros(pattern) => {
                cells.all(|cell| pattern.0[cell] != 0.0 || found[cell] == 0.0)
            }
            Constraint::Subspace(span) => {
                (&span.0 * (span.0.transpose() * found) - found).norm_l2() < 1e-10 * found.norm_l2()
            }
            _ => true,
        })
    }
}
