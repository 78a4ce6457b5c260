//! Matching the components of two models.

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
        let table = reference.congruences(self)?;
        let row_major = polyad_linalg::vectorize(table.transpose());
        let (rows, columns) = lsap::solve(table.nrows(), table.ncols(), &row_major, true)
            .map_err(|_| polyad_linalg::LinalgError::NotFinite("matching components"))?;
        let mut alignment = Alignment {
            partners: vec![None; reference.rank],
            congruences: vec![0.0; reference.rank],
        };
        for (row, column) in rows.into_iter().zip(columns) {
            alignment.partners[row] = Some(column);
            alignment.congruences[row] = table[(row, column)];
        }
        Ok(alignment)
    }
}
