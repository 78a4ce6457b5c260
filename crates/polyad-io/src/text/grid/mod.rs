//! Tables with a level of one mode per row and of another per column: a matrix, or several stacked or side by side.
//!
//! Instrument exports are such tables among other text. No maker has a parser of its own. The body is the rows
//! of numbers, and its header is the first row above that tells the columns apart.

mod body;
mod columns;
mod header;

use polyad_array::{Array, Axis, Labelled, Mode, Order};

pub(super) use self::body::Body;
use self::columns::Columns;
use super::number::{DecimalMark, Values, label_of, parse_loosely};
use super::sheet::{Row, name_of_separator};
use crate::samples::{SAMPLE, distinct, first_difference};
use crate::{Dataset, EMISSION, EXCITATION, Problem, ReadOptions, Slices};

/// Wavelengths of fluorescence lie in this range of nanometres.
const NANOMETRES: std::ops::RangeInclusive<f64> = 180.0..=1100.0;

/// The middles of two axes tell which is emission only if they lie so many nanometres apart.
const STOKES_SHIFT: f64 = 10.0;

pub(super) fn read(body: &Body<'_>, options: &ReadOptions) -> Result<Dataset, Problem> {
    let columns = Columns::find(body, options)?;
    let blocks = body.blocks(columns.labels, options)?;
    let mut values = Values::new(options.decimal);
    for (block, slice) in
        blocks.iter().flat_map(|block| columns.slices.iter().map(move |slice| (block, slice)))
    {
        for row in &block.rows {
            let mut push = |&column: &usize| {
                values
                    .push(row.field(column))
                    .map_err(|why| body.complain(row, format!("in column {}, {why}", column + 1)))
            };
            slice.columns.iter().try_for_each(&mut push)?;
        }
    }
    let (values, mark) = values.finish(body.separator).map_err(Problem::Content)?;
    let mark = if body.separator == b';' { DecimalMark::Comma } else { mark };
    let axis_of = |rows: &[&Row], column: usize| Axis {
        name: None,
        labels: Some(rows.iter().map(|row| label_of(row.field(column), mark)).collect()),
    };
    let mut down =
        columns.labels.map_or(Axis::default(), |column| axis_of(&blocks[0].rows, column));
    for (block, column) in blocks.iter().flat_map(|block| {
        columns.labels.iter().chain(&columns.repeats).map(move |&column| (block, column))
    }) {
        if let Some(level) = first_difference(&down, &axis_of(&block.rows, column)) {
            let (row, wanted) = (block.rows[level], down.label(level));
            return Err(body.complain(
                row,
                format!(
                    "in column {}, the grids of the slices differ: {:?} should be {wanted:?}",
                    column + 1,
                    row.field(column)
                ),
            ));
        }
    }
    down.name = columns.corner.clone();
    let mut across = Axis {
        name: None,
        labels: columns
            .names
            .as_ref()
            .map(|names| names.iter().map(|name| label_of(name, mark)).collect()),
    };

    let mut remarks = vec![format!("separated by {}", name_of_separator(body.separator))];
    remarks.extend(
        (mark == DecimalMark::Comma && body.separator != b';').then(|| "decimal comma".to_owned()),
    );
    remarks.extend(columns.header.map(|row| format!("column labels from line {}", body.line(row))));
    remarks.extend(
        columns
            .labels
            .filter(|_| body.is_numbered())
            .map(|column| format!("row labels from column {}", column + 1)),
    );
    remarks.extend(name_wavelengths(&mut down, &mut across));
    let unlabelled = [("rows", &down), ("columns", &across)]
        .into_iter()
        .filter(|(_, axis)| axis.labels.is_none())
        .map(|(side, _)| side);
    let (mut unlabelled, mut axes): (Vec<_>, _) = (unlabelled.collect(), vec![down, across]);
    let (mut shape, count) = (
        vec![blocks[0].rows.len(), columns.slices[0].columns.len()],
        blocks.len() * columns.slices.len(),
    );
    let mut kind = "matrix".to_owned();
    if count > 1 {
        let names: Option<Vec<_>> = if blocks.len() > 1 {
            blocks.iter().map(|block| block.title.clone()).collect()
        } else {
            columns.slices.iter().map(|slice| slice.name.clone()).collect()
        };
        let names = names.filter(|names| names.len() == count).map(distinct);
        kind =
            format!("{count} slices {}", if blocks.len() > 1 { "stacked" } else { "side by side" });
        if shape[1] == 1 && columns.names.is_none() {
            // Stacked curves are the columns of one matrix.
            let array = Array::new(values, &[shape[0], count], Order::Fortran)?;
            unlabelled.retain(|_| names.is_none());
            return finish(
                Labelled::new(array, vec![axes.remove(0), Axis { name: None, labels: names }])?,
                format!("{count} curves stacked"),
                remarks,
                &unlabelled,
                options,
            );
        }
        shape.insert(0, count);
        axes.insert(
            0,
            Axis { name: columns.slices_title.clone().or(Some(SAMPLE.to_owned())), labels: names },
        );
    }
    finish(
        Labelled::new(Array::new(values, &shape, Order::C)?, axes)?,
        kind,
        remarks,
        &unlabelled,
        options,
    )
}

