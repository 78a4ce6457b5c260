//! A transformed array, with the evidence that it is one.

use std::fmt;

use polyad_array::{Array, ArrayView, Mat, MatRef, Mode};
use polyad_linalg::{condition_number, exact_inverse, unit_columns};
use serde::Serialize;

use crate::TheoryError;
use crate::complete::unit_length;

/// A form may differ from the transformed array by this share of its length.
const LARGEST_RESIDUAL: f64 = 1e-7;

/// On the way back, rounding is multiplied by the conditions, which for a rare generic array reach 1e10.
const LARGEST_LOSS: f64 = 1e-4;

/// How a form was found.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Method {
    /// The slices span their whole space, so they can be unit matrices.
    Basis,
    /// From the eigenvectors of one symmetric slice, or of two square ones.
    Eigenvectors,
    /// Two rectangular slices become `[I; 0] | [0; I]` (ten Berge and Kiers 1999).
    Chains,
    /// From the form of the orthogonal complement (Rocci and ten Berge 2002).
    Complement,
    /// From the Hesse form of a plane cubic.
    Hesse,
    /// From the Weierstrass form of a plane cubic.
    Weierstrass,
    /// By SIMPLIMAX (Kiers 1994, 1998).
    Simplimax,
    /// By making each mode's slabs orthonormal in turn.
    Orthonormal,
}

impl fmt::Display for Method {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Basis => "closed form: the slices become unit matrices",
            Self::Eigenvectors => "closed form, from eigenvectors",
            Self::Chains => "closed form for two rectangular slices",
            Self::Complement => "closed form, from the orthogonal complement",
            Self::Hesse => "closed form, from the Hesse form of a cubic",
            Self::Weierstrass => "closed form, from the Weierstrass form of a cubic",
            Self::Simplimax => "SIMPLIMAX",
            Self::Orthonormal => "multiple orthonormality",
        })
    }
}

/// An array `H = X·(S, T, U)`.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Simple {
    /// How it was found.
    pub method: Method,
    /// `H`, whose zeros are exact.
    #[serde(skip)]
    pub array: Array,
    /// The modes that were transformed, each with its matrix.
    #[serde(skip)]
    pub transformations: Vec<(Mode, Mat<f64>)>,
    /// The two modes of symmetric slices, which were transformed alike.
    pub symmetric: Option<[Mode; 2]>,
    /// The number of nonzero entries of `H`.
    pub weight: usize,
    /// Whether no form of less weight exists, by a proof. With symmetric slices, that is among symmetric forms.
    pub minimal: bool,
    /// `‖X·(S, T, U) - H‖ / ‖H‖`.
    pub residual: f64,
    /// Per transformation, the condition number of its inverse transpose with unit columns: the factor by
    /// which it makes orthonormal loadings collinear.
    pub conditions: Vec<f64>,
    /// Where a goal was only approached: for a target, the share of the sum of squares of `H` that lies off it;
    /// for orthonormality, the largest error of a Gram matrix.
    pub shortfall: Option<f64>,
}

/// Returns `array·(S, T, …)`.
pub(crate) fn transformed(
    array: &ArrayView<'_>,
    by: &[(Mode, Mat<f64>)],
) -> Result<Array, TheoryError> {
    Ok(array
        .transform(
            &by.iter().map(|(mode, matrix)| (*mode, matrix.transpose())).collect::<Vec<_>>(),
        )?
        .into_owned())
}

pub(super) fn weight_of(array: &ArrayView<'_>) -> usize {
    array.values().iter().filter(|&&x| x != 0.0).count()
}

fn relative_distance(array: &ArrayView<'_>, reference: &ArrayView<'_>) -> f64 {
    let squares = array
        .in_order(reference.order())
        .values()
        .iter()
        .zip(reference.values())
        .map(|(a, b)| (a - b).powi(2))
        .sum::<f64>();
    (squares / reference.sum_of_squares()).sqrt()
}

