//! Loadings to start from.

use polyad_array::missing_as_zero;
use polyad_array::random::{normal, uniform};
use polyad_linalg::Mat;
use polyad_linalg::kernel::{norm, scale};
use polyad_search::Random;

use crate::constraint::Rules;

impl Rules {
    /// Returns the fixed loadings, scaled to unit columns so that their units do not matter.
    pub(crate) fn unit_fixed(&self) -> Option<Mat<f64>> {
        self.fixed.as_ref().map(|fixed| unit_columns(missing_as_zero(fixed.as_ref())))
    }
}

/// Returns unit columns: the fixed ones, or random ones that are positive if the rules have a sign.
pub(crate) fn random_loadings(
    random: &mut Random,
    rules: &Rules,
    levels: usize,
    rank: usize,
) -> Mat<f64> {
    let draw = |_, _| if rules.has_sign() { uniform(random, 0.0, 1.0) } else { normal(random) };
    rules.unit_fixed().unwrap_or_else(|| unit_columns(Mat::from_fn(levels, rank, draw)))
}

fn unit_columns(mut matrix: Mat<f64>) -> Mat<f64> {
    for r in 0..matrix.ncols() {
        let column = matrix.col_as_slice_mut(r);
        scale(column, norm(column).max(f64::MIN_POSITIVE).recip());
    }
    matrix
}

/// Returns 1 if most of a column's sum of squares is in its positive entries, else -1.
pub(crate) fn lean(column: &[f64]) -> f64 {
    column.iter().map(|x| x * x.abs()).sum::<f64>().signum()
}