fn finish(
    mut data: Labelled<'static>,
    kind: String,
    mut remarks: Vec<String>,
    unlabelled: &[&str],
    options: &ReadOptions,
) -> Result<Dataset, Problem> {
    for mode in Mode::all(data.axes().len()).rev().take(2).filter(|_| !options.verbatim) {
        let axis = &data.axes()[mode.index()];
        if let Some(values) =
            axis.values().filter(|values| axis.is_monotone() && values.first() > values.last())
        {
            data = data.select(mode, &(0..values.len()).rev().collect::<Vec<_>>())?;
            remarks.push("a descending axis reversed".to_owned());
        }
    }
    if !unlabelled.is_empty() && options.axes.is_empty() {
        remarks.push(format!(
            "no labels for its {} (the `axis` option supplies them)",
            unlabelled.join(" or ")
        ));
    }
    Ok(Dataset::new(data, format!("{kind} {}", remarks.join(", "))))
}

/// Two overlapping axes in the range of fluorescence are taken for that. Emission lies at the longer wavelengths.
fn name_wavelengths(down: &mut Axis, across: &mut Axis) -> Option<String> {
    let range = |axis: &Axis| {
        let values = axis.values().filter(|values| {
            values.len() > 1 && values.iter().all(|value| NANOMETRES.contains(value))
        })?;
        Some([f64::min, f64::max].map(|pick| values.iter().copied().fold(f64::NAN, pick)))
    };
    let ([low, high], [other_low, other_high]) = (range(down)?, range(across)?);
    (low < other_high
        && other_low < high
        && (low + high - other_low - other_high).abs() > 2.0 * STOKES_SHIFT)
        .then_some(())?;
    let names = if low + high >= other_low + other_high {
        [EMISSION, EXCITATION]
    } else {
        [EXCITATION, EMISSION]
    };
    [down.name, across.name] = names.map(|name| Some(name.to_owned()));
    Some(format!("rows taken for {}", names[0]))
}

/// Returns the fields of a row as numbers, if they all are.
fn numbers_in<'r>(fields: impl Iterator<Item = &'r str>) -> Option<Vec<f64>> {
    fields.map(parse_loosely).collect()
}

fn is_monotone(numbers: &[f64]) -> bool {
    numbers.is_sorted_by(|a, b| a < b) || numbers.is_sorted_by(|a, b| a > b)
}

fn require_equal_parts(total: usize, slices: Slices) -> Result<usize, Problem> {
    let (Slices::Stacked(count) | Slices::SideBySide(count), what) =
        (slices, if matches!(slices, Slices::Stacked(_)) { "rows" } else { "columns" });
    total.checked_div(count).filter(|part| part * count == total).ok_or_else(|| {
        Problem::Content(format!("{total} {what} do not divide into {count} slices"))
    })
}
