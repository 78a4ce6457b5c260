//! Naming levels of a mode.

use std::str::FromStr;

use polyad_array::{Axis, Mode, label_key};
use serde::{Deserialize, Serialize};

use crate::AnalysisError;

/// Some levels of a mode. It parses from a label, a range such as `250..400` or `300..`, or positions from 1 such as
/// `@3` and `@1..5`. Levels without labels have their positions as labels.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Pick {
    /// Those with this label or, if there is none, with another spelling of it.
    Label(String),
    /// Those whose label is a number from the one to the other, both included. `None` leaves an end open.
    Between(Option<f64>, Option<f64>),
    /// Those from one index to another, both included, counting from 0.
    Indices(usize, usize),
}

impl FromStr for Pick {
    type Err = AnalysisError;

    fn from_str(text: &str) -> Result<Self, AnalysisError> {
        let text = text.trim();
        if let Some(positions) = text.strip_prefix('@') {
            let (first, last) = positions.split_once("..").unwrap_or((positions, positions));
            let index =
                |text: &str| text.trim_start_matches('@').parse::<usize>().ok()?.checked_sub(1);
            let wrong = || format!("{text:?} is no position; write @3 or @1..5, counting from 1");
            return index(first)
                .zip(index(last))
                .map(|(first, last)| Self::Indices(first, last))
                .ok_or_else(|| AnalysisError::InvalidSetting(wrong()));
        }
        let end = |text: &str| match text.trim() {
            "" => Some(None),
            number => number.parse().ok().filter(|x: &f64| x.is_finite()).map(Some),
        };
        let range = text
            .split_once("..")
            .and_then(|(low, high)| Some(Self::Between(end(low)?, end(high)?)));
        Ok(range.unwrap_or_else(|| Self::Label(text.to_owned())))
    }
}

impl Pick {
    /// Returns, per level, whether one of `picks` names it. A pick that names none is an error.
    pub(super) fn mark(
        picks: &[Self],
        mode: Mode,
        axis: &Axis,
        levels: usize,
    ) -> Result<Vec<bool>, AnalysisError> {
        let (labels, mut marked): (Vec<_>, _) =
            ((0..levels).map(|i| axis.label(i)).collect(), vec![false; levels]);
        for pick in picks {
            let found = pick.among(&labels);
            if found.is_empty() {
                let (first, last) = (&labels[0], &labels[levels - 1]);
                return Err(AnalysisError::InvalidSetting(match pick {
                    Self::Label(label) => {
                        let is_range = label.split_once([':', '-']).is_some_and(|(a, b)| {
                            [a, b].iter().all(|end| end.parse::<f64>().is_ok())
                        });
                        let hint = if is_range { "; a range is written LOW..HIGH" } else { "" };
                        format!(
                            "mode {mode} has no level labelled {label:?}; its labels run from {first:?} to {last:?}{hint}"
                        )
                    }
                    Self::Between(..) => format!(
                        "no label of mode {mode} is a number in that range; they run from {first:?} to {last:?}"
                    ),
                    Self::Indices(..) => {
                        format!("those positions are not among the {levels} levels of mode {mode}")
                    }
                }));
            }
            found.into_iter().for_each(|level| marked[level] = true);
        }
        Ok(marked)
    }

    fn among(&self, labels: &[String]) -> Vec<usize> {
        let those =
            |test: &dyn Fn(&str) -> bool| (0..labels.len()).filter(|&i| test(&labels[i])).collect();
        match *self {
            Self::Label(ref label) if labels.contains(label) => those(&|own| own == label),
            Self::Label(ref label) => those(&|own| label_key(own) == label_key(label)),
            Self::Between(from, to) => {
                let (from, to) = (from.unwrap_or(f64::NEG_INFINITY), to.unwrap_or(f64::INFINITY));
                those(&|own| own.parse().is_ok_and(|x| (from.min(to)..=from.max(to)).contains(&x)))
            }
            Self::Indices(first, last) if last < labels.len() => (first..=last).collect(),
            Self::Indices(..) => Vec::new(),
        }
    }
}
