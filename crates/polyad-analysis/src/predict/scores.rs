//! The least-squares scores of samples under loadings that stay as they are.

use polyad_array::{ArrayView, Constraint, Mat, Mode, missing_as_zero};
use polyad_fit::{Control, Parafac2};
use polyad_linalg::{
    Bounds, NormalSolver, column_space, gram, symmetric_eigen, unit_columns, vectorize,
};

use crate::residuals::root_mean_squares;
use crate::samples::rows_of;
use crate::{AnalysisError, Method, Parameters, Spec};

/// With the loadings held, few starts of PARAFAC2 go astray.
const STARTS: usize = 4;

/// Seen to this share, a score has seven times the error that it would have in a complete sample.
const LEAST_SEEN: f64 = 0.02;

/// Returns the model of the prepared samples in `array`. Of the constraints on the scores, only non-negativity says
/// anything about another sample.
pub(crate) fn score(
    model: &Parameters,
    spec: &Spec,
    samples: Mode,
    (array, weights): (&ArrayView<'_>, Option<&ArrayView<'_>>),
    control: &Control,
) -> Result<Parameters, AnalysisError> {
    let constraints = spec.method.spell_out(&spec.constraints, array.modes())?;
    let signed = constraints.contains(&(samples, Constraint::NonNegative));
    let placed = match (model, &spec.method) {
        (Parameters::Parafac2(fitted), _) => {
            let own = constraints.into_iter().filter(|(mode, _)| *mode == fitted.roles().varying);
            let builder = own
                .fold(Parafac2::holding(fitted), |builder, (mode, c)| builder.constrain(mode, c));
            let known = without_unknown_channels(array, fitted)?;
            let fit = builder
                .search(spec.search(control))
                .starts(STARTS)
                .fit_weighted(&known, weights)?;
            return Ok(Parameters::Parafac2(fit.into_parts().0));
        }
        (Parameters::Shifted(fitted), Method::Shifted(options)) => {
            let builder = options.builder(array.modes())?.search(spec.search(control));
            let builder = constraints
                .into_iter()
                .fold(builder, |builder, (mode, c)| builder.constrain(mode, c));
            Parameters::Shifted(builder.place(fitted, array, weights)?)
        }
        (Parameters::Tucker(fitted), Method::Tucker(options))
            if fitted.factor(samples).is_none() =>
        {
            linear(
                model,
                samples,
                (array, weights),
                options.has_non_negative_core(&spec.constraints),
            )?
        }
        _ => linear(model, samples, (array, weights), signed)?,
    };
    let (mut scores, sizes) =
        (placed.scores(samples)?, root_mean_squares(array, weights, samples)?);
    (0..sizes.len()).filter(|&i| sizes[i].is_nan()).for_each(|i| scores.row_mut(i).fill(f64::NAN));
    Ok(placed.with_scores(samples, scores, &(0..sizes.len()).collect::<Vec<_>>())?)
}

/// Masks the levels of the shared mode at which the model has no loadings.
fn without_unknown_channels<'a>(
    array: &'a ArrayView<'_>,
    model: &polyad_array::Parafac2Model,
) -> Result<ArrayView<'a>, AnalysisError> {
    let (lanes, loadings, mut known) =
        (array.lanes(model.roles().modes()?[2])?, model.loadings(), array.view());
    for level in (0..lanes.levels).filter(|&level| loadings[(level, 0)].is_nan()) {
        let runs =
            known.values_mut().chunks_exact_mut(lanes.inner).skip(level).step_by(lanes.levels);
        runs.for_each(|run| run.fill(f64::NAN));
    }
    Ok(known)
}

/// Returns what each score alone gives, in a row per score. A sample of a linear model is a combination of those.
fn design(model: &Parameters, samples: Mode) -> Result<Mat<f64>, AnalysisError> {
    let rank = model.scores(samples)?.ncols();
    Ok(model.with_scores(samples, Mat::identity(rank, rank), &[])?.to_array()?.unfold(samples)?)
}

