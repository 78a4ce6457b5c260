//! Plain matrices, such as loadings: a row per level and a column per component.

use polyad_array::{Array, Axis, Labelled, Order};

use super::number::{Values, is_missing, parse_loosely};
use super::sheet::Sheet;
use super::write::unguard;
use crate::{Dataset, Problem, ReadOptions};

pub(crate) fn read_matrix(text: &str, options: &ReadOptions) -> Result<Dataset, Problem> {
    let sheet = Sheet::find(text, options.separator)?;
    let first = sheet.columns.start;
    let mut labels = Vec::new();
    sheet.for_each_row(|row| {
        labels.push(unguard(row.field(first)).to_owned());
        Ok(())
    })?;
    let labelled = sheet.columns.len() > 1 && are_labels(&sheet, &labels);
    let columns = first + usize::from(labelled)..sheet.columns.end;

    let mut values = Values::new(options.decimal);
    sheet.for_each_row(|row| {
        let mut push = |column| {
            values
                .push(row.field(column))
                .map_err(|why| format!("in {}, {why}", sheet.mention(column)))
        };
        columns.clone().try_for_each(&mut push)
    })?;
    let (values, _) = values.finish(sheet.separator).map_err(Problem::Content)?;
    let array = Array::new(values, &[labels.len(), columns.len()], Order::C)?;
    let name = sheet.name(first).filter(|_| labelled).map(str::to_owned);
    let rows = Axis { name, labels: labelled.then_some(labels) };
    let across =
        Axis { name: None, labels: sheet.header.as_ref().map(|names| names[columns].to_vec()) };
    let description = format!(
        "matrix {}, {} row labels",
        sheet.describe(),
        if labelled { "with" } else { "without" }
    );
    Ok(Dataset { data: Labelled::new(array, vec![rows, across])?, description })
}

/// Text is labels. So are numbers under an empty corner, and numbers that rise or fall throughout under a
/// heading that is not just the first of a numbered series, such as `V1, V2`.
fn are_labels(sheet: &Sheet<'_>, first_column: &[String]) -> bool {
    let numbers: Vec<_> = first_column
        .iter()
        .filter(|field| !is_missing(field))
        .map(|field| parse_loosely(field))
        .collect();
    if numbers.iter().all(Option::is_none) || sheet.header.is_none() {
        return numbers.iter().all(Option::is_none);
    }
    let stem = |offset: usize| {
        sheet.name(sheet.columns.start + offset).map(|name| name.trim_end_matches(char::is_numeric))
    };
    let ordered = numbers.is_sorted_by(|a, b| a < b) || numbers.is_sorted_by(|a, b| a > b);
    let ours = stem(1) == Some("component ") && stem(0) != stem(1);
    stem(0).is_none() || ours || (ordered && stem(0) != stem(1))
}
