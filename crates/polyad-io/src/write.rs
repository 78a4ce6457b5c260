//! Choosing the writer for a file, by its extension.

use std::io::Write;
use std::path::Path;

use polyad_array::{Array, ArrayView, Axis, Mode, Order, Table};

use crate::read::extension;
use crate::{IoError, Problem, Staged, archive, mat, npy, text, workbook};

/// A member of a `.npz` or `.mat` file.
#[derive(Clone, Debug)]
pub(crate) enum Variable<'a> {
    /// An array.
    Numbers(ArrayView<'a>),
    /// A list of texts.
    Text(Vec<String>),
}

/// Labels are written as numbers if they all are.
fn labels_of(axis: &Axis) -> Option<Variable<'static>> {
    let exact =
        |values: &Vec<f64>| {
            axis.labels.iter().flatten().zip(values).all(|(label, _)| {
                !label.starts_with('0') || label == "0" || label.starts_with("0.")
            })
        };
    let numbers = axis
        .values()
        .filter(exact)
        .and_then(|values| Array::new(values.clone(), &[values.len()], Order::C).ok());
    numbers.map(Variable::Numbers).or_else(|| axis.labels.clone().map(Variable::Text))
}

fn write_variables(
    out: &mut dyn Write,
    path: &Path,
    variables: &[(String, Variable<'_>)],
    allowed: &str,
) -> Result<(), Problem> {
    match extension(path).as_str() {
        "npz" => archive::write_npz(out, variables),
        "mat" => mat::write(out, variables),
        _ => Err(Problem::Unsupported(format!("the name must end in {allowed}"))),
    }
}

/// Writes an array as `.npy`; as a long `.csv` table; or as `.npz` or `.mat`, with the array in `X` and its axes in
/// `A_labels`, `A_name` and so on.
///
/// # Errors
///
/// If the extension is another, the axes do not match the array, or the file cannot be written.
pub fn stage_array(path: &Path, array: &ArrayView<'_>, axes: &[Axis]) -> Result<Staged, IoError> {
    Axis::check_all(axes, array.shape()).map_err(|error| IoError::new(path, error))?;
    Staged::new(path, |out| match extension(path).as_str() {
        "npy" => npy::write(out, array),
        "csv" => text::write_long(out, array, axes),
        _ => {
            let mut variables = vec![("X".to_owned(), Variable::Numbers(array.view()))];
            for (mode, axis) in Mode::all(axes.len()).zip(axes) {
                variables.extend(labels_of(axis).map(|labels| (format!("{mode}_labels"), labels)));
                variables.extend(
                    axis.name
                        .clone()
                        .map(|name| (format!("{mode}_name"), Variable::Text(vec![name]))),
                );
            }
            write_variables(out, path, &variables, ".npy, .npz, .mat or .csv")
        }
    })
}

/// Writes named arrays as `.npz` or `.mat`.
///
/// # Errors
///
/// If the extension is another, or the file cannot be written.
pub fn stage_arrays(path: &Path, arrays: &[(String, Array)]) -> Result<Staged, IoError> {
    let variables: Vec<_> = arrays
        .iter()
        .map(|(name, array)| (name.clone(), Variable::Numbers(array.view())))
        .collect();
    Staged::new(path, |out| write_variables(out, path, &variables, ".npz or .mat"))
}

/// Writes a table as CSV: a header, then each row with its label first.
///
/// # Errors
///
/// If the file cannot be written.
pub fn stage_table(path: &Path, table: &Table) -> Result<Staged, IoError> {
    Staged::new(path, |out| text::write_table(out, table))
}

/// Writes tables as the sheets of an `.xlsx` workbook, or as the variables of a `.npz` or `.mat` file. There a
/// table `A` has its row labels in `A_labels` and its column labels in `A_columns`.
///
/// # Errors
///
/// If the extension is another, or the file cannot be written.
pub fn stage_tables(path: &Path, tables: &[Table]) -> Result<Staged, IoError> {
    Staged::new(path, |out| {
        if extension(path) == "xlsx" {
            return workbook::write(out, tables);
        }
        let mut variables = Vec::new();
        for table in tables {
            let (name, values) = (table.name(), table.values());
            variables.push((name.to_owned(), Variable::Numbers(Array::from_matrix(values)?)));
            variables.extend(
                labels_of(&Axis::new("", table.row_labels()))
                    .map(|labels| (format!("{name}_labels"), labels)),
            );
            variables
                .push((format!("{name}_columns"), Variable::Text(table.column_labels().to_vec())));
        }
        write_variables(out, path, &variables, ".npz, .mat or .xlsx")
    })
}
