//! From scores to concentrations, by the samples in which those are known.

use polyad_array::{Mat, Table, label_key};
use polyad_linalg::{least_squares, numerical_rank, unit_columns};
use serde::Serialize;

use super::Prediction;
use crate::parts::Parts;
use crate::verdict::listed;
use crate::{AnalysisError, Method, Model, Parameters};

/// A line that leaves more than this share of the concentrations' root mean square is poor.
const POOR: f64 = 0.15;

/// How one analyte follows from the scores.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Calibration {
    /// Its name.
    pub analyte: String,
    /// The component that stands for it, counting from 0. Where components are no sources, all are used.
    pub component: Option<usize>,
    /// The concentration per unit of each score.
    pub slopes: Vec<f64>,
    /// The concentration at scores of zero. It is 0 unless the data were centred across the samples.
    pub intercept: f64,
    /// The root mean square error of the standards.
    pub error: f64,
    /// Each standard's known concentration, and the one that the line gives.
    pub standards: Vec<[f64; 2]>,
}

/// A peak that broadens holds more than its height says.
fn amounts(model: &Model, parameters: &Parameters) -> Result<Mat<f64>, AnalysisError> {
    Ok(match (&model.options.method, parameters) {
        (Method::Shifted(options), Parameters::Shifted(own)) if options.stretch => own.areas()?,
        _ => parameters.scores(model.samples)?,
    })
}

pub(super) fn add_to(
    prediction: &mut Prediction,
    model: &Model,
    known: &Table,
) -> Result<(), AnalysisError> {
    let (fitted, new) =
        (amounts(model, &*model.reported()?)?, amounts(model, &prediction.parameters)?);
    let axis = &model.axes[model.samples.index()];
    let labels: [Vec<_>; 2] = [
        (0..fitted.nrows()).map(|i| axis.label(i)).collect(),
        prediction.samples.iter().map(|own| own.label.clone()).collect(),
    ];
    let scores = scores_of(known.row_labels(), &labels, [&fitted, &new])?;
    let strangers = known.row_labels().iter().zip(&scores).filter(|(_, own)| own.is_none());
    prediction.notes.extend(listed(strangers.map(|(label, _)| label.clone())).map(|which| {
        format!("The known concentrations of {which} are not used: there is no such sample.")
    }));
    let by_source = Parts::of(&model.parameters, &model.options, model.samples)?.tied;
    let centred = model.options.center.of(model.axes.len())?.contains(&model.samples);
    for (analyte, column) in known.column_labels().iter().zip(known.values().col_iter()) {
        let pairs = scores
            .iter()
            .zip(column.iter())
            .filter_map(|(own, &value)| Some((own.as_deref()?, value)));
        let standards: Vec<_> =
            pairs.filter(|(own, value)| value.is_finite() && own[0].is_finite()).collect();
        let (calibration, doubt) = calibrate(analyte, &standards, new.ncols(), by_source, centred)?;
        prediction.calibrations.push(calibration);
        prediction.notes.extend(doubt);
    }
    let lines = &prediction.calibrations;
    let values = Mat::from_fn(new.nrows(), lines.len(), |i, a| lines[a].at(new.row(i).iter()));
    let (label, analyte) = (|i: usize| labels[1][i].clone(), |a: usize| lines[a].analyte.clone());
    prediction.tables.push(Table::new(
        "concentrations",
        values.as_ref(),
        axis.title(model.samples),
        label,
        analyte,
    ));
    Ok(())
}

