//! Choosing the reader or writer for a file.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::Path;

use polyad_array::{ArrayView, Axis, Labelled, Table};

use crate::{DecimalMark, IoError, Problem, Staged, npy, text};

/// What a reader would otherwise infer.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ReadOptions {
    /// Whether a table is a matrix, and not a long table.
    pub matrix: bool,
    /// The columns of a long table that are the modes, in order: names, or numbers from 1.
    pub columns: Vec<String>,
    /// The column of a long table that holds the values.
    pub value: Option<String>,
    /// The byte between the fields of a table. A space stands for any run of spaces.
    pub separator: Option<u8>,
    /// The decimal mark. If it is given, the other mark may group thousands.
    pub decimal: Option<DecimalMark>,
    /// Whether a file that is no table may ignore the above.
    lenient: bool,
}

impl ReadOptions {
    /// Lets a `.npy` file be read in spite of options that concern tables. Otherwise they are an error.
    #[must_use]
    pub fn for_tables_only(self) -> Self {
        Self { lenient: true, ..self }
    }

    fn needs_table(&self) -> bool {
        let names_columns = !self.columns.is_empty() || self.value.is_some();
        !self.lenient && (names_columns || self.separator.is_some() || self.decimal.is_some())
    }
}

/// An array as it was read.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Dataset {
    /// The values and their labels.
    pub data: Labelled<'static>,
    /// How the file was understood, in a line.
    pub description: String,
}

/// Reads an array from a `.npy` file or a long table. The contents tell which, not the name.
///
/// # Errors
///
/// If the file cannot be opened, is in another format, or is damaged or ambiguous.
pub fn read(path: &Path, options: &ReadOptions) -> Result<Dataset, IoError> {
    let read = || match open(path)? {
        Opened::Npy(_) if options.needs_table() => Err(Problem::Content(
            "this is a .npy file, which has no columns, separator or decimal mark".to_owned(),
        )),
        Opened::Npy(reader) => npy::read(reader),
        Opened::Text(contents) if options.matrix => text::read_matrix(&contents, options),
        Opened::Text(contents) => text::read_long(&contents, options),
    };
    read().map_err(|problem| IoError::new(path, problem))
}

/// Reads a matrix: a two-way `.npy` file, or a table with an optional header and optional row labels.
///
/// # Errors
///
/// As for [`read`].
pub fn read_table(path: &Path) -> Result<Labelled<'static>, IoError> {
    let read = || match open(path)? {
        Opened::Npy(reader) => Some(npy::read(reader)?.data)
            .filter(|data| data.array().modes() == 2)
            .ok_or_else(|| Problem::Content("a matrix is needed, with two modes".to_owned())),
        Opened::Text(contents) => Ok(text::read_matrix(&contents, &ReadOptions::default())?.data),
    };
    read().map_err(|problem| IoError::new(path, problem))
}

enum Opened {
    Npy(BufReader<File>),
    Text(String),
}

/// The first bytes of formats that users bring and that are not read.
const FOREIGN: [(&[u8], &str); 8] = [
    (b"MATLAB 5", "a MATLAB file"),
    (b"MATLAB 7", "a MATLAB file"),
    (b"PK\x03\x04", "a workbook or an archive"),
    (b"\xd0\xcf\x11\xe0", "a workbook"),
    (b"\x89HDF", "an HDF5 file"),
    (b"\x1f\x8b", "a compressed or R data file"),
    (b"BZh9", "a compressed or R data file"),
    (b"\xfd7zXZ", "a compressed or R data file"),
];

fn open(path: &Path) -> Result<Opened, Problem> {
    let mut reader = BufReader::with_capacity(1 << 16, File::open(path)?);
    let head = reader.fill_buf()?;
    if let Some((_, kind)) = FOREIGN.iter().find(|(magic, _)| head.starts_with(magic)) {
        let advice = "save the array as .npy, or as a CSV table with a row per cell";
        return Err(Problem::Unsupported(format!("this is {kind}, which is not read; {advice}")));
    }
    if head.starts_with(npy::MAGIC) || extension(path) == "npy" {
        return Ok(Opened::Npy(reader));
    }
    text::decode(reader).map(Opened::Text)
}

fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

/// Writes an array as `.npy` or as a long `.csv` table, by the extension of `path`.
///
/// # Errors
///
/// If the extension is another, the axes do not match the array, or the file cannot be written.
pub fn stage_array(path: &Path, array: &ArrayView<'_>, axes: &[Axis]) -> Result<Staged, IoError> {
    Axis::check_all(axes, array.shape()).map_err(|error| IoError::new(path, error))?;
    Staged::new(path, |out| match extension(path).as_str() {
        "npy" => npy::write(out, array),
        "csv" => text::write_long(out, array, axes),
        _ => Err(Problem::Unsupported("the name must end in .npy or .csv".to_owned())),
    })
}

/// Writes named arrays as a `.npz` file.
///
/// # Errors
///
/// If two have the same name, or the file cannot be written.
pub fn stage_arrays(
    path: &Path,
    arrays: &[(String, polyad_array::Array)],
) -> Result<Staged, IoError> {
    Staged::new(path, |out| crate::npz::write(out, arrays))
}

/// Writes a table as CSV: a header, then each row with its label first.
///
/// # Errors
///
/// If the file cannot be written.
pub fn stage_table(path: &Path, table: &Table) -> Result<Staged, IoError> {
    Staged::new(path, |out| text::write_table(out, table))
}
