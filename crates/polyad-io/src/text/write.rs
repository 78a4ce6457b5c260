//! Writing CSV. Numbers keep every bit, and missing ones are empty.

use std::borrow::Cow;
use std::io::Write;

use polyad_array::{ArrayView, Axis, Mode, Order, Table};

use crate::Problem;

/// A spreadsheet would run text that starts like this as a formula.
fn is_formula(text: &str) -> bool {
    text.starts_with(['=', '+', '-', '@', '\t', '\r']) && !text.parse().is_ok_and(f64::is_finite)
}

/// Keeps a user's text from being run, by the apostrophe that spreadsheets know.
fn guard(text: &str) -> Cow<'_, str> {
    if is_formula(text) { format!("'{text}").into() } else { text.into() }
}

/// Undoes [`guard`].
pub(super) fn unguard(text: &str) -> &str {
    text.strip_prefix('\'').filter(|rest| is_formula(rest)).unwrap_or(text)
}

fn number(value: f64) -> String {
    if value.is_nan() { String::new() } else { format!("{value:?}") }
}

pub(crate) fn write_table(out: &mut dyn Write, table: &Table) -> Result<(), Problem> {
    let mut writer = csv::Writer::from_writer(out);
    writer.write_field(&*guard(table.row_title()))?;
    writer.write_record(table.column_labels().iter().map(|label| guard(label).into_owned()))?;
    for (label, row) in table.row_labels().iter().zip(table.values().row_iter()) {
        writer.write_field(&*guard(label))?;
        writer.write_record(row.iter().copied().map(number))?;
    }
    Ok(writer.flush()?)
}

pub(crate) fn write_long(
    out: &mut dyn Write,
    array: &ArrayView<'_>,
    axes: &[Axis],
) -> Result<(), Problem> {
    let mut writer = csv::Writer::from_writer(out);
    for (mode, axis) in Mode::all(axes.len()).zip(axes) {
        writer.write_field(&*guard(&axis.title(mode)))?;
    }
    writer.write_record(["value"])?;
    let cells = array.in_order(Order::C);
    let guarded = |(axis, &levels): (&Axis, _)| {
        (0..levels).map(|i| guard(&axis.label(i)).into_owned()).collect()
    };
    let labels: Vec<Vec<String>> = axes.iter().zip(array.shape()).map(guarded).collect();
    let strides = cells.strides();
    for (offset, &value) in cells.values().iter().enumerate() {
        for (labels, stride) in labels.iter().zip(&strides) {
            writer.write_field(&labels[offset / stride % labels.len()])?;
        }
        writer.write_record([number(value)])?;
    }
    Ok(writer.flush()?)
}
