//! The least-squares problem of one mode, with the others held.

use polyad_linalg::kernel::{add_scaled, dot, multiply_add, scale};
use polyad_linalg::{Mat, MatMut, MatRef, gram, vectorize};

/// A weight that no sum notices, but whose square does not underflow.
const FEATHER: f64 = 1e-100;

/// The loss as a function of one mode's loadings, up to a constant:
///
/// ```text
/// Σᵢ aᵢᵀ Gᵢ aᵢ - 2 aᵢᵀ mᵢ
/// ```
///
/// where `aᵢ` is the row of level `i`. With complete data all rows share one `G`; otherwise rows with the
/// same pattern of weights do. Loadings and right-hand sides are column-major slices.
#[derive(Clone, Debug)]
pub(crate) struct NormalEquations<'a> {
    pub(crate) levels: usize,
    pub(crate) rank: usize,
    pub(crate) rhs: Vec<f64>,
    /// One symmetric matrix per pattern.
    pub(crate) grams: Vec<f64>,
    /// The pattern of each level, unless there is only one.
    pub(crate) patterns: Option<&'a [usize]>,
    /// For a smooth mode, the matrix `P` of the further term `tr(AᵀDᵀD A P)`, where `D` takes second
    /// differences. [`slope`](Self::slope) and [`descent`](Self::descent) leave that term out.
    pub(crate) roughness: Option<Vec<f64>>,
}

impl<'a> NormalEquations<'a> {
    pub(crate) fn zeros(levels: usize, rank: usize, patterns: Option<&'a [usize]>) -> Self {
        let count = patterns.and_then(|of_level| of_level.iter().max()).map_or(1, |last| last + 1);
        let (rhs, grams) = (vec![0.0; levels * rank], vec![0.0; count * rank * rank]);
        Self { levels, rank, rhs, grams, patterns, roughness: None }
    }

    pub(crate) fn gram_values(&self, level: usize) -> &[f64] {
        let (pattern, size) = (self.patterns.map_or(0, |of| of[level]), self.rank * self.rank);
        &self.grams[pattern * size..][..size]
    }

    pub(crate) fn gram(&self, level: usize) -> MatRef<'_, f64> {
        MatRef::from_column_major_slice(self.gram_values(level), self.rank, self.rank)
    }

    pub(crate) fn is_unobserved(&self, level: usize) -> bool {
        (0..self.rank).all(|r| self.gram(level)[(r, r)] <= FEATHER)
    }

    pub(crate) fn all_grams(&self) -> impl ExactSizeIterator<Item = &[f64]> + Clone {
        self.grams.chunks_exact(self.rank * self.rank)
    }

    /// Returns entry `(level, r)` of [`descent`](Self::descent).
    pub(crate) fn slope(&self, loadings: &[f64], level: usize, r: usize) -> f64 {
        let gram = &self.gram_values(level)[r * self.rank..][..self.rank];
        let row = loadings[level..].iter().step_by(self.levels);
        self.rhs[r * self.levels + level] - gram.iter().zip(row).map(|(g, a)| g * a).sum::<f64>()
    }

    /// Writes the rows `mᵢ - Gᵢ aᵢ`: half the gradient, pointing downhill.
    pub(crate) fn descent(&self, loadings: &[f64], out: &mut [f64]) {
        let (levels, rank) = (self.levels, self.rank);
        if self.patterns.is_none() {
            out.copy_from_slice(&self.rhs);
            let loadings = MatRef::from_column_major_slice(loadings, levels, rank);
            let out = MatMut::from_column_major_slice_mut(out, levels, rank);
            return multiply_add(out, -1.0, loadings, self.gram(0));
        }
        for (r, column) in out.chunks_exact_mut(levels).enumerate() {
            column.iter_mut().enumerate().for_each(|(i, out)| *out = self.slope(loadings, i, r));
        }
    }

    /// Returns by how much the loss at `loadings` is below that at zero.
    pub(crate) fn explained(&self, loadings: &[f64]) -> f64 {
        let mut descent = vec![0.0; loadings.len()];
        self.descent(loadings, &mut descent);
        let penalty = self.roughness.as_ref().map_or(0.0, |metric| {
            let own = roughness_of(
                MatRef::from_column_major_slice(loadings, self.levels, self.rank),
                1.0,
            );
            dot(&vectorize(own.as_ref()), metric)
        });
        dot(loadings, &self.rhs) + dot(loadings, &descent) - penalty
    }

    /// Sets the Gram matrices from a column per pair `s ≤ r` and a row per pattern.
    pub(crate) fn unpack_grams(&mut self, packed: &[f64]) {
        let (rank, count) = (self.rank, self.all_grams().len());
        let pairs = (0..rank).flat_map(|r| (0..=r).map(move |s| (r, s)));
        for ((r, s), column) in pairs.zip(packed.chunks_exact(count)) {
            for (gram, &value) in self.grams.chunks_exact_mut(rank * rank).zip(column) {
                (gram[r * rank + s], gram[s * rank + r]) = (value, value);
            }
        }
    }

    /// Adds `scale * gram` to every row's Gram matrix.
    pub(crate) fn add_to_grams(&mut self, scale: f64, gram: &[f64]) {
        self.grams.chunks_exact_mut(gram.len()).for_each(|own| add_scaled(own, scale, gram));
    }

    /// Shortens the step from `loadings` to the free minimum to `1 / (1 + damping)` of its length.
    pub(crate) fn damp(&mut self, loadings: &[f64], damping: f64) {
        let mut descent = vec![0.0; loadings.len()];
        self.descent(loadings, &mut descent);
        scale(&mut self.grams, 1.0 + damping);
        scale(&mut self.rhs, 1.0 + damping);
        add_scaled(&mut self.rhs, -damping, &descent);
    }

    /// Returns each component's own weighted sum of squares.
    pub(crate) fn parts(&self, loadings: &[f64]) -> Vec<f64> {
        let part = |(r, column): (usize, &[f64])| {
            column.iter().enumerate().map(|(i, a)| a * a * self.gram(i)[(r, r)]).sum()
        };
        loadings.chunks_exact(self.levels).enumerate().map(part).collect()
    }

    /// Ties each column that has no effect, because its component is zero in another mode, to its current
    /// values. An update then keeps it instead of zeroing it, and the component can come back.
    pub(crate) fn hold_idle_columns(&mut self, loadings: &[f64]) {
        let (levels, rank) = (self.levels, self.rank);
        for r in 0..rank {
            if self.all_grams().all(|gram| gram[r * rank + r] == 0.0) {
                self.grams
                    .chunks_exact_mut(rank * rank)
                    .for_each(|gram| gram[r * rank + r] = FEATHER);
                (r * levels..(r + 1) * levels).for_each(|at| self.rhs[at] = FEATHER * loadings[at]);
            }
        }
    }
}

/// Returns `strength` times the Gram matrix of the second differences of the columns.
pub(crate) fn roughness_of(loadings: MatRef<'_, f64>, strength: f64) -> Mat<f64> {
    let second =
        |i: usize, r: usize| loadings[(i, r)] - 2.0 * loadings[(i + 1, r)] + loadings[(i + 2, r)];
    let rows = loadings.nrows().saturating_sub(2);
    gram(Mat::from_fn(rows, loadings.ncols(), |i, r| strength.sqrt() * second(i, r)).as_ref())
}
