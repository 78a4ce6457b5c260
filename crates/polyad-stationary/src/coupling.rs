//! The blocks of the Hessian in all modes' loadings.
//!
//! Contract the weighted residuals with column `a` of all modes but `n` and `m`, and call the matrix `Eᵃ`.
//! Contract the weights likewise with the products of columns `a` and `b`, and call it `Wᵃᵇ`. Then
//!
//! ```text
//! gₙ[:,a]             = -2 Eᵃ Aₘ[:,a]
//! Hₙₙ[(i,a),(i,b)]    =  2 Σⱼ Wᵃᵇ[i,j] Aₘ[j,a] Aₘ[j,b]
//! Hₙₘ[(i,a),(j,b)]    =  2 Wᵃᵇ[i,j] Aₙ[i,b] Aₘ[j,a] - 2 δₐᵦ Eᵃ[i,j]
//! ```
//!
//! With equal weights, each `Wᵃᵇ` is one number. This module works with half of each block.

use polyad_array::{ArrayError, CpModel, Mode, PairSlices};
use polyad_linalg::kernel::{add_scaled, multiply_add};
use polyad_linalg::{Bounds, LinalgError, Mat, MatMut, MatRef, NormalSolver, gram, vectorize};
use rayon::prelude::*;

use crate::problem::Problem;

/// The numbers that a product must read to be worth a second thread.
const TASK_VALUES: usize = 1 << 16;

enum Overlaps {
    Even(Mat<f64>),
    /// A matrix for each of [`component_pairs`].
    Uneven(PairSlices),
}

/// What the Hessian needs of two modes.
pub(crate) struct Coupling {
    /// The contracted data, and after [`subtract`](Self::subtract) the contracted residuals.
    cells: PairSlices,
    overlaps: Overlaps,
}

fn component_pairs(rank: usize) -> impl Iterator<Item = (usize, usize)> {
    (0..rank).flat_map(|a| (0..=a).map(move |b| (a, b)))
}

