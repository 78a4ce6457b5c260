//! Long tables: a row per cell, with a column per mode and one of values.

use std::collections::HashSet;
use std::ops::Range;

use polyad_array::{Array, Axis, Labelled, Mode, Order, Shape};

use super::levels::{Labels, Levels};
use super::number::{DecimalMark, Values, label_of};
use super::sheet::Sheet;
use super::write::unguard;
use crate::{Dataset, Problem, ReadOptions};

/// A table may leave cells out, but one with fewer rows than this share of a large array is not long.
const SPARSEST: f64 = 1e-3;

const ADVICE: &str = "A long table has a row per cell, a column per mode and a column of values; \
                      name them with the `columns` and `value` options, or set `matrix` for a plain matrix";

pub(super) fn read_long(text: &str, options: &ReadOptions) -> Result<Dataset, Problem> {
    let sheet = Sheet::find(text, options.separator)?;
    let (columns, value_column) = choose_columns(&sheet, options)?;
    gather(&sheet, columns, value_column..value_column + 1, options)
}

/// Returns whether a column is headed `value`, which marks a long table whatever else is wrong with it.
pub(super) fn names_its_values(text: &str, options: &ReadOptions) -> bool {
    Sheet::find(text, options.separator).is_ok_and(|sheet| {
        sheet.header.iter().flatten().any(|name| name.eq_ignore_ascii_case("value"))
    })
}

/// Reads slices that are stacked under two or more columns of labels. The other columns are the levels of a last mode.
pub(super) fn read_wide(text: &str, options: &ReadOptions) -> Result<Dataset, Problem> {
    const MOST_LABELS: usize = 4;
    let sheet = Sheet::find(text, options.separator)?;
    let Range { start, end } = sheet.columns;
    let splits = (start + 2..end.saturating_sub(1).min(start + MOST_LABELS + 1))
        .filter(|_| sheet.header.is_some() && !names_its_values(text, options));
    let are_named = |split: &usize| {
        let mut seen = HashSet::new();
        (*split..end).all(|column| sheet.name(column).is_some_and(|name| seen.insert(name)))
    };
    let mut tables = splits
        .filter(are_named)
        .filter_map(|split| gather(&sheet, (start..split).collect(), split..end, options).ok());
    let is_full = |found: &Dataset| {
        // A first level without a value is a line of headings.
        let first = found.data.array().slice(Mode::A, 0);
        found.data.axes().len() > 2
            && first.is_ok_and(|first| first.missing_count() < first.values().len())
            && 2 * found.data.array().missing_count() < found.data.array().values().len()
    };
    tables.find(is_full).ok_or_else(|| Problem::Content(ADVICE.to_owned()))
}

fn gather(
    sheet: &Sheet<'_>,
    mut columns: Vec<usize>,
    value_columns: Range<usize>,
    options: &ReadOptions,
) -> Result<Dataset, Problem> {
    let mut labels: Vec<_> = columns.iter().map(|_| Labels::default()).collect();
    let mut values = Values::new(options.decimal);
    sheet.for_each_row(|row| {
        for (&column, labels) in columns.iter().zip(&mut labels) {
            match row.field(column) {
                "" => return Err(format!("{} has no label", sheet.mention(column))),
                label => labels.push(label),
            }
        }
        value_columns.clone().try_for_each(|column| {
            values.push(row.field(column)).map_err(|why| {
                format!(
                    "in {}, taken for the values (the `value` option names another), {why}",
                    sheet.mention(column)
                )
            })
        })
    })?;
    let (values, mark) = values.finish(sheet.separator).map_err(Problem::Content)?;

    let inferred = options.columns.is_empty();
    if inferred && columns.len() > 1 && numbers_rows(sheet, columns[0], &labels[0]) {
        columns.remove(0);
        labels.remove(0);
    }
    for (&column, labels) in columns.iter().zip(&labels) {
        if let Some((row, label)) = labels.intruder() {
            let message = format!(
                "{label:?} is no level of {}; mend or remove this row",
                sheet.mention(column)
            );
            return Err(Problem::Line { line: sheet.line_of_row(row)?, message });
        }
    }
    let label_mark = if sheet.separator == b';' { DecimalMark::Comma } else { mark };
    let levels_with = |merge: bool| {
        labels.iter().map(|labels| labels.levels(merge, label_mark)).collect::<Vec<_>>()
    };
    let mut levels = levels_with(true);
    if inferred {
        require_crossed(sheet, &columns, &levels, values.len() / value_columns.len())?;
    }
    // Spellings that look alike are one level, unless the table uses them side by side throughout.
    let array = place(sheet, &levels, &values, value_columns.len()).or_else(|clash| {
        levels = levels_with(false);
        if levels.iter().any(Levels::has_stray) {
            Err(clash)
        } else {
            place(sheet, &levels, &values, value_columns.len())
        }
    })?;

    let axis = |(&column, levels): (_, Levels<'_>)| Axis {
        name: sheet.name(column).map(|name| unguard(name).to_owned()),
        labels: Some(levels.labels),
    };
    let mut axes: Vec<_> = columns.iter().zip(levels).map(axis).collect();
    let comma = if mark == DecimalMark::Comma { ", decimal comma" } else { "" };
    let mut description = format!(
        "long table {}{comma}, values in {}",
        sheet.describe(),
        sheet.mention(value_columns.start)
    );
    if value_columns.len() > 1 {
        description = format!(
            "{description} and the {} after it, which are the last mode",
            value_columns.len() - 1
        );
        let names = value_columns
            .map(|column| label_of(sheet.name(column).unwrap_or_default(), label_mark));
        axes.push(Axis { name: None, labels: Some(names.collect()) });
    }
    Ok(Dataset::new(Labelled::new(array, axes)?, description))
}

