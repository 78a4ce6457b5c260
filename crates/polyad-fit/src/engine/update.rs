//! One mode's update from its normal equations, under its constraints.

use polyad_linalg::kernel::{add_scaled, dot, multiply_add, norm, scale};
use polyad_linalg::{
    Bounds, Mat, MatMut, MatRef, NormalSolver, polar_factor, product, roughness_gradient,
    smooth_regression, unimodal_regression, vectorize,
};

use super::NormalEquations;
use crate::FitError;
use crate::constraint::Rules;

/// Leaves `loadings` within the rules and, if they were within them before, no higher in loss. Where the
/// rows are independent of each other, they reach their exact minimum.
pub(crate) fn update(
    solver: &mut NormalSolver,
    rules: &Rules,
    equations: &mut NormalEquations<'_>,
    loadings: &mut [f64],
) -> Result<(), FitError> {
    equations.hold_idle_columns(loadings);
    let shared = equations.patterns.is_none();
    if rules.fixed.is_some() {
        Ok(())
    } else if rules.orthogonal {
        orthogonal(rules, equations, loadings)
    } else if rules.unimodal || rules.smoothing.is_some() || (rules.subspace.is_some() && !shared) {
        update_by_columns(rules, equations, loadings)
    } else if shared && !rules.non_negative && rules.zeros.is_none() {
        solver.share_gram(&equations.grams)?;
        solver.solve_shared(&equations.rhs, loadings)?;
        if let Some(basis) = &rules.subspace {
            let free = MatRef::from_column_major_slice(loadings, equations.levels, equations.rank);
            let confined = product(basis.as_ref(), product(basis.transpose(), free)?.as_ref())?;
            loadings.copy_from_slice(&vectorize(confined.as_ref()));
        }
        Ok(())
    } else {
        Ok(solver.solve_each(
            |level| equations.gram_values(level),
            rules.bounds(),
            &equations.rhs,
            loadings,
        )?)
    }
}

/// With the other columns held, a column's normal matrix is diagonal: it is a weighted regression.
pub(crate) fn update_by_columns(
    rules: &Rules,
    equations: &NormalEquations<'_>,
    loadings: &mut [f64],
) -> Result<(), FitError> {
    let (levels, rank) = (equations.levels, equations.rank);
    for r in 0..rank {
        let span = r * levels..(r + 1) * levels;
        let mut weights: Vec<_> = (0..levels).map(|i| equations.gram(i)[(r, r)]).collect();
        // A level that the data do not reach stays where it is, if the constraint lets it.
        let floor = (1e-14 * weights.iter().copied().fold(0.0, f64::max)).max(f64::MIN_POSITIVE);
        weights.iter_mut().for_each(|weight| *weight = weight.max(floor));
        let pull =
            |i: usize| weights[i] * loadings[span.start + i] + equations.slope(loadings, i, r);
        let mut rhs: Vec<_> = (0..levels).map(pull).collect();
        let mut penalty = 0.0;
        if let Some(roughness) = &equations.roughness {
            let mut others = vec![0.0; levels];
            for (s, column) in loadings.chunks_exact(levels).enumerate().filter(|(s, _)| *s != r) {
                add_scaled(&mut others, roughness[r * rank + s], column);
            }
            add_scaled(&mut rhs, -1.0, &roughness_gradient(&others));
            penalty = roughness[r * rank + r];
        }
        let bounds = Bounds {
            zeros: rules.zeros.as_ref().map(|zeros| &zeros[span.clone()]),
            ..rules.bounds()
        };
        let column = &mut loadings[span];
        if let Some(basis) = &rules.subspace {
            regress_on_basis(basis.as_ref(), &weights, &rhs, column)?;
        } else if penalty > 0.0 {
            smooth_regression(&weights, &rhs, penalty, bounds, column)?;
        } else if rules.unimodal {
            let target: Vec<_> = rhs.iter().zip(&weights).map(|(m, w)| m / w).collect();
            column.copy_from_slice(&unimodal_regression(&target, &weights, rules.non_negative)?);
        } else {
            for (i, x) in column.iter_mut().enumerate() {
                let held = bounds.zeros.is_some_and(|zeros| zeros[i])
                    || (bounds.non_negative && rhs[i] < 0.0);
                *x = if held { 0.0 } else { rhs[i] / weights[i] };
            }
        }
    }
    Ok(())
}

/// Minimises `Σ w x² - 2 m x` over the span of an orthonormal basis.
fn regress_on_basis(
    basis: MatRef<'_, f64>,
    weights: &[f64],
    rhs: &[f64],
    column: &mut [f64],
) -> Result<(), FitError> {
    let (levels, dimensions) = basis.shape();
    let project =
        |x: &[f64]| product(basis.transpose(), MatRef::from_column_major_slice(x, levels, 1));
    let weighted = Mat::from_fn(levels, dimensions, |i, d| weights[i] * basis[(i, d)]);
    let (mut solver, mut coordinates) = (NormalSolver::new(dimensions), project(column)?);
    solver.share_gram(&vectorize(product(basis.transpose(), weighted.as_ref())?.as_ref()))?;
    solver.solve_shared(project(rhs)?.col_as_slice(0), coordinates.col_as_slice_mut(0))?;
    column.copy_from_slice(product(basis, coordinates.as_ref())?.col_as_slice(0));
    Ok(())
}

/// Writes the loadings as `Q D`, with `QᵀQ = I` and `D` diagonal. With one Gram matrix, the loss is
/// `Σ d² G[r,r] - 2 d qᵀm`: `Q` is the polar factor of `M D`, and `D` follows. With several, the same
/// step is taken on a bound that touches the loss at the current loadings (Kiers 1997).
fn orthogonal(
    rules: &Rules,
    equations: &NormalEquations<'_>,
    loadings: &mut [f64],
) -> Result<(), FitError> {
    let (levels, rank) = (equations.levels, equations.rank);
    // A level that the data do not reach could otherwise absorb any lack of orthogonality.
    for level in (0..levels).filter(|&level| !rules.fills_gaps() && equations.is_unobserved(level))
    {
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
    let directions = match &rules.subspace {
        Some(basis) => product(
            basis.as_ref(),
            polar_factor(product(basis.transpose(), pull.as_ref())?.as_ref())?.as_ref(),
        )?,
        None => polar_factor(pull.as_ref())?,
    };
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
