//! Excel workbooks. A sheet is turned into delimited text, so that one set of rules finds every table.

use std::collections::HashMap;
use std::io::{Cursor, Write};

use calamine::{DataRef, Dimensions, Reader, Xlsx};
use polyad_array::Table;
use rust_xlsxwriter::{Workbook, XlsxError};

use crate::limits::Budget;
use crate::samples::{Sample, join};
use crate::{Dataset, Problem, ReadOptions, text};

fn damaged(why: impl std::fmt::Display) -> Problem {
    Problem::Content(format!("not a sound workbook: {why}"))
}

/// Each sheet with numbers is a slice, unless there is only one.
pub(crate) fn read(
    bytes: &[u8],
    options: &ReadOptions,
    budget: &mut Budget,
) -> Result<Dataset, Problem> {
    let mut workbook = Xlsx::new(Cursor::new(bytes)).map_err(damaged)?;
    let sheets = workbook
        .sheets_metadata()
        .iter()
        .filter(|sheet| sheet.typ == calamine::SheetType::WorkSheet);
    let names: Vec<_> = sheets.map(|sheet| sheet.name.clone()).collect();
    let (mut table_options, mut samples, mut skipped) = (options.clone(), Vec::new(), Vec::new());
    table_options.separator = Some(b',');
    for name in
        names.iter().filter(|name| options.variable.as_ref().is_none_or(|wanted| wanted == *name))
    {
        let in_sheet = |problem| Problem::Content(format!("sheet {name:?}, {problem}"));
        match sheet_as_text(&mut workbook, name, budget)? {
            Some(contents) => samples.push(Sample {
                name: name.clone(),
                found: text::read(&contents, &table_options).map_err(in_sheet)?,
            }),
            None => skipped.push(name),
        }
    }
    let count = samples.len();
    let mut found = match samples.pop() {
        None => {
            return Err(Problem::Content(format!(
                "no such sheet holds numbers; the sheets are {names:?}"
            )));
        }
        Some(only) if count == 1 => only.found,
        Some(last) => join(samples.into_iter().chain([last]).collect(), "sheet")?,
    };
    let skipped =
        if skipped.is_empty() { String::new() } else { format!(", no numbers in {skipped:?}") };
    found.description =
        format!("workbook, {}{skipped}", found.description.replace(" separated by commas", ""));
    Ok(Dataset { variables: names, ..found })
}

/// Keeps every cell in its row and column, so that messages point at the right place.
fn sheet_as_text(
    workbook: &mut Xlsx<Cursor<&[u8]>>,
    name: &str,
    budget: &mut Budget,
) -> Result<Option<String>, Problem> {
    let merged = workbook.merge_cells_by_sheet_name(name).map_err(damaged)?;
    let (mut reader, mut cells, mut has_numbers) =
        (workbook.worksheet_cells_reader(name).map_err(damaged)?, Vec::new(), false);
    while let Some(cell) = reader.next_cell().map_err(damaged)? {
        let field = match cell.get_value() {
            DataRef::Empty => continue,
            // Unlike `1.234`, this cannot be taken for thousands.
            DataRef::Float(number)
                if number.fract() != 0.0
                    && number
                        .to_string()
                        .rsplit('.')
                        .next()
                        .is_some_and(|digits| digits.len() == 3) =>
            {
                format!("{number}0")
            }
            DataRef::DateTime(moment) if moment.is_datetime() => {
                let (year, month, day, hour, minute, second, _) = moment.to_ymd_hms_milli();
                format!("{year}-{month:02}-{day:02} {hour:02}:{minute:02}:{second:02}")
                    .replace(" 00:00:00", "")
            }
            DataRef::SharedString(text) => (*text).to_owned(),
            other => calamine::Data::from(other.clone()).to_string(),
        };
        budget.charge(64 + field.len() as u64)?;
        has_numbers |= text::is_number(&field);
        cells.push((cell.get_position(), field.replace(['\n', '\r'], " ")));
    }
    cells.sort_by_key(|(position, _)| *position);
    fill_merged(&mut cells, &merged, budget)?;
    let width = cells.iter().map(|((_, column), _)| *column as usize + 1).max().unwrap_or(0);
    let (mut contents, mut next_row) = (Vec::new(), 0);
    for row in cells.chunk_by(|a, b| a.0.0 == b.0.0) {
        let blank = row[0].0.0.saturating_sub(next_row) as usize;
        budget.charge(16 * width as u64 + blank as u64)?;
        contents.resize(contents.len() + blank, b'\n');
        let mut fields = vec![""; width];
        row.iter().for_each(|((_, column), field)| fields[*column as usize] = field);
        csv::WriterBuilder::new()
            .buffer_capacity(256)
            .from_writer(&mut contents)
            .write_record(fields)?;
        next_row = row[0].0.0.saturating_add(1);
    }
    Ok(has_numbers.then(|| String::from_utf8_lossy(&contents).into_owned()))
}

