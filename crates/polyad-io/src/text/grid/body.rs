//! Which rows of a text are the table, and where they fall into stacked blocks.

use std::collections::HashSet;
use std::ops::Range;

use super::header::header_rows;
use super::{is_monotone, numbers_in, require_equal_parts};
use crate::text::no_table;
use crate::text::number::{is_missing, parse_loosely};
use crate::text::sheet::{Row, Rows, SAMPLE_ROWS, candidates, line_at};
use crate::{Problem, ReadOptions, Slices};

/// The rows of a text, of which those from `first` to `last` hold the numbers.
pub(in crate::text) struct Body<'a> {
    text: &'a str,
    pub(super) separator: u8,
    pub(super) rows: Vec<Row>,
    pub(super) columns: Range<usize>,
    /// The number of fields of a row of numbers.
    pub(super) length: usize,
    first: usize,
    last: usize,
    /// Whether those rows begin with numbers.
    numbered: bool,
}

/// The rows of one slice, and the text above them.
pub(super) struct Block<'r> {
    pub(super) title: Option<String>,
    pub(super) rows: Vec<&'r Row>,
}

/// Returns how many numbers a row has, if it has nothing else but gaps and labels that repeat its first.
pub(super) fn numbers_of(row: &Row) -> Option<usize> {
    let mut fields = row.fields().skip_while(|field| field.is_empty());
    let label = fields.next().filter(|_| !row.marked)?;
    let count = fields.try_fold(0, |count, field| {
        parse_loosely(field)
            .map(|_| count + 1)
            .or((is_missing(field) || field == label).then_some(count))
    })?;
    Some(count + usize::from(parse_loosely(label).is_some()))
        .filter(|&count| count > 0 || (is_missing(label) && row.filled() > 1))
}

/// Returns the commonest number of fields among the rows of numbers, and how many numbers they have.
fn commonest_length(rows: &[Row]) -> (usize, usize) {
    let mut lengths: Vec<_> =
        rows.iter().filter_map(|row| Some((row.len(), numbers_of(row)?))).collect();
    lengths.sort_unstable();
    let totals = lengths
        .chunk_by(|a, b| a.0 == b.0)
        .map(|run| (run[0].0, run.iter().map(|(_, count)| count).sum()));
    totals.max_by_key(|&(_, total)| total).unwrap_or_default()
}

impl<'a> Body<'a> {
    /// Takes the separator that gives the most numbers in rows of one length. With `sample`, it looks at the first
    /// rows only.
    pub(in crate::text) fn find(
        text: &'a str,
        options: &ReadOptions,
        sample: bool,
    ) -> Result<Self, Problem> {
        let mut best = ((false, 0), 0);
        for separator in candidates(options.separator) {
            let (length, numbers) =
                commonest_length(&Rows::new(text, 0, separator).take(SAMPLE_ROWS)?);
            if (length > 1, numbers) > best.0 {
                best = ((length > 1, numbers), separator);
            }
        }
        let rows =
            Rows::new(text, 0, best.1).take(if sample { SAMPLE_ROWS } else { usize::MAX })?;
        let length = commonest_length(&rows).0;
        let regular: Vec<_> = (0..rows.len())
            .filter(|&at| rows[at].len() == length && numbers_of(&rows[at]).is_some())
            .collect();
        let start = regular
            .iter()
            .map(|&at| rows[at].fields().take_while(|field| field.is_empty()).count())
            .min();
        let columns = start.ok_or_else(no_table)?
            ..regular.iter().map(|&at| rows[at].reach()).max().unwrap_or(0);
        // Settings above the table can look like rows of it, so the last rows decide.
        let is_numbered = |at: &&usize| {
            let label = rows[**at].field(columns.start);
            parse_loosely(label).is_some() || (is_missing(label) && !label.is_empty())
        };
        let numbered = options.labelled.is_some_and(|sides| !sides.rows)
            || 2 * regular.iter().rev().take(5).filter(is_numbered).count() > regular.len().min(5);
        let own: Vec<_> = regular
            .iter()
            .filter(|at| !numbered || is_numbered(at) || options.labelled.is_some())
            .copied()
            .collect();
        let mut body = Self {
            text,
            separator: best.1,
            first: own[0],
            last: own[own.len() - 1],
            rows,
            columns,
            length,
            numbered,
        };
        body.first = own[header_rows(&body, &own, options).min(own.len() - 1)];
        Ok(body)
    }

