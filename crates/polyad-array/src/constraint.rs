//! What a mode's loadings must satisfy.

use polyad_linalg::{Mat, MatRef, column_space, gram, unit_columns};
use serde::{Deserialize, Serialize};

use crate::{Matrix, missing_as_zero};

/// A condition on the loadings of one mode. A mode may have several; a combination that cannot be
/// honoured is refused.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Constraint {
    /// No loading is below zero.
    NonNegative,
    /// The columns are mutually orthogonal. It combines with [`Subspace`](Self::Subspace) alone.
    Orthogonal,
    /// Each column rises to one peak and then falls. It combines with [`NonNegative`](Self::NonNegative)
    /// alone.
    Unimodal,
    /// This many times the squared second differences of the fitted array along the mode are added to the
    /// loss. Being on the array, the penalty cannot be escaped by rescaling a component. A strength `λ`
    /// smooths over about `λ^¼` levels.
    Smooth(f64),
    /// The loadings are zero wherever this matrix, of their size, is zero.
    Zeros(Matrix),
    /// The columns lie in the span of this matrix's columns: CANDELINC (Carroll, Pruzansky and Kruskal
    /// 1980).
    Subspace(Matrix),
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
            Self::Smooth(_) => "smooth",
            Self::Zeros(_) => "partly zero",
            Self::Subspace(_) => "in a subspace",
            Self::Fixed(_) => "fixed",
        }
    }

    /// Returns whether `loadings` keep the constraint, to within `tolerance` once their columns have length 1.
    /// Their scale does not matter, and missing levels are passed over.
    pub fn is_kept_by(&self, loadings: MatRef<'_, f64>, tolerance: f64) -> bool {
        let unit = |matrix: MatRef<'_, f64>| unit_columns(missing_as_zero(matrix).as_ref());
        let x = unit(loadings);
        let is_small =
            |error: Mat<f64>| error.col_iter().all(|column| column.norm_l2() <= tolerance);
        let entries = |entry: &dyn Fn(usize, usize) -> f64| {
            is_small(Mat::from_fn(x.nrows(), x.ncols(), entry))
        };
        match self {
            Self::NonNegative => entries(&|i, r| x[(i, r)].min(0.0)),
            Self::Orthogonal => {
                let cosines = gram(x.as_ref());
                is_small(Mat::from_fn(x.ncols(), x.ncols(), |r, s| {
                    cosines[(r, s)] * f64::from(r != s)
                }))
            }
            Self::Unimodal => (0..x.ncols()).all(|r| {
                let known: Vec<_> = (0..x.nrows())
                    .filter(|&i| !loadings[(i, r)].is_nan())
                    .map(|i| x[(i, r)])
                    .collect();
                let peak = (0..known.len())
                    .fold(0, |peak, i| if known[i] > known[peak] { i } else { peak });
                let wrong_way = |(i, pair): (usize, &[f64])| {
                    if i < peak { pair[0] - pair[1] } else { pair[1] - pair[0] }
                };
                known.windows(2).enumerate().map(wrong_way).map(|step| step.max(0.0)).sum::<f64>()
                    <= tolerance
            }),
            Self::Smooth(_) => true,
            Self::Zeros(Matrix(pattern)) => {
                pattern.shape() == x.shape()
                    && entries(&|i, r| x[(i, r)] * f64::from(pattern[(i, r)] == 0.0))
            }
            Self::Subspace(Matrix(span)) => {
                span.nrows() == x.nrows()
                    && column_space(span.as_ref())
                        .is_ok_and(|basis| is_small(&x - &basis * (basis.transpose() * &x)))
            }
            Self::Fixed(Matrix(fixed)) => {
                fixed.shape() == x.shape() && is_small(unit(fixed.as_ref()) - &x)
            }
        }
    }

    /// Returns whether one mode can have both constraints.
    pub fn combines_with(&self, other: &Self) -> bool {
        use Constraint::{NonNegative, Orthogonal, Smooth, Subspace, Unimodal, Zeros};
        let listed = |pair| {
            matches!(
                pair,
                (&NonNegative, &(Unimodal | Smooth(_) | Zeros(_)))
                    | (&Smooth(_), &Zeros(_))
                    | (&Orthogonal, &Subspace(_))
            )
        };
        self == other || listed((self, other)) || listed((other, self))
    }
}