impl Simple {
    /// Returns `H`, and the transformations of modes A, B, C and so on as `S`, `T`, `U` and so on.
    ///
    /// # Errors
    ///
    /// If there is no memory for them.
    pub fn arrays(&self) -> Result<Vec<(String, Array)>, TheoryError> {
        let named = |(mode, by): &(Mode, Mat<f64>)| {
            let name = ["S", "T", "U", "V", "W", "X", "Y", "Z"]
                .get(mode.index())
                .map_or(format!("mode_{mode}"), ToString::to_string);
            Ok((name, Array::from_matrix(by.as_ref())?))
        };
        std::iter::once(Ok(("H".to_owned(), self.array.clone())))
            .chain(self.transformations.iter().map(named))
            .collect()
    }

    /// Returns its facts with the shape and some notes, as `summary.json` holds them.
    pub fn summary<'a>(&'a self, notes: &'a [String]) -> impl Serialize + 'a {
        #[derive(Serialize)]
        struct Summary<'a> {
            shape: &'a [usize],
            #[serde(flatten)]
            simple: &'a Simple,
            notes: &'a [String],
        }
        Summary { shape: self.array.shape(), simple: self, notes }
    }

    /// Returns `None` unless `form` is the transformed `original`, and transforms back to it. The second test
    /// catches transformations that lose part of the array.
    pub(super) fn checked(
        method: Method,
        original: &ArrayView<'_>,
        form: Array,
        transformations: Vec<(Mode, Mat<f64>)>,
        symmetric: Option<[Mode; 2]>,
    ) -> Result<Option<Self>, TheoryError> {
        let invert = |(mode, matrix): &(Mode, Mat<f64>)| {
            exact_inverse(matrix.as_ref()).map(|inverse| (*mode, inverse))
        };
        let Ok(inverses) = transformations.iter().map(invert).collect::<Result<Vec<_>, _>>() else {
            return Ok(None);
        };
        let residual = relative_distance(&transformed(original, &transformations)?, &form);
        if !(residual <= LARGEST_RESIDUAL
            && relative_distance(&transformed(&form, &inverses)?, original) <= LARGEST_LOSS)
        {
            return Ok(None);
        }
        let condition = |(_, inverse): &(Mode, Mat<f64>)| {
            condition_number(unit_columns(inverse.transpose()).as_ref())
        };
        let conditions = inverses.iter().map(condition).collect::<Result<_, _>>()?;
        let (weight, array) = (weight_of(&form), form.map(|x| x + 0.0));
        Ok(Some(Self {
            method,
            array,
            transformations,
            symmetric,
            weight,
            minimal: false,
            residual,
            conditions,
            shortfall: None,
        }))
    }

    /// Adapts the result for an array of length 1 to one of the given length. A closed form keeps its constants,
    /// and any other result its transformations.
    pub(super) fn for_length(mut self, length: f64) -> Self {
        let unpaired = self
            .transformations
            .iter_mut()
            .rfind(|(mode, _)| self.symmetric.is_none_or(|pair| !pair.contains(mode)));
        match unpaired.filter(|_| self.method != Method::Simplimax) {
            Some((_, matrix)) => *matrix /= length,
            None => self.array = self.array.map(|x| x * length),
        }
        self
    }

    /// Returns the matrix of a mode, if it was transformed.
    pub fn transformation(&self, mode: Mode) -> Option<MatRef<'_, f64>> {
        self.transformations.iter().find(|(own, _)| *own == mode).map(|(_, matrix)| matrix.as_ref())
    }

    /// Returns the number of entries above `share` of the length of the form.
    ///
    /// # Errors
    ///
    /// If an entry is not finite.
    pub fn weight_above(&self, share: f64) -> Result<usize, TheoryError> {
        Ok(unit_length(&self.array)?.0.values().iter().filter(|x| x.abs() > share).count())
    }
}
