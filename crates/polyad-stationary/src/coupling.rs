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
use polyad_linalg::kernel::{multiply, multiply_add};
use polyad_linalg::{
    Bounds, LinalgError, Mat, MatMut, MatRef, NormalSolver, ReborrowMut, gram, vectorize,
};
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
                let products = model.modes().map(|mode| model.factor(mode)).map(|x| {
                    Mat::from_fn(x.nrows(), columns.len(), |i, c| {
                        x[(i, columns[c].0)] * x[(i, columns[c].1)]
                    })
                });
                let products = CpModel::new(&products.collect::<Vec<_>>())?;
                products
                    .contract_to_pairs(&uneven.weights, pairs)?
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
        let ([rows, columns], rank) =
            (self.cells.modes().map(|mode| model.factor(mode)), model.rank());
        let overlaps: Vec<_> = match &self.overlaps {
            Overlaps::Even(_) => Vec::new(),
            Overlaps::Uneven(weights) => weights.slices().collect(),
        };
        let slices: Vec<_> = self.cells.slices_mut().enumerate().collect();
        let least = TASK_VALUES.div_ceil(rows.nrows() * columns.nrows());
        slices.into_par_iter().with_min_len(least).for_each(|(a, mut slice)| {
            match &self.overlaps {
                Overlaps::Even(overlap) => {
                    let scaled =
                        Mat::from_fn(rows.nrows(), rank, |i, b| rows[(i, b)] * overlap[(a, b)]);
                    multiply_add(slice, -1.0, scaled.as_ref(), columns.transpose());
                }
                Overlaps::Uneven(_) => {
                    for (b, j) in (0..rank).flat_map(|b| (0..columns.nrows()).map(move |j| (b, j)))
                    {
                        let weights = overlaps[a.max(b) * (a.max(b) + 1) / 2 + a.min(b)].col(j);
                        let (cells, factor) =
                            (slice.rb_mut().col_mut(j).iter_mut(), columns[(j, b)]);
                        cells
                            .zip(weights.iter())
                            .zip(rows.col(b).iter())
                            .for_each(|((e, w), x)| *e -= w * x * factor);
                    }
                }
            }
        });
    }

    /// Multiplies matrix `s`, with its rows along `mode`, by the `width` columns from `s * width` of `vectors`.
    fn times(slices: &PairSlices, mode: Mode, vectors: MatRef<'_, f64>, width: usize) -> Mat<f64> {
        let turn = |slice| if slices.modes()[0] == mode { slice } else { MatRef::transpose(slice) };
        let matrices: Vec<_> = slices.slices().map(turn).collect();
        let mut out = Mat::zeros(matrices[0].nrows(), vectors.ncols());
        let least = TASK_VALUES.div_ceil(out.nrows() * vectors.nrows());
        let columns: Vec<_> = out.col_iter_mut().enumerate().collect();
        columns.into_par_iter().with_min_len(least * width).for_each(|(c, column)| {
            multiply(column.as_mat_mut(), matrices[c / width], vectors.subcols(c, 1));
        });
        out
    }

    /// Returns the matrix whose column `a` is `Eᵃ vectors[:,a]`, with a row per level of `mode`.
    pub(crate) fn contract(&self, mode: Mode, vectors: MatRef<'_, f64>) -> Mat<f64> {
        Self::times(&self.cells, mode, vectors, 1)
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
                let products = Mat::from_fn(partner.nrows(), pairs.len(), |j, c| {
                    partner[(j, pairs[c].0)] * partner[(j, pairs[c].1)]
                });
                let packed = Self::times(weights, mode, products.as_ref(), 1);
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
        mut out: MatMut<'_, f64>,
    ) {
        let (own, other, rank) = (model.factor(mode), model.factor(partner), model.rank());
        out -= self.contract(mode, step);
        match &self.overlaps {
            Overlaps::Even(overlap) => {
                let moved = step.transpose() * other;
                let mixed = Mat::from_fn(rank, rank, |b, a| overlap[(a, b)] * moved[(b, a)]);
                multiply_add(out, 1.0, own, mixed.as_ref());
            }
            Overlaps::Uneven(weights) => {
                let both: Vec<_> =
                    component_pairs(rank).flat_map(|(a, b)| [(a, b), (b, a)]).collect();
                let products = Mat::from_fn(other.nrows(), both.len(), |j, c| {
                    other[(j, both[c].0)] * step[(j, both[c].1)]
                });
                let images = Self::times(weights, mode, products.as_ref(), 2);
                for (&(a, b), image) in both.iter().zip(images.col_iter()) {
                    let share = if a == b { 0.5 } else { 1.0 };
                    let terms = own.col(b).iter().zip(image.iter());
                    out.rb_mut()
                        .col_mut(a)
                        .iter_mut()
                        .zip(terms)
                        .for_each(|(out, (x, y))| *out += share * x * y);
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
