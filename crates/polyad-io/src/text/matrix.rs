//! Plain matrices, such as loadings: a row per level and a column per component.

use polyad_array::{Array, Axis, Labelled, Order};

use super::number::{Values, is_missing, parse_loosely};
use super::sheet::Sheet;
use super::write::unguard;
use crate::Problem;

/// The first column holds labels if there is a header above it, or if it holds text.
pub(crate) fn read_matrix(text: &str) -> Result<Labelled<'static>, Problem> {
    let sheet = Sheet::find(text, None)?;
    let first = sheet.columns.start;
    let mut labels = Vec::new();
    sheet.for_each_row(|row| {
        labels.push(unguard(row.field(first)).to_owned());
        Ok(())
    })?;
    let is_text = |label: &String| !is_missing(label) && parse_loosely(label).is_none();
    let labelled =
        sheet.columns.len() > 1 && (sheet.header.is_some() || labels.iter().all(is_text));
    let columns = first + usize::from(labelled)..sheet.columns.end;

    let mut values = Values::new(None);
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
    let across = Axis { name: None, labels: sheet.header.map(|names| names[columns].to_vec()) };
    Ok(Labelled::new(array, vec![rows, across])?)
}
