//! Smaller and sparser models that are unique exactly if a given one is (Tendeiro 2010, Lemmas 1-3).

use polyad_array::{CpModel, Mat, MatRef};
use polyad_linalg::{LinalgError, column_space, echelon_form};

use crate::TheoryError;

fn each_mode(
    model: &CpModel,
    change: impl Fn(MatRef<'_, f64>) -> Result<Mat<f64>, LinalgError>,
) -> Result<CpModel, TheoryError> {
    let known = model.with_missing_as_zero();
    let changed = |mode| {
        let mut factor = change(known.factor(mode))?;
        factor.resize_with(factor.nrows().max(1), model.rank(), |_, _| 0.0);
        Ok(factor)
    };
    Ok(CpModel::new(&known.modes().map(changed).collect::<Result<Vec<_>, LinalgError>>()?)?)
}

/// Returns the model in an orthonormal basis of each mode's columns, so that its loadings have full row rank.
/// Uniqueness, ranks, k-ranks and cosines stay as they are.
///
/// # Errors
///
/// If a loading is not finite.
pub fn reduce(model: &CpModel) -> Result<CpModel, TheoryError> {
    each_mode(model, |factor| Ok(column_space(factor)?.transpose() * factor))
}

/// Like [`reduce`], in a basis made of each mode's own columns: up to their order, the loadings are `[I | B]`.
///
/// # Errors
///
/// If a loading is not finite.
pub fn reduce_to_identity(model: &CpModel) -> Result<CpModel, TheoryError> {
    each_mode(model, |factor| Ok(echelon_form(factor)?.0))
}
