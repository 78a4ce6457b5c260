//! Orthogonal rotation to simple structure.

use faer::{Mat, MatRef};

use crate::error::{LinalgError, require_finite, require_shapes};
use crate::products::product;

const NAME: &str = "an orthomax rotation";

/// A matrix whose columns are to be made simple, as one term of the criterion
///
/// ```text
/// weight · Σᵣ ( Σᵢ a[i,r]⁴ - (gamma / rows) (Σᵢ a[i,r]²)² )
/// ```
#[derive(Clone, Copy, Debug)]
pub struct OrthomaxTerm<'a> {
    /// The matrix.
    pub matrix: MatRef<'a, f64>,
    /// 0 for quartimax, 1 for varimax.
    pub gamma: f64,
    /// Its weight among the terms.
    pub weight: f64,
}

impl OrthomaxTerm<'_> {
    /// Returns the term's value.
    pub fn value(&self) -> f64 {
        let of_column = |column: faer::ColRef<'_, f64>| {
            let fourth: f64 = column.iter().map(|a| a.powi(4)).sum();
            fourth - self.gamma / column.nrows() as f64 * column.squared_norm_l2().powi(2)
        };
        self.weight * self.matrix.col_iter().map(of_column).sum::<f64>()
    }

    /// Turning columns `r` and `s` by `φ` changes the term by `(x cos 4φ + y sin 4φ - x) / 4`.
    fn plane(&self, matrix: &Mat<f64>, r: usize, s: usize) -> [f64; 2] {
        let [mut sum_u, mut sum_v, mut x, mut y] = [0.0; 4];
        for (a, b) in matrix.col_as_slice(r).iter().zip(matrix.col_as_slice(s)) {
            let (u, v) = (a * a - b * b, 2.0 * a * b);
            (sum_u, sum_v, x, y) = (sum_u + u, sum_v + v, x + u * u - v * v, y + 2.0 * u * v);
        }
        let share = self.gamma / matrix.nrows().max(1) as f64;
        [x - share * (sum_u * sum_u - sum_v * sum_v), y - share * 2.0 * sum_u * sum_v]
            .map(|z| self.weight * z)
    }
}

/// Improves `rotation` so that the terms, each multiplied by it, have a greater sum. It turns every pair
/// of columns once by its best angle, so the sum never falls.
///
/// # Errors
///
/// If a term's columns are not the rotation's rows, or a value is not finite.
///
/// # References
///
/// Kaiser (1958), *Psychometrika* 23(3), 187–200. Kiers (1998), *J. Classification* 15, 245–263.
pub fn orthomax_sweep(
    terms: &[OrthomaxTerm<'_>],
    rotation: &mut Mat<f64>,
) -> Result<(), LinalgError> {
    require_shapes(rotation.nrows() == rotation.ncols(), NAME, rotation.shape(), rotation.shape())?;
    let rotate = |term: &OrthomaxTerm<'_>| product(term.matrix, rotation.as_ref());
    let mut rotated: Vec<_> = terms.iter().map(rotate).collect::<Result<_, _>>()?;
    for (r, s) in (0..rotation.ncols()).flat_map(|s| (0..s).map(move |r| (r, s))) {
        let planes = terms.iter().zip(&rotated).map(|(term, matrix)| term.plane(matrix, r, s));
        let [x, y] = planes.fold([0.0; 2], |sum, plane| [sum[0] + plane[0], sum[1] + plane[1]]);
        let (sin, cos) = (y.atan2(x) / 4.0).sin_cos();
        for matrix in rotated.iter_mut().chain([&mut *rotation]) {
            for i in 0..matrix.nrows() {
                let (a, b) = (matrix[(i, r)], matrix[(i, s)]);
                (matrix[(i, r)], matrix[(i, s)]) = (cos * a + sin * b, cos * b - sin * a);
            }
        }
    }
    require_finite(rotation.as_ref(), NAME)
}
