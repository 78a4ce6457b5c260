//! Finding the table in a text: its separator, its header and its first row of data.

use std::ops::Range;

use csv::{ReaderBuilder, StringRecord};

use super::number::{is_missing, parse_loosely};
use crate::Problem;

/// The separators that are tried, with their names. A space stands for any run of spaces.
const SEPARATORS: [(u8, &str); 5] =
    [(b'\t', "tabs"), (b';', "semicolons"), (b'|', "bars"), (b',', "commas"), (b' ', "spaces")];

/// How many rows decide the layout.
pub(super) const SAMPLE_ROWS: usize = 400;

/// A row that is not blank.
#[derive(Clone, Default)]
pub(super) struct Row {
    record: StringRecord,
    /// Where in the text it starts.
    pub(super) offset: usize,
    /// Whether a blank row comes before it.
    pub(super) after_blank: bool,
    /// Whether it began with `# `, as NumPy's headers do.
    pub(super) marked: bool,
}

impl Row {
    pub(super) fn len(&self) -> usize {
        self.record.len()
    }

    pub(super) fn field(&self, column: usize) -> &str {
        self.record.get(column).unwrap_or_default().trim()
    }

    pub(super) fn fields(&self) -> impl Iterator<Item = &str> {
        self.record.iter().map(str::trim)
    }

    /// Returns the number of fields up to the last that is not empty.
    pub(super) fn reach(&self) -> usize {
        (0..self.record.len())
            .rfind(|&column| !self.field(column).is_empty())
            .map_or(0, |last| last + 1)
    }

    pub(super) fn filled(&self) -> usize {
        self.fields().filter(|field| !field.is_empty()).count()
    }

    pub(super) fn numbers(&self) -> usize {
        self.fields().filter_map(parse_loosely).count()
    }
}

/// The rows of a text, one at a time in one buffer.
pub(super) struct Rows<'a> {
    text: &'a [u8],
    reader: csv::Reader<&'a [u8]>,
    start: usize,
    spaced: bool,
    row: Row,
}

impl<'a> Rows<'a> {
    pub(super) fn new(text: &'a str, start: usize, separator: u8) -> Self {
        let mut builder = ReaderBuilder::new();
        builder.delimiter(separator).has_headers(false).flexible(true);
        let reader = builder.from_reader(&text.as_bytes()[start..]);
        Self {
            text: text.as_bytes(),
            reader,
            start,
            spaced: separator == b' ',
            row: Row::default(),
        }
    }

    fn advance(&mut self) -> Result<Option<&Row>, Problem> {
        loop {
            self.row.offset = self.start + self.reader.position().byte() as usize;
            if !self.reader.read_record(&mut self.row.record)? {
                return Ok(None);
            }
            if self.spaced {
                self.row.record = self.row.fields().filter(|field| !field.is_empty()).collect();
            }
            let is_comment = self.row.field(0).starts_with('#') && self.row.filled() == 1;
            self.row.marked = !is_comment
                && (self.row.field(0).starts_with("# ")
                    || (self.spaced && self.row.field(0) == "#"));
            if self.row.marked {
                let first = Some(self.row.field(0)[1..].trim()).filter(|first| !first.is_empty());
                self.row.record = first.into_iter().chain(self.row.fields().skip(1)).collect();
            }
            if self.row.reach() > 0 && !is_comment {
                return Ok(Some(&self.row));
            }
        }
    }

    /// Returns the first rows, each with whether a blank one comes before it.
    pub(super) fn take(mut self, count: usize) -> Result<Vec<Row>, Problem> {
        let (mut rows, text) = (Vec::new(), self.text);
        let mut expected = self.start;
        while rows.len() < count
            && let Some(row) = self.advance()?
        {
            // The reader passes over empty lines, and leaves the end of a CRLF for the next row.
            let ends =
                text[row.offset..].iter().take_while(|byte| matches!(byte, b'\r' | b'\n')).count();
            let carried = usize::from(
                text[..row.offset].ends_with(b"\r") && text[row.offset..].starts_with(b"\n"),
            );
            rows.push(Row { after_blank: row.offset > expected || ends > carried, ..row.clone() });
            expected = self.start + self.reader.position().byte() as usize;
        }
        Ok(rows)
    }
}

pub(super) fn candidates(given: Option<u8>) -> Vec<u8> {
    given.map_or(SEPARATORS.map(|(byte, _)| byte).to_vec(), |given| vec![given])
}