/// Returns, per sample, whether so much is missing that its scores are all but arbitrary: it has no more cells than
/// scores, or some combination of the components lies almost wholly on the missing ones.
pub(super) fn undetermined(
    model: &Parameters,
    samples: Mode,
    array: &ArrayView<'_>,
) -> Result<Vec<bool>, AnalysisError> {
    if array.missing_count() == 0 {
        return Ok(vec![false; array.shape()[samples.index()]]);
    }
    let is_linear = matches!(model, Parameters::Cp(_) | Parameters::Tucker(_));
    let span = is_linear.then(|| {
        Ok::<_, AnalysisError>(column_space(
            missing_as_zero(design(model, samples)?.transpose()).as_ref(),
        )?)
    });
    let (span, rank, cells) =
        (span.transpose()?, model.scores(samples)?.ncols(), array.unfold(samples)?);
    let of_sample = |i: usize| {
        let seen: Vec<_> = (0..cells.ncols()).filter(|&j| !cells[(i, j)].is_nan()).collect();
        let shares = span
            .as_ref()
            .map(|span| symmetric_eigen(gram(rows_of(span.as_ref(), &seen).as_ref()).as_ref()))
            .transpose()?;
        Ok(seen.len() <= rank
            || shares
                .is_some_and(|(shares, _)| shares.first().is_some_and(|&least| least < LEAST_SEEN)))
    };
    (0..cells.nrows()).map(of_sample).collect()
}

fn linear(
    model: &Parameters,
    samples: Mode,
    (array, weights): (&ArrayView<'_>, Option<&ArrayView<'_>>),
    non_negative: bool,
) -> Result<Parameters, AnalysisError> {
    let design = design(model, samples)?;
    let rank = design.nrows();
    let known = missing_as_zero(design.transpose());
    let (basis, unit) = (unit_columns(known.as_ref()), array.magnitude()?.max(f64::MIN_POSITIVE));
    let (mut cells, given) =
        (array.unfold(samples)?, weights.map(|weights| weights.unfold(samples)).transpose()?);
    let (count, length) = cells.shape();
    let largest = given.as_ref().map_or(1.0, |given| given.norm_max().max(f64::MIN_POSITIVE));
    let weight = |i: usize, j: usize, cell: f64| {
        if cell.is_nan() || design[(0, j)].is_nan() {
            0.0
        } else {
            given.as_ref().map_or(1.0, |own| own[(i, j)] / largest)
        }
    };
    // Neighbours mostly lack the same cells, and then share their Gram matrix.
    let (mut grams, mut gram_of, mut last) = (Vec::new(), Vec::new(), Vec::new());
    for i in 0..count {
        let own: Vec<_> = (0..length).map(|j| weight(i, j, cells[(i, j)])).collect();
        cells
            .row_mut(i)
            .iter_mut()
            .zip(&own)
            .for_each(|(x, &w)| *x = if w > 0.0 { w * (*x / unit) } else { 0.0 });
        if own != last {
            let weighted = Mat::from_fn(length, rank, |j, r| own[j].sqrt() * basis[(j, r)]);
            grams.push(vectorize(gram(weighted.as_ref()).as_ref()));
            last = own;
        }
        gram_of.push(grams.len() - 1);
    }
    let (rhs, mut solved) = (vectorize((&cells * &basis).as_ref()), vec![0.0; count * rank]);
    let mut solver = NormalSolver::new(rank);
    // The second solve removes the pull of the first towards its start.
    for _ in 0..2 {
        solver.solve_each(
            |i| &grams[gram_of[i]],
            Bounds { non_negative, zeros: None },
            &rhs,
            &mut solved,
        )?;
    }
    let lengths: Vec<_> =
        known.col_iter().map(|column| column.norm_l2().max(f64::MIN_POSITIVE)).collect();
    let scores = Mat::from_fn(count, rank, |i, r| solved[r * count + i] * unit / lengths[r]);
    Ok(model.with_scores(samples, scores, &[])?)
}
