//! The least-squares scores of samples under loadings that stay as they are.

use polyad_array::{Array, ArrayView, Constraint, Mat, Mode, missing_as_zero};
use polyad_fit::{Control, FitError, Parafac2};
use polyad_linalg::{Bounds, NormalSolver, column_space, gram, symmetric_eigen, vectorize};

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
            return linear(
                model,
                samples,
                (array, weights),
                options.has_non_negative_core(&spec.constraints),
            );
        }
        _ => return linear(model, samples, (array, weights), signed),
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

/// Returns what each score alone gives, as a sample per score. A sample of a linear model is a combination of those.
fn design(model: &Parameters, samples: Mode) -> Result<Array, AnalysisError> {
    let rank = model.scores(samples)?.ncols();
    Ok(model.with_scores(samples, Mat::identity(rank, rank), &[])?.to_array()?)
}

/// Returns, per sample, whether so much is missing that its scores are all but arbitrary: it has no more cells than
/// scores, or some combination of the components lies almost wholly on the missing ones.
pub(super) fn undetermined(
    model: &Parameters,
    samples: Mode,
    array: &ArrayView<'_>,
) -> Result<Vec<bool>, AnalysisError> {
    if array.is_complete() {
        return Ok(vec![false; array.shape()[samples.index()]]);
    }
    let is_linear = matches!(model, Parameters::Cp(_) | Parameters::Tucker(_));
    let span = is_linear.then(|| {
        Ok::<_, AnalysisError>(column_space(
            missing_as_zero(design(model, samples)?.unfold(samples)?.transpose()).as_ref(),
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
    let (design, order) = (design(model, samples)?, array.order());
    let sizes: Vec<_> = root_mean_squares(&design, None, samples)?
        .iter()
        .map(|size| size.max(f64::MIN_POSITIVE))
        .collect();
    let (rank, count) = (sizes.len(), array.shape()[samples.within(array.modes())?]);
    let unit = design.in_order(order).mode_product(
        samples,
        Mat::from_fn(rank, rank, |r, s| f64::from(r == s) / sizes[r]).as_ref(),
    )?;
    let known = unit.map(|z| if z.is_nan() { 0.0 } else { z });
    let is_even = weights.is_none() && array.is_complete();
    let (rhs, grams) = if is_even {
        (array.cross_product(&known, samples)?, known.cross_product(&known, samples)?)
    } else {
        weighted_equations(array, weights, &known, samples)?
    };
    if !rhs.is_all_finite() {
        return Err(array.magnitude().map_or_else(Into::into, |_| FitError::Overflow.into()));
    }
    let (grams, largest) = (vectorize(grams.as_ref()), rhs.norm_max().max(f64::MIN_POSITIVE));
    let gram_of = |i: usize| &grams[if is_even { 0 } else { i * rank * rank }..][..rank * rank];
    let (rhs, mut solved, mut solver) =
        (vectorize((rhs / largest).as_ref()), vec![0.0; count * rank], NormalSolver::new(rank));
    // The second solve removes the pull of the first towards its start.
    for _ in 0..2 {
        solver.solve_each(gram_of, Bounds { non_negative, zeros: None }, &rhs, &mut solved)?;
    }
    let score = |i: usize, r: usize| {
        if gram_of(i).iter().all(|&g| g == 0.0) {
            f64::NAN
        } else {
            solved[r * count + i] * largest / sizes[r]
        }
    };
    Ok(model.with_scores(samples, Mat::from_fn(count, rank, score), &[])?)
}

/// Returns the right-hand sides with a row per sample, and the Gram matrices with a column per sample.
fn weighted_equations(
    array: &ArrayView<'_>,
    weights: Option<&ArrayView<'_>>,
    design: &Array,
    samples: Mode,
) -> Result<(Mat<f64>, Mat<f64>), AnalysisError> {
    let (mut counted, mut cells) =
        (array.map(|x| f64::from(!x.is_nan())), array.map(|x| if x.is_nan() { 0.0 } else { x }));
    if let Some(weights) = weights.map(|weights| weights.in_order(array.order())) {
        let largest = weights.largest_weight()?.max(f64::MIN_POSITIVE);
        for own in [&mut counted, &mut cells] {
            own.values_mut()
                .iter_mut()
                .zip(weights.values())
                .for_each(|(x, weight)| *x *= weight / largest);
        }
    }
    let (lanes, rhs) = (design.lanes(samples)?, cells.cross_product(design, samples)?);
    let mut grams = Mat::zeros(lanes.levels * lanes.levels, rhs.nrows());
    for r in 0..lanes.levels {
        let mut pairs = design.clone();
        for (out, block) in pairs
            .values_mut()
            .chunks_exact_mut(lanes.block())
            .zip(design.values().chunks_exact(lanes.block()))
        {
            out.iter_mut()
                .zip(block[r * lanes.inner..][..lanes.inner].iter().cycle())
                .for_each(|(z, factor)| *z *= factor);
        }
        grams
            .subrows_mut(r * lanes.levels, lanes.levels)
            .copy_from(counted.cross_product(&pairs, samples)?.transpose());
    }
    Ok((rhs, grams))
}
