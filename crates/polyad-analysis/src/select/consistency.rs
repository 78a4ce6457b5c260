//! Core consistency (Bro and Kiers 2003).

use polyad_array::{ArrayError, ArrayView, CpModel, Mat, Mode};
use polyad_linalg::{gram, least_squares, numerical_rank, unit_columns};

use crate::AnalysisError;
use crate::residuals::difference;

/// Returns `100 (1 - Σ (g - δ)² / rank)`, where `g` is the least-squares Tucker core for the model's loadings and `δ`
/// the core that CP assumes. It is 100 if the components do not interact.
///
/// The figure depends on scaling, so the sizes of the components are put in mode A. Missing cells are filled from the
/// model. There is no figure if some loadings are dependent, as when the rank exceeds the levels of a mode.
///
/// # Errors
///
/// If the shapes differ.
pub fn core_consistency(
    model: &CpModel,
    data: &ArrayView<'_>,
) -> Result<Option<f64>, AnalysisError> {
    ArrayError::require_shape("the data", model.shape(), data.shape())?;
    let (model, rank) = (model.with_missing_as_zero(), model.rank());
    let mut excess = difference(data, model.to_array()?).map(|x| if x.is_nan() { 0.0 } else { x });
    for mode in model.modes() {
        let loadings = unit_columns(model.factor(mode));
        if numerical_rank(loadings.as_ref())? < rank {
            return Ok(None);
        }
        let inverse = least_squares(gram(loadings.as_ref()).as_ref(), loadings.transpose())?;
        let sizes = if mode == Mode::A { model.weights() } else { vec![1.0; rank] };
        excess = excess.mode_product(
            mode,
            Mat::from_fn(rank, inverse.ncols(), |r, i| inverse[(r, i)] / sizes[r]).as_ref(),
        )?;
    }
    Ok(Some(100.0 * (1.0 - excess.sum_of_squares() / rank as f64)))
}
