//! The labels of one column of a long table, and the levels that they stand for.

use std::collections::HashMap;

use polyad_array::label_key;

use super::number::{DecimalMark, is_missing, parse_loosely, parse_with};
use super::write::unguard;

/// Each distinct spelling in a column, and which one each row has.
#[derive(Default)]
pub(super) struct Labels {
    known: HashMap<String, u32>,
    pub(super) spellings: Vec<String>,
    pub(super) of_row: Vec<u32>,
}

/// The levels of a mode.
pub(super) struct Levels<'a> {
    pub(super) labels: Vec<String>,
    of_spelling: Vec<usize>,
    spelling_of_row: &'a [u32],
}

impl Levels<'_> {
    pub(super) fn of_row(&self, row: usize) -> usize {
        self.of_spelling[self.spelling_of_row[row] as usize]
    }

    /// Returns whether a spelling stands in one row alone although others repeat, as a slip of the pen does.
    pub(super) fn has_stray(&self) -> bool {
        let mut counts = vec![0_usize; self.labels.len()];
        (0..self.spelling_of_row.len()).for_each(|row| counts[self.of_row(row)] += 1);
        counts.contains(&1) && counts.iter().any(|&count| count > 1)
    }
}

impl Labels {
    pub(super) fn push(&mut self, label: &str) {
        // Tables mostly repeat the label above or go on to the next, which spares the hash.
        let last = self.of_row.last().copied().unwrap_or(0);
        let matches = |&code: &u32| self.spellings.get(code as usize).is_some_and(|s| s == label);
        let code =
            [last, last + 1].into_iter().find(matches).or_else(|| self.known.get(label).copied());
        self.of_row.push(code.unwrap_or_else(|| {
            self.known.insert(label.to_owned(), self.spellings.len() as u32);
            self.spellings.push(label.to_owned());
            self.spellings.len() as u32 - 1
        }));
    }

    /// Orders numbers by size and other labels as they appear. With `merge`, spellings of one number, or
    /// of one word in different letter case, are one level.
    pub(super) fn levels(&self, merge: bool, mark: DecimalMark) -> Levels<'_> {
        let number = |label: &String| {
            label.parse().ok().or_else(|| parse_with(label, mark)).or_else(|| parse_loosely(label))
        };
        let numbers: Option<Vec<f64>> = self.spellings.iter().map(number).collect();
        let mut order: Vec<_> = (0..self.spellings.len()).collect();
        if let Some(numbers) = &numbers {
            order.sort_by(|&a, &b| numbers[a].total_cmp(&numbers[b]));
        }
        let mut levels = Levels {
            labels: Vec::new(),
            of_spelling: vec![0; order.len()],
            spelling_of_row: &self.of_row,
        };
        let mut by_key = HashMap::new();
        for index in order {
            let spelling = &self.spellings[index];
            let local = numbers.as_ref().filter(|_| spelling.parse::<f64>().is_err());
            let label = local
                .map_or_else(|| unguard(spelling).to_owned(), |numbers| numbers[index].to_string());
            let key = if merge { label_key(&label) } else { spelling.clone() };
            levels.of_spelling[index] = *by_key.entry(key).or_insert_with(|| {
                levels.labels.push(label);
                levels.labels.len() - 1
            });
        }
        levels
    }

    /// Returns a row whose label is no level: a missing one among numbers, or that of a final summary.
    pub(super) fn intruder(&self) -> Option<(usize, &str)> {
        let is_summary = |label: &str| {
            ["total", "totals", "grand total", "sum", "mean", "average"]
                .contains(&label_key(label).as_str())
        };
        let last = *self.of_row.last()?;
        let alone =
            self.of_row.iter().position(|&code| code == last) == Some(self.of_row.len() - 1);
        let summary =
            (alone && is_summary(&self.spellings[last as usize])).then_some(last as usize);
        let mut words =
            self.spellings.iter().enumerate().filter(|(_, label)| parse_loosely(label).is_none());
        let only_word = words.next().filter(|_| words.next().is_none() && self.spellings.len() > 1);
        let missing = only_word
            .filter(|(_, label)| is_missing(label) && label_key(label) != "none")
            .map(|(code, _)| code);
        let code = summary.or(missing)?;
        Some((self.of_row.iter().position(|&own| own as usize == code)?, &self.spellings[code]))
    }
}
