//! One mode's update from its normal equations, under its constraints.

use polyad_linalg::kernel::{add_scaled, dot, multiply_add, norm, scale};
use polyad_linalg::{Bounds, Mat, MatMut, MatRef, NormalSolver, polar_factor, unimodal_regression};

use super::NormalEquations;
use crate::FitError;
use crate::constraint::Rules;

/// Leaves `loadings` within the rules and, if they were within them before, no higher in loss. Free and
/// non-negative loadings reach their exact minimum.
pub(crate) fn update(
    solver: &mut NormalSolver,
    rules: &Rules,
    equations: &mut NormalEquations<'_>,
    loadings: &mut [f64],
) -> Result<(), FitError> {
    equations.hold_idle_columns(loadings);
    if rules.fixed.is_some() {
        Ok(())
    } else if rules.orthogonal {
        orthogonal(equations, loadings)
    } else if rules.unimodal {
        by_columns(rules, equations, loadings)
    } else if rules.is_free() && equations.patterns.is_none() {
        solver.share_gram(&equations.grams)?;
        Ok(solver.solve_shared(&equations.rhs, loadings)?)
    } else {
        let bounds = Bounds { non_negative: rules.non_negative, zeros: None };
        Ok(solver.solve_each(
            |level| equations.gram_values(level),
            bounds,
            &equations.rhs,
            loadings,
        )?)
    }
}

/// With the other columns held, a column's normal matrix is diagonal: it is a weighted regression.
fn by_columns(
    rules: &Rules,
    equations: &NormalEquations<'_>,
    loadings: &mut [f64],
) -> Result<(), FitError> {
    let levels = equations.levels;
    for r in 0..equations.rank {
        let mut weights: Vec<_> = (0..levels).map(|i| equations.gram(i)[(r, r)]).collect();
        // A level that the data do not reach stays where it is, if the constraint lets it.
        let floor = (1e-14 * weights.iter().copied().fold(0.0, f64::max)).max(f64::MIN_POSITIVE);
        weights.iter_mut().for_each(|weight| *weight = weight.max(floor));
        let target: Vec<_> = (0..levels)
            .map(|i| loadings[r * levels + i] + equations.slope(loadings, i, r) / weights[i])
            .collect();
        let column = unimodal_regression(&target, &weights, rules.non_negative)?;
        loadings[r * levels..][..levels].copy_from_slice(&column);
    }
    Ok(())
}

/// Writes the loadings as `Q D`, with `QᵀQ = I` and `D` diagonal. With one Gram matrix, the loss is
/// `Σ d² G[r,r] - 2 d qᵀm`: `Q` is the polar factor of `M D`, and `D` follows. With several, the same
/// step is taken on a bound that touches the loss at the current loadings (Kiers 1997).
fn orthogonal(equations: &NormalEquations<'_>, loadings: &mut [f64]) -> Result<(), FitError> {
    let (levels, rank) = (equations.levels, equations.rank);
    // A level that the data do not reach could otherwise absorb any lack of orthogonality.
    for level in (0..levels).filter(|&level| equations.is_unobserved(level)) {
        loadings[level..].iter_mut().step_by(levels).for_each(|x| *x = 0.0);
    }
    let bound = upper_gram(equations);
    let mut rhs = vec![0.0; levels * rank];
    equations.descent(loadings, &mut rhs);
    let current = MatRef::from_column_major_slice(loadings, levels, rank);
    let out = MatMut::from_column_major_slice_mut(&mut rhs, levels, rank);
    multiply_add(out, 1.0, current, bound.as_ref());

    let lengths: Vec<_> = loadings.chunks_exact(levels).map(norm).collect();
    let pull = Mat::from_fn(levels, rank, |i, r| rhs[r * levels + i] * lengths[r]);
    let directions = polar_factor(pull.as_ref())?;
    let columns = loadings.chunks_exact_mut(levels).zip(rhs.chunks_exact(levels));
    for (r, (column, rhs)) in columns.enumerate() {
        column.copy_from_slice(directions.col_as_slice(r));
        scale(column, dot(column, rhs) / bound[(r, r)]);
    }
    Ok(())
}

/// Returns a matrix that exceeds every row's Gram matrix by a positive semidefinite one: their mean,
/// with the diagonal raised until each difference is diagonally dominant after scaling.
fn upper_gram(equations: &NormalEquations<'_>) -> Mat<f64> {
    let (rank, grams) = (equations.rank, equations.all_grams());
    let mut mean = vec![0.0; rank * rank];
    grams.clone().for_each(|gram| add_scaled(&mut mean, 1.0 / grams.len() as f64, gram));
    let roots: Vec<_> = (0..rank).map(|r| mean[r * rank + r].sqrt()).collect();
    let excess = |gram: &[f64], r: usize| -> f64 {
        let gap = |s: usize| gram[r * rank + s] - mean[r * rank + s];
        (0..rank).map(|s| if s == r { gap(s) } else { gap(s).abs() * roots[r] / roots[s] }).sum()
    };
    let raise = |r: usize| grams.clone().map(|gram| excess(gram, r)).fold(0.0, f64::max);
    Mat::from_fn(rank, rank, |r, s| mean[r * rank + s] + if r == s { raise(r) } else { 0.0 })
}
