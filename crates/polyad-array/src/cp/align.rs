//! Matching the components of two models.

use polyad_linalg::{LinalgError, MatRef, vectorize};

use crate::{ArrayError, CpModel};

/// The best pairing of the components of a model with those of a reference.
#[derive(Clone, Debug, PartialEq)]
pub struct Alignment {
    /// Per component of the reference, its partner in the model, if the model has enough.
    pub partners: Vec<Option<usize>>,
    /// Per component of the reference, its congruence with the partner, or 0.
    pub congruences: Vec<f64>,
}

impl Alignment {
    /// Pairs the rows of a table of congruences with its columns, so that their sum is greatest.
    ///
    /// # Errors
    ///
    /// If an entry is NaN.
    pub fn of(table: MatRef<'_, f64>) -> Result<Self, ArrayError> {
        let partners = best_partners(table)?;
        let congruence = |(row, partner): (usize, &Option<usize>)| {
            partner.map_or(0.0, |column| table[(row, column)])
        };
        Ok(Self { congruences: partners.iter().enumerate().map(congruence).collect(), partners })
    }

    /// Returns the least congruence: 1 if every component of the reference is recovered.
    pub fn score(&self) -> f64 {
        self.congruences.iter().copied().fold(1.0, f64::min)
    }
}

impl CpModel {
    /// Pairs this model's components with those of `reference` so that the sum of their
    /// [`congruences`](Self::congruences) is greatest. Order, scale, and signs that cancel do not count.
    ///
    /// # Errors
    ///
    /// If the shapes differ or a loading is not finite.
    pub fn align_to(&self, reference: &Self) -> Result<Alignment, ArrayError> {
        Alignment::of(reference.congruences(self)?.as_ref())
    }
}

/// Gives each row of `scores` a column of its own, as far as they last, so that their sum is greatest.
///
/// # Errors
///
/// If a score is NaN.
pub fn best_partners(scores: MatRef<'_, f64>) -> Result<Vec<Option<usize>>, ArrayError> {
    let (rows, columns) =
        lsap::solve(scores.nrows(), scores.ncols(), &vectorize(scores.transpose()), true)
            .map_err(|_| LinalgError::NotFinite("matching components"))?;
    let mut partners = vec![None; scores.nrows()];
    rows.into_iter().zip(columns).for_each(|(row, column)| partners[row] = Some(column));
    Ok(partners)
}
