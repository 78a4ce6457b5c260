//! From scores to concentrations, by the samples in which those are known.

use std::collections::{HashMap, HashSet};
use std::str::FromStr;

use polyad_array::{Labelled, Mat, Table, label_key};
use polyad_linalg::{least_squares, numerical_rank, unit_columns};
use serde::Serialize;

use super::Prediction;
use crate::parts::Parts;
use crate::verdict::listed;
use crate::{AnalysisError, Method, Model, Operation, Parameters, Preprocessing};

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

/// Among which samples the labels of known concentrations are looked up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standards {
    /// Those that the model was fitted to.
    Fitted,
    /// The new ones.
    New,
}

impl FromStr for Standards {
    type Err = AnalysisError;

    fn from_str(text: &str) -> Result<Self, AnalysisError> {
        match &*text.to_lowercase() {
            "fitted" => Ok(Self::Fitted),
            "new" => Ok(Self::New),
            _ => Err(AnalysisError::InvalidSetting(format!(
                "the standards are `fitted` or `new`, not {text:?}"
            ))),
        }
    }
}

/// Returns the scores with all scaling of the samples undone, and in a last column how much of the mean each sample lost
/// by centring. Concentrations are linear in those.
pub(super) fn amounts(
    model: &Model,
    parameters: &Parameters,
    preprocessing: &Preprocessing,
) -> Result<Mat<f64>, AnalysisError> {
    let scores = match (&model.options.method, parameters) {
        // A peak that broadens holds more than its height says.
        (Method::Shifted(options), Parameters::Shifted(own)) if options.stretch => own.areas()?,
        _ => parameters.scores(model.samples)?,
    };
    let divisor = |operation, i: usize| {
        preprocessing.divisors(operation, model.samples).map(|own| own[i]).product::<f64>()
    };
    let entry = |i: usize, r: usize| {
        if r < scores.ncols() { scores[(i, r)] * divisor(Operation::Scale, i) } else { 1.0 }
    };
    Ok(Mat::from_fn(scores.nrows(), scores.ncols() + 1, |i, r| {
        entry(i, r) * divisor(Operation::Normalize, i)
    }))
}

pub(super) fn add_to(
    prediction: &mut Prediction,
    model: &Model,
    new: &Mat<f64>,
    known: &Labelled<'_>,
    among: Option<Standards>,
) -> Result<(), AnalysisError> {
    let fitted = amounts(model, &model.parameters, &model.preprocessing)?;
    let axis = &model.axes[model.samples.index()];
    let (by_position, known) =
        (known.axes()[0].labels.is_none(), &Table::from_matrix("known", known)?);
    let (raw_shape, raw_axes) = model.raw_layout();
    let mut raw: Vec<_> = (0..raw_shape[model.samples.index()])
        .map(|i| raw_axes[model.samples.index()].label(i))
        .collect();
    let mut labels: [Vec<_>; 2] = [
        (0..fitted.nrows()).map(|i| axis.label(i)).collect(),
        prediction.samples.iter().map(|own| own.label.clone()).collect(),
    ];
    if by_position {
        let (mut later, counted) = (raw.iter().zip(1_usize..), |count: usize| {
            (1..=count).map(|n| n.to_string()).collect()
        });
        let position =
            |label: &String| later.find(|(own, _)| *own == label).map_or(0, |(_, n)| n).to_string();
        labels = [labels[0].iter().map(position).collect(), counted(new.nrows())];
        raw = counted(raw.len());
    }
    // Labels tell their side where only one has them all.
    let has_all = |own: &[String]| {
        let keys: HashSet<_> = own.iter().map(|label| label_key(label)).collect();
        known.row_labels().iter().all(|label| keys.contains(&label_key(label)))
    };
    let evident = match (has_all(&raw), has_all(&labels[1])) {
        (true, false) => Some(Standards::Fitted),
        (false, true) => Some(Standards::New),
        _ => None,
    };
    let scores = scores_of(known.row_labels(), &labels, [&fitted, new], among.or(evident))?;
    let strangers = known.row_labels().iter().zip(&scores).filter(|(_, own)| own.is_none());
    prediction.notes.extend(listed(strangers.map(|(label, _)| label.clone())).map(|which| {
        format!("The known concentrations of {which} are not used: no such sample has scores.")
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
        let (calibration, doubt) =
            calibrate(analyte, &standards, new.ncols() - 1, by_source, centred)?;
        prediction.calibrations.push(calibration);
        prediction.notes.extend(doubt);
    }
    let lines = &prediction.calibrations;
    for (place, line) in lines.iter().enumerate() {
        let twin = lines[..place]
            .iter()
            .find(|earlier| earlier.component.is_some() && earlier.component == line.component);
        prediction.notes.extend(twin.map(|twin| {
            format!("{:?} and {:?} follow the same component.", twin.analyte, line.analyte)
        }));
    }
    let values = Mat::from_fn(new.nrows(), lines.len(), |i, a| lines[a].at(new.row(i).iter()));
    let (label, analyte) =
        (|i: usize| prediction.samples[i].label.clone(), |a: usize| lines[a].analyte.clone());
    prediction.tables.push(Table::new(
        "concentrations",
        values.as_ref(),
        axis.title(model.samples),
        label,
        analyte,
    ));
    Ok(())
}

/// Looks each label up among the fitted samples, the new ones, or both. Where both have it, it must be the same sample.
fn scores_of(
    wanted: &[String],
    labels: &[Vec<String>; 2],
    scores: [&Mat<f64>; 2],
    among: Option<Standards>,
) -> Result<Vec<Option<Vec<f64>>>, AnalysisError> {
    let mut by_key = HashMap::<_, Vec<_>>::new();
    for (side, (labels, scores)) in
        [Standards::Fitted, Standards::New].into_iter().zip(labels.iter().zip(scores))
    {
        let rows = labels
            .iter()
            .zip(scores.row_iter())
            .filter(|(_, row)| among.is_none_or(|only| only == side) && row.is_all_finite());
        rows.for_each(|(label, row)| by_key.entry(label_key(label)).or_default().push(row));
    }
    let look_up = |label: &String| {
        let Some([others @ .., last]) = by_key.get(&label_key(label)).map(Vec::as_slice) else {
            return Ok(None);
        };
        let (own, rank) = (last.subcols(0, last.ncols() - 1), last.ncols() - 1);
        if others
            .iter()
            .any(|other| (other.subcols(0, rank) - own).norm_max() > 0.02 * own.norm_max())
        {
            return Err(AnalysisError::InvalidSetting(format!(
                "{label:?} of the known concentrations names several samples; say whether the standards are `fitted` or `new`, \
                 or label the samples apart"
            )));
        }
        Ok(Some(last.iter().copied().collect()))
    };
    wanted.iter().map(look_up).collect()
}

impl Calibration {
    fn at<'s>(&self, scores: impl IntoIterator<Item = &'s f64>) -> f64 {
        scores
            .into_iter()
            .zip(self.slopes.iter().chain([&self.intercept]))
            .map(|(score, slope)| score * slope)
            .sum::<f64>()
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
        let entry =
            |i: usize, column: usize| standards[i].0[used.get(column).copied().unwrap_or(rank)];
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
        rival.map(|r| {
            format!(
                "Component {} follows {analyte:?} about as well; the standards do not \
         tell them apart.",
                r + 1
            )
        })
    };
    Ok((best, doubt))
}