    pub(super) fn above(&self) -> &[Row] {
        &self.rows[..self.first]
    }

    fn is_data(&self, row: &Row) -> bool {
        let label = row.field(self.columns.start);
        if self.numbered {
            parse_loosely(label).is_some()
                || (is_missing(label) && row.filled() > 1 && !self.repeats_header(row))
        } else {
            row.filled() > 1 && !self.repeats_header(row)
        }
    }

    fn repeats_header(&self, row: &Row) -> bool {
        let rest = |row: &Row| {
            row.fields().skip(self.columns.start + 1).map(str::to_owned).collect::<Vec<_>>()
        };
        self.above().iter().rev().take(8).any(|header| {
            header.offset != row.offset && header.filled() > 1 && rest(header) == rest(row)
        })
    }

    /// Returns the rows of numbers, sound or not, with those that directly follow and look like them.
    pub(super) fn data(&self) -> impl Iterator<Item = &Row> + Clone {
        self.span().iter().filter(|row| self.is_data(row))
    }

    fn span(&self) -> &[Row] {
        let resembles =
            |row: &Row| self.is_data(row) && (self.numbered || row.len() == self.length);
        let is_faulty = |row: &&Row| {
            let numbered = parse_loosely(row.field(self.columns.start)).is_some();
            let has_values =
                row.numbers() > 0 || row.fields().skip(1).any(|field| field.starts_with('#'));
            row.len() == self.length
                && !row.marked
                && numbers_of(row).is_none()
                && if self.numbered {
                    numbered
                } else {
                    has_values && !row.field(self.columns.start).is_empty()
                }
        };
        // Rows with text among their numbers are faulty data, unless the first of them has to be the header.
        let faulty = self.above().iter().rev().take_while(is_faulty).count();
        let top = &self.rows[self.first - faulty];
        let headed = self.above().iter().rev().nth(faulty).is_some_and(|row| self.is_full(row));
        let before = faulty.saturating_sub(usize::from(
            !headed && (!self.numbered || 2 * top.numbers() <= top.filled()),
        ));
        let after = self.rows[self.last + 1..]
            .iter()
            .take_while(|row| {
                (resembles(row) || numbers_of(row).is_some_and(|count| count > 1))
                    && (!row.after_blank || row.len() > 1)
            })
            .count();
        &self.rows[self.first - before..=self.last + after]
    }

    /// Returns whether a row has a field for each column, but perhaps the corner.
    pub(super) fn is_full(&self, row: &Row) -> bool {
        row.filled() + 1 >= self.columns.len() && row.reach() <= self.columns.end
    }

    pub(super) fn line(&self, row: &Row) -> usize {
        line_at(self.text, row.offset)
    }

    pub(super) fn complain(&self, row: &Row, message: String) -> Problem {
        Problem::Line { line: self.line(row), message }
    }

