//! Leaving the samples out in turn (Riu and Bro 2003).

use polyad_array::{Mat, Table, missing_as_zero};
use serde::Serialize;

use super::{Refit, Spread, refit};
use crate::parts::Parts;
use crate::predict::{SampleFits, score};
use crate::task::Task;
use crate::{AnalysisError, Parameters};

/// Beyond this many samples, they are left out in as many groups.
const MOST_REFITS: usize = 1000;

/// How much the loadings hang on single samples.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Jackknife {
    /// The number of refits.
    pub refits: usize,
    /// How many of them did not converge.
    pub unconverged: usize,
    /// The standard errors of the shared loadings.
    pub errors: Vec<Spread>,
}

pub(super) fn count(task: &Task<'_>) -> usize {
    task.sample_count().min(MOST_REFITS)
}

pub(super) fn replicate(
    task: &Task<'_>,
    model: &Parameters,
    number: usize,
) -> Result<Refit, AnalysisError> {
    let (left_out, kept): (Vec<_>, Vec<_>) =
        (0..task.sample_count()).partition(|level| level % count(task) == number);
    let start = model.of_samples(task.samples, &kept)?;
    let (found, converged) = task.on_samples(&kept, |own| refit(own, &start))?;
    let parts = Parts::aligned(&found, &start, task.spec, task.samples)?;
    // A sample that is blank or all missing has no residual to speak of.
    let residuals = task.on_samples(&left_out, |own| {
        let data = (&own.array, own.weights);
        Ok(SampleFits::new(
            &score(&found, own.spec, own.samples, data, own.control)?,
            own.samples,
            data,
        )?
        .residuals)
    });
    let values = parts
        .list
        .into_iter()
        .filter(|part| part.is_shared())
        .map(|part| part.values.into())
        .collect();
    Ok(Refit {
        values,
        converged,
        figures: residuals.unwrap_or_else(|_| vec![f64::NAN; left_out.len()]),
    })
}

/// Also returns the tables `B_error` and so on, and `jackknife` with a row per sample.
pub(super) fn summarize(
    task: &Task<'_>,
    parts: &Parts,
    refits: &[Refit],
) -> (Jackknife, Vec<Table>) {
    let (mut tables, mut errors, mut changes) =
        (Vec::new(), Vec::new(), vec![0.0_f64; refits.len()]);
    for (place, part) in parts.list.iter().filter(|part| part.is_shared()).enumerate() {
        let (known, (rows, columns)) = (part.known(), part.values.shape());
        let error = Mat::from_fn(rows, columns, |i, r| {
            let seen: Vec<_> =
                refits.iter().map(|own| own.value(place, i, r)).filter(|x| !x.is_nan()).collect();
            let (count, mean) = (seen.len() as f64, seen.iter().sum::<f64>() / seen.len() as f64);
            seen.iter().fold(0.0, |length: f64, x| length.hypot(x - mean))
                * ((count - 1.0) / count).sqrt()
        });
        for (change, own) in changes.iter_mut().zip(refits) {
            let gap = missing_as_zero(
                Mat::from_fn(rows, columns, |i, r| own.value(place, i, r) - part.values[(i, r)])
                    .as_ref(),
            );
            *change = (0..columns)
                .map(|r| gap.col(r).norm_l2() / known.col(r).norm_l2())
                .filter(|x| x.is_finite())
                .fold(*change, f64::max);
        }
        errors.push(Spread::of(part, &error));
        tables.push(part.table("_error", error.as_ref(), task.axes));
    }
    let (axis, groups) = (&task.axes[task.samples.index()], refits.len());
    let figure = |i: usize, j: usize| {
        [
            changes[i % groups],
            refits[i % groups].figures.get(i / groups).copied().unwrap_or(f64::NAN),
        ][j]
    };
    let (values, names) = (
        Mat::from_fn(task.sample_count(), 2, figure),
        ["change of loadings", "residual when left out"],
    );
    tables.push(Table::new(
        "jackknife",
        values.as_ref(),
        axis.title(task.samples),
        |i| axis.label(i),
        |j| names[j].to_owned(),
    ));
    (
        Jackknife {
            refits: groups,
            unconverged: refits.iter().filter(|own| !own.converged).count(),
            errors,
        },
        tables,
    )
}
