//! What the columns of a table are: labels, copies of them, and the values of one or more slices.

use std::collections::HashSet;

use super::body::numbers_of;
use super::{Body, is_monotone, numbers_in, require_equal_parts};
use crate::text::number::{is_missing, parse_loosely};
use crate::text::sheet::Row;
use crate::text::write::unguard;
use crate::{Problem, ReadOptions, Slices};

pub(super) struct Columns<'r> {
    /// The column of row labels.
    pub(super) labels: Option<usize>,
    /// The columns that repeat it, as before each curve of some instruments.
    pub(super) repeats: Vec<usize>,
    pub(super) header: Option<&'r Row>,
    /// What the row labels are.
    pub(super) corner: Option<String>,
    /// The labels of the columns of a slice.
    pub(super) names: Option<Vec<String>>,
    pub(super) slices: Vec<Slice>,
    /// What the slices are.
    pub(super) slices_title: Option<String>,
}

pub(super) struct Slice {
    pub(super) name: Option<String>,
    pub(super) columns: Vec<usize>,
}

/// Splits a title such as `tea_EX_220.00` or `Ex1 250nm` into the sample and the wavelength.
fn wavelength_in(title: &str) -> Option<(&str, &str)> {
    let bare = title.strip_suffix("nm").unwrap_or(title).trim_end();
    let stem = bare.trim_end_matches(|c: char| c.is_ascii_digit() || matches!(c, '.' | ','));
    let word = stem.trim_end_matches(|c: char| !c.is_alphabetic());
    let marker = word.len().checked_sub(2).filter(|&at| {
        word.get(at..).is_some_and(|end| ["ex", "em"].contains(&end.to_lowercase().as_str()))
    });
    let marker = marker.filter(|&at| !word[..at].ends_with(char::is_alphabetic));
    parse_loosely(&bare[stem.len()..]).filter(|_| marker.is_some() || bare.len() < title.len())?;
    Some((
        word[..marker.unwrap_or(word.len())].trim_end_matches(['_', ' ', '-']),
        &bare[stem.len()..],
    ))
}

impl<'r> Columns<'r> {
    pub(super) fn find(body: &'r Body<'_>, options: &ReadOptions) -> Result<Self, Problem> {
        let (start, rest) = (body.columns.start, body.columns.start + 1..body.columns.end);
        // R leaves the column of row names without a heading.
        let heading = |row: &'r Row, column: usize| {
            let short = !row.marked
                && row.len() + 1 == body.length
                && row.filled() + 1 == body.columns.len();
            column.checked_sub(usize::from(short)).map_or("", |column| row.field(column))
        };
        let last_above = body.above().last();
        let is_repeat = |&column: &usize| {
            let same_heading = last_above.is_some_and(|row| {
                !row.field(start).is_empty()
                    && row.field(column) == row.field(start)
                    && parse_loosely(row.field(start)).is_none()
            });
            column + 1 < rest.end
                && (same_heading
                    || (body.data().nth(2).is_some()
                        && body.data().all(|row| row.field(column) == row.field(start))))
        };
        let is_spacer = |&column: &usize| {
            body.data().all(|row| row.field(column).is_empty())
                && last_above.is_none_or(|row| heading(row, column).is_empty())
        };
        let repeats: Vec<_> = rest.clone().filter(|_| !options.matrix).filter(is_repeat).collect();
        let mut values: Vec<_> = rest
            .clone()
            .filter(|column| repeats.binary_search(column).is_err() && !is_spacer(column))
            .collect();

