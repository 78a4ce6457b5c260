//! Leverage and residual per level, and the samples that stand out by them.

use polyad_array::{Level, Mat, MatRef, Mode, Table, missing_as_zero};
use polyad_linalg::{Svd, unit_columns};
use serde::Serialize;

use crate::parts::Parts;
use crate::predict::SampleFits;
use crate::residuals::{difference, root_mean_squares};
use crate::task::Task;
use crate::{AnalysisError, Parameters};

/// A sample has high leverage at so many times the mean.
const HIGH_LEVERAGE: f64 = 3.0;

/// Below this, no sample has much pull, however many there are (Huber 1981).
const SAFE_LEVERAGE: f64 = 0.2;

/// A sample that stands out.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Outlier {
    /// Which one it is, among those that were fitted.
    #[serde(flatten)]
    pub level: Level,
    /// Its leverage, from 0 to 1.
    pub leverage: f64,
    /// The root mean square of its residuals.
    pub residual: f64,
    /// Whether it pulls the model towards itself.
    pub high_leverage: bool,
    /// Whether the model misses it.
    pub high_residual: bool,
}

/// The samples that stand out, and the limits that they pass.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Influence {
    /// The samples.
    pub outliers: Vec<Outlier>,
    /// The leverage above which a sample is named. Among few samples it is above 1, and names none.
    pub leverage_limit: f64,
    /// The residual above which a sample is named, unless it is merely stronger than the others.
    pub residual_limit: f64,
}

/// Returns `x (AᵀA)⁺ xᵀ` for each row `x` of `rows`, where `A` is `loadings`.
pub(crate) fn leverages(
    loadings: MatRef<'_, f64>,
    rows: MatRef<'_, f64>,
) -> Result<Vec<f64>, AnalysisError> {
    let known = missing_as_zero(loadings);
    let svd = Svd::thin(unit_columns(known.as_ref()).as_ref())?;
    let length = |r: usize| known.col(r).norm_l2().max(f64::MIN_POSITIVE);
    let lengths: Vec<_> = (0..known.ncols()).map(length).collect();
    let scaled = Mat::from_fn(rows.nrows(), rows.ncols(), |i, r| rows[(i, r)] / lengths[r]);
    let whitening =
        Mat::from_fn(known.ncols(), svd.rank(1e-7), |r, s| svd.v[(r, s)] / svd.values[s]);
    Ok((scaled * whitening).row_iter().map(|row| row.squared_norm_l2()).collect())
}

/// Also returns a table `influence_A` and so on per mode.
pub(super) fn examine(
    task: &Task<'_>,
    model: &Parameters,
) -> Result<(Influence, Vec<Table>), AnalysisError> {
    let (samples, scores) = (task.samples, model.scores(task.samples)?);
    let (parts, residuals) =
        (Parts::of(model, task.spec, samples)?, difference(&task.array, model.to_array()?));
    let leverage = leverages(scores.as_ref(), scores.as_ref())?;
    let fits = SampleFits::new(model, samples, (&task.array, task.weights))?
        .unnormalized(task.preprocessing, 0..scores.nrows());
    let mut tables = Vec::new();
    for (mode, (axis, &levels)) in
        Mode::all(task.axes.len()).zip(task.axes.iter().zip(task.array.shape()))
    {
        let own =
            match parts.list.iter().find(|part| part.is_shared() && part.modes == [(mode, levels)])
            {
                Some(part) => leverages(part.values.as_ref(), part.values.as_ref())?,
                None if mode == samples => leverage.clone(),
                None => vec![f64::NAN; levels],
            };
        let columns = [
            own,
            if mode == samples {
                fits.residuals.clone()
            } else {
                root_mean_squares(&residuals, task.weights, mode)?
            },
        ];
        let (values, names) =
            (Mat::from_fn(levels, 2, |i, j| columns[j][i]), ["leverage", "residual"]);
        let name = format!("influence_{mode}");
        tables.push(Table::new(
            name,
            values.as_ref(),
            axis.title(mode),
            |i| axis.label(i),
            |j| names[j].to_owned(),
        ));
    }

    let (limit, seen): (_, Vec<_>) =
        (fits.limit(), leverage.iter().filter(|own| !own.is_nan()).collect());
    let leverage_limit =
        (HIGH_LEVERAGE * seen.iter().copied().sum::<f64>() / seen.len() as f64).max(SAFE_LEVERAGE);
    let outlier = |(index, high_residual): (usize, bool)| {
        let (mut level, high_leverage) =
            (Level::new(samples, index), leverage[index] > leverage_limit);
        level.label_from(task.axes);
        let (leverage, residual) = (leverage[index], fits.residuals[index]);
        (high_leverage || high_residual).then_some(Outlier {
            level,
            leverage,
            residual,
            high_leverage,
            high_residual,
        })
    };
    let outliers = fits.beyond(limit).into_iter().enumerate().filter_map(outlier).collect();
    Ok((Influence { outliers, leverage_limit, residual_limit: limit.residual }, tables))
}