/// Looks each label up among the fitted and the new samples. One that names two different samples goes to the side
/// that has more of the labels.
fn scores_of(
    wanted: &[String],
    labels: &[Vec<String>; 2],
    scores: [&Mat<f64>; 2],
) -> Result<Vec<Option<Vec<f64>>>, AnalysisError> {
    let places = labels.each_ref().map(|own| {
        let mut by_key = std::collections::HashMap::<_, Vec<_>>::new();
        own.iter()
            .enumerate()
            .for_each(|(i, label)| by_key.entry(label_key(label)).or_default().push(i));
        wanted
            .iter()
            .map(|label| by_key.get(&label_key(label)).cloned().unwrap_or_default())
            .collect::<Vec<_>>()
    });
    let found = places.each_ref().map(|own| own.iter().filter(|places| !places.is_empty()).count());
    let look_up = |(row, label): (usize, &String)| {
        let (side, place) = match (&places[0][row][..], &places[1][row][..]) {
            ([], []) => return Ok(None),
            (&[place], []) => (0, place),
            ([], &[place]) => (1, place),
            (&[place], [_]) if found[0] > found[1] => (0, place),
            ([_], &[place]) if found[1] > found[0] => (1, place),
            (&[old], &[new])
                if (scores[0].row(old) - scores[1].row(new)).norm_l2()
                    <= 0.01 * scores[0].row(old).norm_l2() =>
            {
                (1, new)
            }
            _ => {
                return Err(AnalysisError::Mismatch(format!(
                    "{label:?} of the known concentrations names several samples, fitted or new; label them apart"
                )));
            }
        };
        Ok(Some(scores[side].row(place).iter().copied().collect()))
    };
    wanted.iter().enumerate().map(look_up).collect()
}

impl Calibration {
    fn at<'s>(&self, scores: impl IntoIterator<Item = &'s f64>) -> f64 {
        self.intercept
            + scores.into_iter().zip(&self.slopes).map(|(score, slope)| score * slope).sum::<f64>()
    }
}

/// Returns the best line, and any doubt about it.
fn calibrate(
    analyte: &str,
    standards: &[(&[f64], f64)],
    rank: usize,
    by_source: bool,
    centred: bool,
) -> Result<(Calibration, Option<String>), AnalysisError> {
    let known = Mat::from_fn(standards.len(), 1, |i, _| standards[i].1);
    let line = |component: Option<usize>| -> Result<Option<Calibration>, AnalysisError> {
        let used: Vec<_> = (0..rank).filter(|&r| component.is_none_or(|only| only == r)).collect();
        let entry = |i: usize, column: usize| used.get(column).map_or(1.0, |&r| standards[i].0[r]);
        let design = Mat::from_fn(standards.len(), used.len() + usize::from(centred), entry);
        let unit = unit_columns(design.as_ref());
        // To choose among components takes a standard to spare.
        let needed = design.ncols() + usize::from(component.is_some() && rank > 1);
        if standards.len() < needed
            || known.norm_max() == 0.0
            || numerical_rank(unit.as_ref())? < design.ncols()
        {
            return Ok(None);
        }
        let solved = least_squares(unit.as_ref(), known.as_ref())?;
        let (fitted, coefficient) =
            (&unit * &solved, |column: usize| solved[(column, 0)] / design.col(column).norm_l2());
        Ok(Some(Calibration {
            analyte: analyte.to_owned(),
            component,
            slopes: (0..rank)
                .map(|r| used.iter().position(|&own| own == r).map_or(0.0, coefficient))
                .collect(),
            intercept: if centred { coefficient(used.len()) } else { 0.0 },
            error: (&fitted - &known).norm_l2() / (standards.len() as f64).sqrt(),
            standards: (0..standards.len()).map(|i| [known[(i, 0)], fitted[(i, 0)]]).collect(),
        }))
    };
    let choices: Vec<_> = if by_source { (0..rank).map(Some).collect() } else { vec![None] };
    let mut lines: Vec<_> = choices
        .into_iter()
        .filter_map(|choice| line(choice).transpose())
        .collect::<Result<_, _>>()?;
    lines.sort_by(|a, b| a.error.total_cmp(&b.error));
    let (mut lines, size) = (lines.into_iter(), known.norm_l2() / (standards.len() as f64).sqrt());
    let best = lines.next().ok_or_else(|| {
        let count = standards.len();
        AnalysisError::Mismatch(format!(
            "{analyte:?} is known in {count} of the samples, which are too few or too much alike to calibrate it; \
             rows are matched to samples by label"
        ))
    })?;
    let rival = lines
        .next()
        .filter(|rival| rival.error <= 1.5 * best.error + 1e-3 * size)
        .and_then(|rival| rival.component);
    let doubt = if best.error > POOR * size {
        Some(format!(
            "{analyte:?} follows the scores poorly: its standards are off by {:.0} %.",
            100.0 * best.error / size
        ))
    } else {
        rival.map(|r| format!("Component {} follows {analyte:?} about as well; the standards do not tell them apart.", r + 1))
    };
    Ok((best, doubt))
}