        // Over a pair of columns, the title may stand above the labels.
        let titles = |row: &'r Row| {
            let own = |&column: &usize| {
                Some(heading(row, column))
                    .filter(|title| !title.is_empty() || repeats.is_empty())
                    .unwrap_or(row.field(column - 1))
            };
            Some(values.iter().map(own).collect::<Vec<_>>()).filter(|titles| {
                titles.iter().all(|title| !title.is_empty()) && row.reach() <= rest.end
            })
        };
        let tells_apart = |titles: &Vec<&str>| {
            titles.len() == 1 || titles.iter().any(|title| *title != titles[0])
        };
        let is_axis = |titles: &Vec<&str>| {
            titles
                .iter()
                .all(|title| parse_loosely(title).is_some() || wavelength_in(title).is_some())
        };
        let near = &body.above()[body.above().len().saturating_sub(100)..];
        let headers: Vec<_> =
            near.iter().filter_map(|row| Some((row, titles(row).filter(tells_apart)?))).collect();
        let chosen = headers
            .iter()
            .find(|(_, titles)| titles.len() > 1 && titles[0] != titles[1] && is_axis(titles))
            .or(headers.last());
        let (header, mut titles) =
            chosen.filter(|_| options.labelled.is_none_or(|sides| sides.columns)).cloned().unzip();
        if options.labelled.is_none() {
            require_evident(body, header, titles.as_deref(), &values)?;
        }

        let first_heading = header.map(|row| heading(row, start));
        let labelled = !values.is_empty()
            && options.labelled.map_or_else(
                || {
                    !repeats.is_empty()
                        || are_labels(body, first_heading.zip(titles.as_deref()), options)
                },
                |sides| sides.rows,
            );
        if !labelled {
            values.insert(0, start);
            titles
                .iter_mut()
                .for_each(|titles| titles.insert(0, first_heading.unwrap_or_default()));
        }
        // Under two levels of headings, pandas names the rows on a line of their own.
        let own_line = last_above
            .filter(|row| header.is_some() && row.filled() == 1 && row.len() == body.length)
            .map(|row| row.field(start));
        let corner = own_line.or(first_heading).filter(|corner| {
            labelled && repeats.is_empty() && !is_missing(corner) && parse_loosely(corner).is_none()
        });
        let mut columns = Self {
            labels: labelled.then_some(start),
            repeats,
            header,
            corner: corner.map(|corner| unguard(corner).to_owned()),
            names: None,
            slices: Vec::new(),
            slices_title: None,
        };
        columns.divide(body, &values, titles, options)?;
        Ok(columns)
    }

    /// A slice ends where the labels start again, or where the sample in the titles changes.
    fn divide(
        &mut self,
        body: &Body<'_>,
        values: &[usize],
        titles: Option<Vec<&str>>,
        options: &ReadOptions,
    ) -> Result<(), Problem> {
        let parts = titles.as_ref().and_then(|titles| {
            titles.iter().map(|title| wavelength_in(title)).collect::<Option<Vec<_>>>()
        });
        let (samples, labels): (Vec<_>, Vec<_>) = parts
            .unwrap_or_else(|| titles.iter().flatten().map(|&title| ("", title)).collect())
            .into_iter()
            .unzip();
        let width = match options.slices {
            Some(slices @ Slices::SideBySide(_)) => require_equal_parts(values.len(), slices)?,
            _ if options.matrix || labels.is_empty() => values.len(),
            _ => labels[1..]
                .iter()
                .position(|label| *label == labels[0])
                .map_or(values.len(), |at| at + 1),
        };
        let stray = (0..labels.len())
            .find(|&n| labels[n] != labels[n % width])
            .or((!values.len().is_multiple_of(width)).then(|| values.len() - 1));
        let mut seen = HashSet::new();
        let twice =
            (0..width.min(labels.len())).find(|&n| !options.matrix && !seen.insert(labels[n]));
        if let (Some(n), Some(header), None) = (stray.or(twice), self.header, options.slices) {
            let message = format!(
                "in column {}, the labels repeat unevenly, so the slices have no common grid; set the \
                 `matrix` option for one matrix",
                values[n] + 1
            );
            return Err(body.complain(header, message));
        }
        self.names = labels
            .get(..width)
            .filter(|_| stray.is_none())
            .map(|names| names.iter().map(|&name| name.to_owned()).collect());
        let names_slices = |row: &&Row| {
            values.chunks(width).all(|own| {
                own.iter().all(|&column| {
                    !row.field(column).is_empty() && row.field(column) == row.field(own[0])
                })
            })
        };
        let outer = body.above().iter().rev().take(3).find(names_slices).filter(|row| {
            width > 1 && values.len() > width && row.field(values[0]) != row.field(values[width])
        });
        self.slices_title = outer
            .zip(self.labels)
            .map(|(row, column)| row.field(column).to_owned())
            .filter(|title| !title.is_empty());
        for (n, columns) in values.chunks(width).enumerate() {
            // A slice's name stands in its titles, or above its first column or its labels.
            let is_names = |row: &&Row| {
                row.filled() <= values.len() / width + 1 && row.filled() >= values.len() / width
            };
            let above = body.above().iter().rev().take(3).find(is_names).and_then(|row| {
                [columns[0], columns[0].saturating_sub(1)]
                    .map(|column| row.field(column))
                    .into_iter()
                    .find(|name| !name.is_empty())
            });
            let name = samples
                .get(n * width)
                .copied()
                .filter(|sample| !sample.is_empty())
                .or(outer.map(|row| row.field(columns[0])))
                .or(above);
            self.slices.push(Slice { name: name.map(str::to_owned), columns: columns.to_vec() });
        }
        Ok(())
    }

    pub(super) fn is_numeric_axis(&self) -> bool {
        let across =
            self.names.as_ref().and_then(|names| numbers_in(names.iter().map(String::as_str)));
        self.labels.is_some()
            && across.is_some_and(|numbers| numbers.len() > 1 && is_monotone(&numbers))
    }
}

