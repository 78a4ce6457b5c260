//! What a mode's loadings must satisfy.

use serde::{Deserialize, Serialize};

use crate::Matrix;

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
