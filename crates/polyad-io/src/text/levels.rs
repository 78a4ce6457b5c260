//! The labels of one column of a long table, and the levels that they stand for.

use std::collections::HashMap;

use super::number::parse_loosely;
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

    /// Returns whether each level here goes with one level of `other`, which has several.
    pub(super) fn determines(&self, other: &Self) -> bool {
        let mut partner = vec![None; self.labels.len()];
        let mut rows =
            (0..self.spelling_of_row.len()).map(|row| (self.of_row(row), other.of_row(row)));
        other.labels.len() > 1
            && rows.all(|(mine, theirs)| *partner[mine].get_or_insert(theirs) == theirs)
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
    pub(super) fn levels(&self, merge: bool) -> Levels<'_> {
        let numbers: Option<Vec<f64>> =
            self.spellings.iter().map(|label| parse_loosely(label)).collect();
        let mut order: Vec<_> = (0..self.spellings.len()).collect();
        if let Some(numbers) = &numbers {
            order.sort_by(|&a, &b| numbers[a].total_cmp(&numbers[b]));
        }
        let mut levels = Levels {
            labels: Vec::new(),
            of_spelling: vec![0; order.len()],
            spelling_of_row: &self.of_row,
        };
        let mut by_meaning = HashMap::new();
        for index in order {
            let spelling = &self.spellings[index];
            let meaning = match &numbers {
                _ if !merge => spelling.clone(),
                Some(numbers) => numbers[index].to_string(),
                None => spelling.to_lowercase(),
            };
            levels.of_spelling[index] = *by_meaning.entry(meaning).or_insert_with(|| {
                let decimal_comma = numbers.is_some() && !spelling.contains('.');
                levels.labels.push(if decimal_comma {
                    spelling.replace(',', ".")
                } else {
                    unguard(spelling).to_owned()
                });
                levels.labels.len() - 1
            });
        }
        levels
    }
}
