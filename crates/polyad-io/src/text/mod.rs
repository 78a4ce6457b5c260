//! Delimited text, as people and their programs save it.

mod grid;
mod levels;
mod long;
mod number;
mod sheet;
mod write;

use std::borrow::Cow;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};

use self::grid::Body;
pub use self::number::DecimalMark;
pub(crate) use self::write::{write_long, write_table};
use crate::{Dataset, Problem, ReadOptions};

pub(crate) fn decode(bytes: &[u8]) -> Cow<'_, str> {
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(bytes, true);
    detector.guess(None, Utf8Detection::Allow).decode(bytes).0
}

pub(crate) fn is_number(field: &str) -> bool {
    number::parse_loosely(field).is_some()
}

fn no_table() -> Problem {
    Problem::Content("no table of numbers was found in this file".to_owned())
}

/// The labels that spreadsheets and pandas give to margins.
const TOTALS: [&str; 4] = ["all", "grand total", "sum", "total"];

/// A lone number among words is no array, and totals are no data.
pub(crate) fn read(text: &str, options: &ReadOptions) -> Result<Dataset, Problem> {
    let found = read_layout(text, options)?;
    let mut last_labels = found.data.axes().iter().filter_map(|axis| axis.labels.as_ref()?.last());
    match last_labels.find(|label| TOTALS.contains(&label.to_lowercase().as_str())) {
        _ if options.verbatim || options.labelled.is_some() || options.names_columns() => Ok(found),
        Some(label) => Err(Problem::Content(format!(
            "the last row or column, {label:?}, looks like totals; remove it, or keep it with the \
             `labelled` or `columns` option"
        ))),
        None if found.data.array().values().len() < 2 => Err(no_table()),
        None => Ok(found),
    }
}

/// An axis of numbers along the top makes a grid. Any other table is long if it can be, and else a grid, unless its
/// first columns look like the modes of a faulty long table.
fn read_layout(text: &str, options: &ReadOptions) -> Result<Dataset, Problem> {
    let as_grid = || grid::read(&Body::find(text, options, false)?, options);
    if options.names_columns() && !options.matrix {
        return long::read_long(text, options);
    }
    let sample = Body::find(text, options, true).ok();
    if options.matrix
        || options.slices.is_some()
        || options.labelled.is_some()
        || sample.as_ref().is_some_and(Body::is_evident)
    {
        return as_grid();
    }
    match long::read_long(text, options) {
        Ok(found) if found.data.axes().len() > 1 || long::names_its_values(text, options) => {
            Ok(found)
        }
        Ok(_) => as_grid(),
        Err(problem) => {
            let wide = !long::names_its_values(text, options)
                && sample.is_some_and(|sample| sample.lacks_modes());
            long::read_wide(text, options).or_else(|_| if wide { as_grid() } else { Err(problem) })
        }
    }
}
