//! The normal matrices of a weighted CP update.

use polyad_array::{CpModel, Mode, Mttkrp};
use polyad_linalg::kernel::dot;

use crate::FitError;
use crate::engine::{NormalEquations, Patterns};

/// The Gram matrix of each row under weights. For mode A of three,
///
/// ```text
/// Gᵢ[r,s] = Σⱼₖ w[i,j,k] (b[j,r] b[j,s]) (c[k,r] c[k,s])
/// ```
///
/// which is the contraction that gives the right-hand sides, applied to the weights and to the products
/// of pairs of columns. Levels with one pattern are summed first.
pub(super) struct WeightedGrams<'a> {
    patterns: &'a Patterns,
    weights: Mttkrp<'a>,
    /// A column per pair `s ≤ r`, and a row per pattern.
    pairs: CpModel,
    packed: Vec<f64>,
}

impl<'a> WeightedGrams<'a> {
    pub(super) fn new(patterns: &'a Patterns, rank: usize) -> Result<Self, FitError> {
        let pairs = CpModel::zeros(patterns.distinct.shape(), rank * (rank + 1) / 2)?;
        Ok(Self { patterns, weights: Mttkrp::new(&patterns.distinct), pairs, packed: Vec::new() })
    }

    pub(super) fn notice(&mut self, model: &CpModel, mode: Mode) {
        let columns = model.columns(mode);
        let pairs = columns
            .clone()
            .enumerate()
            .flat_map(|(r, first)| columns.clone().take(r + 1).map(move |second| (first, second)));
        for (sums, (first, second)) in self.pairs.columns_mut(mode).zip(pairs) {
            let Some(patterns) = self.patterns.of_levels(mode) else {
                sums[0] = dot(first, second);
                continue;
            };
            sums.fill(0.0);
            patterns.iter().zip(first).zip(second).for_each(|((&p, a), b)| sums[p] += a * b);
        }
    }

    pub(super) fn compute(
        &mut self,
        mode: Mode,
        equations: &mut NormalEquations<'_>,
    ) -> Result<(), FitError> {
        let count = self.pairs.shape()[mode.index()];
        self.packed.resize(count * self.pairs.rank(), 0.0);
        self.weights.compute(&self.pairs, mode, &mut self.packed)?;
        equations.unpack_grams(&self.packed);
        Ok(())
    }
}