pub(super) fn name_of_separator(separator: u8) -> String {
    let known = SEPARATORS.iter().find(|(byte, _)| *byte == separator);
    known.map_or(format!("{:?}", char::from(separator)), |(_, name)| (*name).to_owned())
}

/// Returns the line of the row that starts at `offset`.
pub(super) fn line_at(text: &str, offset: usize) -> usize {
    let bytes = text.as_bytes();
    let blank = bytes[offset..].iter().take_while(|byte| matches!(byte, b'\r' | b'\n')).count();
    let count = |end: u8| bytes[..offset + blank].iter().filter(|&&byte| byte == end).count();
    1 + count(b'\n').max(count(b'\r'))
}

/// A rectangle of fields within a text.
pub(super) struct Sheet<'a> {
    text: &'a str,
    pub(super) separator: u8,
    /// The columns that hold anything.
    pub(super) columns: Range<usize>,
    /// The name of each column up to the last, if there is a header.
    pub(super) header: Option<Vec<String>>,
    /// Where the data start.
    start: usize,
    skipped: usize,
}

impl<'a> Sheet<'a> {
    pub(super) fn find(text: &'a str, separator: Option<u8>) -> Result<Self, Problem> {
        let mut best = (Evenness::default(), 0, Vec::new());
        for separator in candidates(separator) {
            let rows = Rows::new(text, 0, separator).take(SAMPLE_ROWS)?;
            let evenness = Evenness::of(&rows);
            if evenness > best.0 {
                best = (evenness, separator, rows);
            }
        }
        let (Evenness { length, .. }, separator, rows) = best;
        let regular = || rows.iter().filter(|row| row.record.len() == length);
        let first =
            regular().map(|row| row.fields().take_while(|field| field.is_empty()).count()).min();
        let columns = first.unwrap_or(0)..regular().map(Row::reach).max().unwrap_or(0);

        let (header, first_data) = locate(&rows, &columns, length).ok_or_else(super::no_table)?;
        let names = |row: &Row| {
            let unnamed = std::iter::repeat_n("", columns.end - row.reach());
            let names = unnamed.chain(row.fields()).take(columns.end);
            names.map(|name| name.trim_start_matches("# ").to_owned()).collect()
        };
        Ok(Self {
            text,
            separator,
            header: header.map(|at| names(&rows[at])),
            start: rows[first_data].offset,
            skipped: first_data - usize::from(header.is_some()),
            columns,
        })
    }

    /// Returns the name of a column, if it has one.
    pub(super) fn name(&self, column: usize) -> Option<&str> {
        Some(self.header.as_ref()?[column].as_str()).filter(|name| !name.is_empty())
    }

    /// Refers to a column in a message.
    pub(super) fn mention(&self, column: usize) -> String {
        self.name(column)
            .map_or(format!("column {}", column + 1), |name| format!("column {name:?}"))
    }

    /// Says how the text was divided.
    pub(super) fn describe(&self) -> String {
        let separator = name_of_separator(self.separator);
        let header = if self.header.is_some() { "" } else { ", no header" };
        let skipped = match self.skipped {
            0 => String::new(),
            1 => ", 1 row above the data skipped".to_owned(),
            rows => format!(", {rows} rows above the data skipped"),
        };
        format!("separated by {separator}{header}{skipped}")
    }

    /// Passes each row of data to `visit`, and adds the line to whatever it complains of.
    pub(super) fn for_each_row(
        &self,
        mut visit: impl FnMut(&Row) -> Result<(), String>,
    ) -> Result<(), Problem> {
        let mut rows = Rows::new(self.text, self.start, self.separator);
        while let Some(row) = rows.advance()? {
            let (found, expected) = (row.record.len(), self.columns.end);
            let stray = (0..self.columns.start).any(|column| !row.field(column).is_empty());
            let checked = if found < expected || row.reach() > expected || stray {
                Err(format!(
                    "it has {} fields where the table has {}",
                    row.filled(),
                    self.columns.len()
                ))
            } else {
                visit(row)
            };
            checked.map_err(|message| Problem::Line {
                line: line_at(self.text, row.offset),
                message,
            })?;
        }
        Ok(())
    }

    /// Returns the line of a row of data, given its place among them.
    pub(super) fn line_of_row(&self, index: usize) -> Result<usize, Problem> {
        let mut rows = Rows::new(self.text, self.start, self.separator);
        for _ in 0..=index {
            rows.advance()?;
        }
        Ok(line_at(self.text, rows.row.offset))
    }
}