/// Repeats a merged label in each of its cells. One that is alone in spanning columns is a title, and stays single.
fn fill_merged(
    cells: &mut Vec<((u32, u32), String)>,
    merged: &[Dimensions],
    budget: &mut Budget,
) -> Result<(), Problem> {
    let (given, mut spans) = (cells.len(), HashMap::<u32, usize>::new());
    merged
        .iter()
        .filter(|area| area.end.1 > area.start.1)
        .for_each(|area| *spans.entry(area.start.0).or_default() += 1);
    for &Dimensions { start, end } in merged
        .iter()
        .filter(|area| area.end.1 == area.start.1 || spans.get(&area.start.0) > Some(&1))
    {
        let Ok(own) = cells[..given].binary_search_by_key(&start, |(position, _)| *position) else {
            continue;
        };
        for position in (start.0..=end.0)
            .flat_map(|row| (start.1..=end.1).map(move |column| (row, column)))
            .skip(1)
        {
            budget.charge(64 + cells[own].1.len() as u64)?;
            cells.push((position, cells[own].1.clone()));
        }
    }
    cells.sort_by_key(|(position, _)| *position);
    Ok(())
}

/// Writes a sheet per table. Labels are stored as text unless they are numbers, so none is run as a formula.
pub(crate) fn write(out: &mut dyn Write, tables: &[Table]) -> Result<(), Problem> {
    let fill = || {
        let mut workbook = Workbook::new();
        for table in tables {
            let sheet = workbook.add_worksheet().set_name(table.name())?.set_freeze_panes(1, 1)?;
            let place = |i: usize, j: usize| {
                u32::try_from(i)
                    .ok()
                    .zip(u16::try_from(j).ok())
                    .ok_or(XlsxError::RowColumnLimitError)
            };
            let down =
                table.row_labels().iter().enumerate().map(|(i, label)| (i + 1, 0, label.as_str()));
            let across = table
                .column_labels()
                .iter()
                .enumerate()
                .map(|(j, label)| (0, j + 1, label.as_str()));
            for (i, j, label) in down.chain(across).chain([(0, 0, table.row_title())]) {
                let (row, column) = place(i, j)?;
                match label
                    .parse::<f64>()
                    .ok()
                    .filter(|number| number.is_finite() && number.to_string() == label)
                {
                    Some(number) => sheet.write_number(row, column, number)?,
                    None => sheet.write_string(row, column, label)?,
                };
            }
            for (i, values) in table.values().row_iter().enumerate() {
                for (j, &value) in values.iter().enumerate().filter(|(_, value)| !value.is_nan()) {
                    let (row, column) = place(i + 1, j + 1)?;
                    sheet.write_number(row, column, value)?;
                }
            }
        }
        workbook.save_to_buffer()
    };
    Ok(out.write_all(&fill().map_err(|error| {
        Problem::Unsupported(format!("this does not fit a workbook: {error}"))
    })?)?)
}