/// Multiplies the listed columns of two matrices elementwise. If the weights have one level in their mode, the
/// rows are added up.
fn column_products(
    [x, y]: [MatRef<'_, f64>; 2],
    columns: &[(usize, usize)],
    levels: usize,
) -> Mat<f64> {
    if levels == 1 {
        let inner = x.transpose() * y;
        return Mat::from_fn(1, columns.len(), |_, c| inner[columns[c]]);
    }
    Mat::from_fn(levels, columns.len(), |i, c| x[(i, columns[c].0)] * y[(i, columns[c].1)])
}

/// Adds `factor * x * w` elementwise. A `w` with one entry stands for every level.
fn add_product(out: &mut [f64], factor: f64, x: &[f64], w: &[f64]) {
    match w {
        [only] => add_scaled(out, factor * only, x),
        _ => out.iter_mut().zip(x).zip(w).for_each(|((out, x), w)| *out += factor * x * w),
    }
}

/// Returns the elementwise products of the Gram matrices of the modes that `keep` accepts.
pub(crate) fn gram_product(model: &CpModel, keep: impl Fn(&Mode) -> bool) -> Mat<f64> {
    let grams: Vec<_> = model.modes().filter(keep).map(|mode| gram(model.factor(mode))).collect();
    Mat::from_fn(model.rank(), model.rank(), |a, b| grams.iter().map(|gram| gram[(a, b)]).product())
}

impl Coupling {
    pub(crate) fn of_pairs(
        problem: &Problem<'_>,
        model: &CpModel,
        pairs: &[[Mode; 2]],
    ) -> Result<Vec<Self>, ArrayError> {
        let overlaps: Vec<_> = match &problem.uneven {
            None => pairs
                .iter()
                .map(|pair| Overlaps::Even(gram_product(model, |mode| !pair.contains(mode))))
                .collect(),
            Some(uneven) => {
                let columns: Vec<_> = component_pairs(model.rank()).collect();
                let products = model.modes().zip(uneven.pattern.shape()).map(|(mode, &levels)| {
                    column_products([model.factor(mode); 2], &columns, levels)
                });
                let products = CpModel::new(&products.collect::<Vec<_>>())?;
                products
                    .contract_to_pairs(&uneven.pattern, pairs)?
                    .into_iter()
                    .map(Overlaps::Uneven)
                    .collect()
            }
        };
        let cells = model.contract_to_pairs(problem.weighted_cells(), pairs)?;
        Ok(cells
            .into_iter()
            .zip(overlaps)
            .map(|(cells, overlaps)| Self { cells, overlaps })
            .collect())
    }

    /// Returns the other mode, if `mode` is one of the two.
    pub(crate) fn partner(&self, mode: Mode) -> Option<Mode> {
        let [first, second] = self.cells.modes();
        [(first, second), (second, first)]
            .into_iter()
            .find_map(|(own, other)| (own == mode).then_some(other))
    }

    /// Turns the contracted data into contracted residuals.
    pub(crate) fn subtract(&mut self, model: &CpModel) {
        let (modes @ [first, second], rank) = (self.cells.modes(), model.rank());
        let [rows, columns] = modes.map(|mode| model.factor(mode));
        let slices: Vec<_> = self.cells.slices_mut().enumerate().collect();
        let least = TASK_VALUES.div_ceil(rows.nrows() * columns.nrows());
        slices.into_par_iter().with_min_len(least).for_each(|(a, slice)| match &self.overlaps {
            Overlaps::Even(overlap) => {
                let scaled =
                    Mat::from_fn(rows.nrows(), rank, |i, b| rows[(i, b)] * overlap[(a, b)]);
                let slice =
                    MatMut::from_column_major_slice_mut(slice, rows.nrows(), columns.nrows());
                multiply_add(slice, -1.0, scaled.as_ref(), columns.transpose());
            }
            Overlaps::Uneven(weights) => {
                let with_a = component_pairs(rank)
                    .zip(weights.slices())
                    .filter(|((r, s), _)| *r == a || *s == a);
                for ((_, overlap), (x, y)) in
                    with_a.zip(model.columns(first).zip(model.columns(second)))
                {
                    let each = overlap.chunks_exact(weights.levels_across(second)).cycle().zip(y);
                    slice
                        .chunks_exact_mut(x.len())
                        .zip(each)
                        .for_each(|(cells, (w, y))| add_product(cells, -y, x, w));
                }
            }
        });
    }

    /// Returns the matrix whose column `a` is `Eᵃ vectors[:,a]`, with a row per level of `mode`.
    pub(crate) fn contract(&self, mode: Mode, vectors: MatRef<'_, f64>) -> Mat<f64> {
        self.cells.times(mode, vectors)
    }

    /// Returns half the diagonal block of `mode`, given the loadings of its partner.
    pub(crate) fn row_grams(&self, mode: Mode, partner: MatRef<'_, f64>) -> RowGrams {
        let rank = partner.ncols();
        let values = match &self.overlaps {
            Overlaps::Even(overlap) => {
                let own = gram(partner);
                vectorize(Mat::from_fn(rank, rank, |a, b| overlap[(a, b)] * own[(a, b)]).as_ref())
            }
            Overlaps::Uneven(weights) => {
                let pairs: Vec<_> = component_pairs(rank).collect();
                let products = column_products([partner; 2], &pairs, weights.levels_across(mode));
                let packed = weights.times(mode, products.as_ref());
                let mut values = vec![0.0; packed.nrows() * rank * rank];
                for (gram, row) in values.chunks_exact_mut(rank * rank).zip(packed.row_iter()) {
                    for (&(a, b), &value) in pairs.iter().zip(row.iter()) {
                        (gram[a * rank + b], gram[b * rank + a]) = (value, value);
                    }
                }
                values
            }
        };
        RowGrams { rank, values }
    }

    /// Adds half of `Hₙₘ Vₘ` to `out`, where `n` is `mode` and `m` is `partner`.
    pub(crate) fn apply(
        &self,
        model: &CpModel,
        [mode, partner]: [Mode; 2],
        step: MatRef<'_, f64>,
        out: &mut Mat<f64>,
    ) {
        let (own, other, rank) = (model.factor(mode), model.factor(partner), model.rank());
        *out -= self.contract(mode, step);
        match &self.overlaps {
            Overlaps::Even(overlap) => {
                let moved = step.transpose() * other;
                let mixed = Mat::from_fn(rank, rank, |b, a| overlap[(a, b)] * moved[(b, a)]);
                multiply_add(out.as_mut(), 1.0, own, mixed.as_ref());
            }
            Overlaps::Uneven(weights) => {
                let both: Vec<_> =
                    component_pairs(rank).flat_map(|(a, b)| [(a, b), (b, a)]).collect();
                let products = column_products([other, step], &both, weights.levels_across(mode));
                let images = weights.times(mode, products.as_ref());
                let columns: Vec<_> = model.columns(mode).collect();
                for (c, &(a, b)) in both.iter().enumerate() {
                    // A pair of equal components is listed twice.
                    let share = if a == b { 0.5 } else { 1.0 };
                    add_product(out.col_as_slice_mut(a), share, columns[b], images.col_as_slice(c));
                }
            }
        }
    }
}

/// Half the diagonal block of a mode: a small Gram matrix per level, or one for all.
pub(crate) struct RowGrams {
    rank: usize,
    values: Vec<f64>,
}

impl RowGrams {
    fn is_shared(&self) -> bool {
        self.values.len() == self.rank * self.rank
    }

    fn of(&self, level: usize) -> &[f64] {
        &self.values[if self.is_shared() { 0 } else { level * self.rank * self.rank }..]
            [..self.rank * self.rank]
    }

    pub(crate) fn diagonal(&self, level: usize, component: usize) -> f64 {
        self.of(level)[component * (self.rank + 1)]
    }

    /// Returns each row of `rows` times its Gram matrix.
    pub(crate) fn apply(&self, rows: MatRef<'_, f64>) -> Mat<f64> {
        if self.is_shared() {
            return rows * MatRef::from_column_major_slice(&self.values, self.rank, self.rank);
        }
        Mat::from_fn(rows.nrows(), self.rank, |i, a| {
            self.of(i)[a * self.rank..].iter().zip(rows.row(i).iter()).map(|(g, x)| g * x).sum()
        })
    }

    /// Moves each of `rows` to the solution of its equations, within `bounds`.
    pub(crate) fn solve(
        &self,
        bounds: Bounds<'_>,
        rhs: MatRef<'_, f64>,
        rows: &mut [f64],
    ) -> Result<(), LinalgError> {
        let (mut solver, rhs) = (NormalSolver::new(self.rank), vectorize(rhs));
        if self.is_shared()
            && !bounds.non_negative
            && !bounds.zeros.is_some_and(|zeros| zeros.contains(&true))
        {
            solver.share_gram(&self.values)?;
            return solver.solve_shared(&rhs, rows);
        }
        solver.solve_each(|level| self.of(level), bounds, &rhs, rows)
    }

    /// Returns the solution of each row's equations on the entries that are not `held`.
    pub(crate) fn solve_free(
        &self,
        held: &[bool],
        rhs: MatRef<'_, f64>,
    ) -> Result<Mat<f64>, LinalgError> {
        let mut rows = vec![0.0; held.len()];
        self.solve(Bounds { non_negative: false, zeros: Some(held) }, rhs, &mut rows)?;
        Ok(MatRef::from_column_major_slice(&rows, rhs.nrows(), self.rank).to_owned())
    }
}
