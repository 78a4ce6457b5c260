//! Seeded random matrices and arrays, for starts and simulations.

use polyad_linalg::{Mat, cholesky, orthonormal_basis, product};
use rand::{Rng, RngExt};
use rand_distr::StandardNormal;

use crate::{Array, ArrayError};

/// Returns a draw from the standard normal distribution.
pub fn normal(random: &mut impl Rng) -> f64 {
    random.sample(StandardNormal)
}

/// Returns a draw from the uniform distribution between `low` and `high`.
pub fn uniform(random: &mut impl Rng, low: f64, high: f64) -> f64 {
    low + (high - low) * random.random::<f64>()
}

/// Fills `out` with 1 and -1, each as likely as the other.
pub fn fill_signs(random: &mut impl Rng, out: &mut [f64]) {
    for run in out.chunks_mut(64) {
        let bits = random.next_u64();
        run.iter_mut()
            .enumerate()
            .for_each(|(k, x)| *x = f64::from_bits(1.0_f64.to_bits() | (bits >> k) << 63));
    }
}

/// Returns a matrix of independent standard normal draws.
pub fn normal_matrix(random: &mut impl Rng, rows: usize, columns: usize) -> Mat<f64> {
    Mat::from_fn(rows, columns, |_, _| normal(random))
}

/// Returns an array of independent standard normal draws.
///
/// # Errors
///
/// If the shape is invalid.
pub fn normal_array(random: &mut impl Rng, shape: &[usize]) -> Result<Array, ArrayError> {
    Array::from_fn(shape, |_| normal(random))
}

/// Returns random unit columns with the same `cosine` between every pair.
///
/// # Errors
///
/// If there are more columns than rows, or `cosine` is not in `[0, 1)`.
pub fn congruent_columns(
    random: &mut impl Rng,
    rows: usize,
    columns: usize,
    cosine: f64,
) -> Result<Mat<f64>, ArrayError> {
    if columns > rows || !(0.0..1.0).contains(&cosine) {
        return Err(ArrayError::InvalidSetting(format!(
            "{columns} columns of length {rows} cannot have cosine {cosine}: they need at least as \
             many rows as columns, and a cosine from 0 to just under 1"
        )));
    }
    let gram = Mat::from_fn(columns, columns, |r, s| if r == s { 1.0 } else { cosine });
    let basis = orthonormal_basis(normal_matrix(random, rows, columns).as_ref())?;
    Ok(product(basis.as_ref(), cholesky(gram.as_ref())?.transpose())?)
}