/// Refuses a header of numbers with a gap in it, and one that may as well be data with a missing corner.
fn require_evident(
    body: &Body<'_>,
    header: Option<&Row>,
    titles: Option<&[&str]>,
    values: &[usize],
) -> Result<(), Problem> {
    let start = body.columns.start;
    let is_doubtful = |row: &&Row| {
        let lacks_one = header.is_none() && row.numbers() > 1 && row.numbers() + 1 == values.len();
        (row.field(start).is_empty() || lacks_one)
            && row.len() == body.length
            && numbers_of(row).is_some()
    };
    let near = body.above().iter().rev().take(3).filter(|_| header.is_none());
    let Some(row) = header.into_iter().chain(near).find(is_doubtful) else { return Ok(()) };
    let is_axis = |numbers: Option<Vec<f64>>| {
        numbers.is_none_or(|numbers| {
            super::header::is_axis(&numbers) || numbers.iter().all(|x| x.fract() == 0.0)
        })
    };
    let why = match (titles, values.iter().find(|&&column| row.field(column).is_empty())) {
        (None, Some(column)) => format!("column {} has no label", column + 1),
        (Some(titles), _)
            if !is_axis(numbers_in(titles.iter().copied()))
                && !is_axis(numbers_in(body.data().map(|row| row.field(start)))) =>
        {
            "this may be a header or data".to_owned()
        }
        _ => return Ok(()),
    };
    Err(body.complain(row, format!("{why}; the `labelled` option says which sides have labels")))
}

/// The headings of a column of labels, even if these are numbers in no order.
const IDENTIFIERS: [&str; 7] = ["id", "index", "name", "no", "sample", "subject", "person"];

/// Text is labels. So are numbers under an empty corner or beside an axis; numbers that run through one sequence
/// again and again; and numbers that rise or fall throughout under a heading that is not just the first of a numbered
/// series, such as `V1, V2`.
fn are_labels(body: &Body<'_>, header: Option<(&str, &[&str])>, options: &ReadOptions) -> bool {
    let restarts = !options.matrix && body.first_column_restarts();
    let Some((corner, titles)) = header.filter(|_| body.is_numbered()) else {
        return !body.is_numbered() || restarts;
    };
    let stem = |name: &'_ str| name.trim_end_matches(char::is_numeric).to_owned();
    let ordered = numbers_in(
        body.data().map(|row| row.field(body.columns.start)).filter(|field| !is_missing(field)),
    )
    .is_some_and(|numbers| is_monotone(&numbers));
    let (own_heading, beside_axis) = (
        stem(corner) != stem(titles[0]),
        titles.iter().all(|title| parse_loosely(title).is_some()),
    );
    let within_axis = numbers_in([corner].iter().chain(titles).copied()).is_some_and(|all| {
        is_monotone(&all)
            && (all[0] != 0.0 || all.get(2) == Some(&(2.0 * all[1])) || all == [0.0, 1.0])
    });
    let identifies = IDENTIFIERS.contains(&corner.to_lowercase().as_str());
    corner.is_empty()
        || restarts
        || (beside_axis && !within_axis)
        || (own_heading && (ordered || identifies || stem(titles[0]) == "component "))
}