/// Returns the columns of the modes, and that of the values.
fn choose_columns(
    sheet: &Sheet<'_>,
    options: &ReadOptions,
) -> Result<(Vec<usize>, usize), Problem> {
    let named = |wanted: &str| {
        let wanted = wanted.trim().to_lowercase();
        sheet
            .columns
            .clone()
            .find(|&column| sheet.name(column).is_some_and(|name| name.to_lowercase() == wanted))
    };
    let find = |wanted: &String| {
        let numbered =
            || wanted.parse::<usize>().ok()?.checked_sub(1).filter(|c| sheet.columns.contains(c));
        named(wanted).or_else(numbered).ok_or_else(|| {
            let all: Vec<_> =
                sheet.columns.clone().take(30).map(|column| sheet.mention(column)).collect();
            Problem::Content(format!("there is no column {wanted:?}, only {}", all.join(", ")))
        })
    };
    let mut modes: Vec<_> = options.columns.iter().map(find).collect::<Result<_, _>>()?;
    let last_unused = || sheet.columns.clone().rfind(|column| !modes.contains(column));
    let value = options
        .value
        .as_ref()
        .map(find)
        .transpose()?
        .or_else(|| named("value"))
        .or_else(last_unused);
    if modes.is_empty() {
        modes.extend(sheet.columns.clone().filter(|&column| Some(column) != value));
    }
    let repeated =
        (0..modes.len()).any(|n| modes[..n].contains(&modes[n]) || Some(modes[n]) == value);
    let complaint = match value {
        Some(_) if repeated => "a column is named twice".to_owned(),
        Some(value) if (1..=Mode::LIMIT).contains(&modes.len()) => return Ok((modes, value)),
        _ => format!("the table has {} columns", sheet.columns.len()),
    };
    Err(Problem::Content(format!("{complaint}. {ADVICE}")))
}

/// Recognises the column of row numbers that pandas and R write.
fn numbers_rows(sheet: &Sheet<'_>, column: usize, labels: &Labels) -> bool {
    let distinct = labels.spellings.len() == labels.of_row.len() && labels.of_row.len() > 1;
    let counts_from =
        |first: usize| (first..).zip(&labels.spellings).all(|(n, label)| label.parse() == Ok(n));
    let unnamed = sheet.name(column).is_none_or(|name| name.starts_with("Unnamed: "));
    distinct && ((unnamed && sheet.header.is_some()) || counts_from(0) || counts_from(1))
}

/// Without a mode, rows would fall on the same cell. A column that can go without that describes the
/// others, or holds further values.
fn require_crossed(
    sheet: &Sheet<'_>,
    columns: &[usize],
    levels: &[Levels<'_>],
    rows: usize,
) -> Result<(), Problem> {
    let follows = |&dropped: &usize| {
        let others =
            || levels.iter().enumerate().filter(|(n, _)| *n != dropped).map(|(_, levels)| levels);
        let key = |row: usize| {
            others().fold(0_u128, |key, l| {
                key.wrapping_mul(l.labels.len() as u128).wrapping_add(l.of_row(row) as u128)
            })
        };
        let mut seen = HashSet::new();
        levels[dropped].labels.len() > 1 && (0..rows).all(|row| seen.insert(key(row)))
    };
    match (0..columns.len()).rfind(follows) {
        Some(n) => Err(Problem::Content(format!(
            "{} follows from the other columns, so it is no mode. {ADVICE}",
            sheet.mention(columns[n])
        ))),
        None => Ok(()),
    }
}

fn place(
    sheet: &Sheet<'_>,
    levels: &[Levels<'_>],
    values: &[f64],
    width: usize,
) -> Result<Array, Problem> {
    let shape: Vec<_> = levels
        .iter()
        .map(|levels| levels.labels.len())
        .chain((width > 1).then_some(width))
        .collect();
    let cells: f64 = shape.iter().map(|&levels| levels as f64).product();
    if cells > 1e6 && (values.len() as f64) < SPARSEST * cells {
        let (rows, shape) = (values.len(), Shape(shape));
        return Err(Problem::Content(format!(
            "{rows} rows leave a {shape} array almost empty. {ADVICE}"
        )));
    }
    let offset_of = |row: usize| {
        levels.iter().fold(0, |offset, levels| offset * levels.labels.len() + levels.of_row(row))
    };
    let mut array = Array::zeros(&shape, Order::C)?;
    let cells = array.values_mut();
    cells.fill(f64::NAN);
    let mut taken = vec![false; cells.len() / width];
    for (row, own) in values.chunks_exact(width).enumerate() {
        let offset = offset_of(row);
        if std::mem::replace(&mut taken[offset], true) {
            let first = sheet
                .line_of_row((0..row).take_while(|&other| offset_of(other) != offset).count())?;
            let cell: Vec<_> =
                levels.iter().map(|levels| &levels.labels[levels.of_row(row)]).collect();
            let message = format!("the cell {cell:?} already has a value, on line {first}");
            return Err(Problem::Line { line: sheet.line_of_row(row)?, message });
        }
        cells[offset * width..][..width].copy_from_slice(own);
    }
    Ok(array)
}