/// Returns the places of the header, if there is one, and of the first row of data. Regular rows have
/// `length` fields.
fn locate(rows: &[Row], columns: &Range<usize>, length: usize) -> Option<(Option<usize>, usize)> {
    let nearly_full = |row: &Row| row.filled() + 1 >= columns.len();
    let complete = |row: &Row| row.reach() == columns.end && nearly_full(row);
    let numeric = rows.iter().position(|row| complete(row) && row.numbers() > 0)?;
    // Names are not repeated in the rows below, as labels are.
    let recurs = |at: usize, column: usize| {
        rows[at + 1..].iter().any(|row| row.field(column) == rows[at].field(column))
    };
    let is_text = |field: &str| !field.is_empty() && parse_loosely(field).is_none();
    let names = |at: usize| {
        columns.clone().all(|column| !(is_text(rows[at].field(column)) && recurs(at, column)))
    };

    let wordy = |&at: &usize| complete(&rows[at]) && names(at);
    // R leaves the column of row names without a heading.
    let short = |&at: &usize| {
        columns.len() > 2
            && nearly_full(&rows[at])
            && rows[at].record.len() + 1 == length
            && names(at)
    };
    let last = (0..numeric).rfind(wordy).or_else(|| (0..numeric).rfind(short));
    if let Some(at) =
        last.filter(|&at| at > 0 && wordy(&(at - 1)) && looks_like_units(&rows[at], columns))
    {
        return Some((Some(at - 1), at + 1));
    } else if let Some(at) = last {
        let units = at + 2 == numeric
            && rows[at + 1].numbers() == 0
            && names(at + 1)
            && rows[numeric].numbers() > 1;
        return Some((Some(at), at + 1 + usize::from(units)));
    }
    // A header may hold numbers too: wavelengths under an empty corner, a year, or pandas' 0, 1, 2.
    let (first, below) = (&rows[numeric], &rows[numeric + 1..]);
    let over_numbers = |column: usize| {
        is_text(first.field(column))
            && !is_missing(first.field(column))
            && below.iter().all(|row| !is_text(row.field(column)))
    };
    let over_labels = |column: usize| {
        is_text(first.field(column))
            && below.len() > 2
            && (numeric + 1..numeric + 3).all(|at| recurs(at, column))
    };
    let counts = columns.len() > 2
        && first
            .fields()
            .take(columns.end)
            .skip(columns.start)
            .zip(0..)
            .all(|(field, n)| field == n.to_string());
    let corner = first.field(columns.start).is_empty()
        && below.iter().all(|row| !row.field(columns.start).is_empty());
    let named = names(numeric)
        && (columns.clone().any(over_numbers)
            || columns.clone().filter(|&c| over_labels(c)).count() > 1);
    if !below.is_empty() && (counts || corner || named) {
        return Some((Some(numeric), numeric + 1));
    }
    Some((
        None,
        rows.iter()
            .position(|row| row.record.len() == length && nearly_full(row))
            .unwrap_or(numeric),
    ))
}

/// Units are bracketed, lacking or repeated, where names are not.
fn looks_like_units(row: &Row, columns: &Range<usize>) -> bool {
    columns.clone().any(|column| {
        let field = row.field(column);
        is_missing(field)
            || field.starts_with(['(', '['])
            || (columns.start..column).any(|c| row.field(c) == field)
    })
}

/// How well a separator makes a table of the rows. Greater is better, field by field.
#[derive(Default, PartialEq, PartialOrd)]
struct Evenness {
    /// Whether rows have several fields. A single column of numbers is a table only as a last resort.
    divided: bool,
    /// The rows that have `length` fields.
    rows: usize,
    /// The numbers in those rows.
    numbers: usize,
    /// The most common number of fields among the rows with a number.
    length: usize,
}

impl Evenness {
    fn of(rows: &[Row]) -> Self {
        let mut lengths: Vec<_> =
            rows.iter().filter(|row| row.numbers() > 0).map(|row| row.record.len()).collect();
        lengths.sort_unstable();
        let Some(&[length, ..]) = lengths.chunk_by(|a, b| a == b).max_by_key(|run| run.len())
        else {
            return Self::default();
        };
        let regular = rows.iter().filter(|row| row.record.len() == length);
        let (count, numbers) = (regular.clone().count(), regular.map(Row::numbers).sum());
        Self { divided: length > 1 && 2 * count >= lengths.len(), rows: count, numbers, length }
    }
}