    /// Splits the rows where their labels start again or, without labels, at titles and at evenly spaced blank lines.
    pub(super) fn blocks(
        &self,
        labels: Option<usize>,
        options: &ReadOptions,
    ) -> Result<Vec<Block<'_>>, Problem> {
        let title_of = |row: &Row| {
            Some(row.field(self.columns.start).to_owned()).filter(|title| !title.is_empty())
        };
        let above =
            self.above().iter().rev().take(2).find(|row| row.filled() == 1).or(self.above().last());
        let (mut blocks, mut title, mut interrupted) =
            (Vec::<Block<'_>>::new(), above.and_then(title_of), None);
        for row in self.span() {
            if !self.is_data(row) {
                if row.filled() > 1 && !self.repeats_header(row) && row.numbers() > 0 {
                    let label = row.field(self.columns.start);
                    let message =
                        format!("{label:?} is unlike the other labels; mend or remove this row");
                    return Err(self.complain(row, message));
                }
                (title, interrupted) =
                    (title.filter(|_| interrupted.is_some()).or(title_of(row)), Some(row));
                continue;
            } else if row.len() < self.columns.end || row.reach() > self.columns.end {
                return Err(self.complain(
                    row,
                    format!(
                        "it has {} fields where the table has {}",
                        row.filled(),
                        self.columns.len()
                    ),
                ));
            }
            if labels.is_some_and(|column| row.field(column).is_empty()) {
                return Err(self.complain(row, "this row has no label".to_owned()));
            }
            let starts = match (labels, blocks.first()) {
                (_, None) => true,
                _ if options.matrix || options.slices.is_some() => false,
                (Some(column), Some(first)) => row.field(column) == first.rows[0].field(column),
                (None, _) => interrupted.is_some() || row.after_blank,
            };
            if starts {
                blocks.push(Block { title: title.take(), rows: Vec::new() });
            }
            blocks.last_mut().into_iter().for_each(|block| block.rows.push(row));
            (title, interrupted) = (None, None);
        }
        let end = self.span().last().map_or(0, |row| row.offset);
        let is_lost = |row: &&Row| {
            row.offset > end
                && row.len() == self.length
                && self.is_full(row)
                && row.filled() > 2
                && row.numbers() > 0
        };
        if let Some(row) = self.rows.iter().find(is_lost) {
            return Err(self.complain(row, "this row has text among its numbers".to_owned()));
        }
        let height = blocks.first().ok_or_else(no_table)?.rows.len();
        let uneven = blocks.iter().find(|block| block.rows.len() != height);
        if let (Some(block), Some(_)) = (uneven, labels) {
            return Err(self.complain(
                block.rows[0],
                format!(
                    "the labels start again here, with a slice of {} rows after one of {height}",
                    block.rows.len()
                ),
            ));
        } else if uneven.is_some() || height < 2 {
            blocks = vec![Block {
                title: None,
                rows: blocks.into_iter().flat_map(|block| block.rows).collect(),
            }];
        }
        if let Some(slices @ Slices::Stacked(_)) = options.slices {
            let height = require_equal_parts(blocks[0].rows.len(), slices)?;
            blocks = blocks[0]
                .rows
                .chunks(height)
                .map(|rows| Block { title: None, rows: rows.to_vec() })
                .collect();
        }
        let mut seen = HashSet::new();
        match labels.filter(|_| !options.matrix).and_then(|column| {
            blocks[0]
                .rows
                .iter()
                .map(|row| (row, row.field(column)))
                .find(|(_, label)| !seen.insert(*label))
        }) {
            Some((row, label)) => Err(self.complain(
                row,
                format!(
                    "the label {label:?} is used twice; set the `matrix` option if that is meant"
                ),
            )),
            None => Ok(blocks),
        }
    }

    /// Returns whether the first column runs through one sequence of numbers several times.
    pub(super) fn first_column_restarts(&self) -> bool {
        let Some(numbers) = numbers_in(self.data().map(|row| row.field(self.columns.start))) else {
            return false;
        };
        let period = numbers.iter().skip(1).position(|x| *x == numbers[0]).map(|at| at + 1);
        period.is_some_and(|period| {
            period > 2
                && is_monotone(&numbers[..period])
                && numbers[period..].iter().zip(&numbers).take(period).all(|(a, b)| a == b)
        })
    }

    fn has_own_labels(&self) -> bool {
        self.data()
            .zip(self.data().skip(1))
            .all(|(a, b)| a.field(self.columns.start) != b.field(self.columns.start))
    }

    /// Returns whether the first rows show a grid beyond doubt: an axis of numbers above rows with their own labels.
    pub(in crate::text) fn is_evident(&self) -> bool {
        self.has_own_labels()
            && super::Columns::find(self, &ReadOptions::default())
                .is_ok_and(|columns| columns.is_numeric_axis())
    }

    /// Returns whether the table could not be a long one: no leading column looks like a mode.
    pub(in crate::text) fn lacks_modes(&self) -> bool {
        let (count, start) = (self.data().count(), self.columns.start);
        let repeats = |column: usize| {
            2 * self.data().map(|row| row.field(column)).collect::<HashSet<_>>().len() <= count
        };
        let has_text = self.span().iter().any(|row| self.is_data(row) && numbers_of(row).is_none());
        let restarts =
            self.first_column_restarts() && (self.columns.len() == 2 || !repeats(start + 1));
        let all_distinct =
            self.data().map(|row| row.field(start)).collect::<HashSet<_>>().len() == count;
        (!has_text || (!self.numbered && all_distinct))
            && (restarts
                || (!self.numbered && self.has_own_labels())
                || (self.numbered
                    && !(repeats(start)
                        || ((3..8).contains(&self.columns.len()) && repeats(start + 1)))))
    }

    pub(super) fn is_numbered(&self) -> bool {
        self.numbered
    }
}
