//! The options that several verbs share: where data come from and where results go.

use std::path::{Path, PathBuf};

use clap::Args;
use polyad::io::{Dataset, DecimalMark, Labels, Margins, ReadOptions, Slices};
use polyad::{Folder, Labelled, Mode};

use crate::Console;
use crate::failure::Failure;
use crate::summary::printable;

#[derive(Args)]
pub(crate) struct Input {
    /// A .npy, .npz, .mat or .xlsx file or a text table; or a folder or list of files, one per sample
    #[arg(value_name = "DATA", required = true)]
    pub(crate) paths: Vec<PathBuf>,
    /// The variable or the sheet to take [default: the evident one]
    #[arg(long, value_name = "NAME", help_heading = "Reading")]
    variable: Option<String>,
    /// Keep the levels that a DataSet object excludes
    #[arg(long, help_heading = "Reading")]
    include_all: bool,
    /// The table holds N slices without labels, from left to right
    #[arg(long, value_name = "N", conflicts_with_all = ["stacked", "matrix", "columns", "value"], help_heading = "Reading")]
    side_by_side: Option<usize>,
    /// The table holds N slices without labels, from top to bottom
    #[arg(long, value_name = "N", conflicts_with_all = ["matrix", "columns", "value"], help_heading = "Reading")]
    stacked: Option<usize>,
    /// The table is a grid with labels for its `rows`, `columns`, `both` or `none` [default: inferred]
    #[arg(long, value_name = "SIDES", conflicts_with_all = ["columns", "value"], help_heading = "Reading")]
    labelled: Option<Margins>,
    /// Swap the last two modes
    #[arg(long, help_heading = "Reading")]
    transpose: bool,
    /// A mode's labels: START:STEP, a list with commas, or a variable of the file
    #[arg(long, value_name = "MODE=LABELS", value_parser = axis, help_heading = "Reading")]
    axis: Vec<(Mode, Labels)>,
    /// The names of the modes, such as sample,emission,excitation
    #[arg(long, value_name = "NAMES", value_delimiter = ',', help_heading = "Reading")]
    names: Vec<String>,
    /// An array of the same shape, which is not zero where a cell is missing
    #[arg(long, value_name = "FILE", help_heading = "Reading")]
    mask: Option<PathBuf>,
    /// The table is a matrix, with a row per level of A and a column per level of B
    #[arg(long, conflicts_with_all = ["columns", "value"], help_heading = "Reading")]
    matrix: bool,
    /// The table's columns that are the modes, in order [default: all but the values]
    #[arg(long, value_name = "NAMES", value_delimiter = ',', help_heading = "Reading")]
    columns: Vec<String>,
    /// The table's column of values [default: `value`, or else the last]
    #[arg(long, value_name = "NAME", help_heading = "Reading")]
    value: Option<String>,
    /// The table's separator: a character, `tab` or `space` [default: inferred]
    #[arg(long, value_name = "CHAR", value_parser = separator, help_heading = "Reading")]
    separator: Option<u8>,
    /// The table's decimal mark: `point` or `comma` [default: inferred]
    #[arg(long, value_name = "MARK", help_heading = "Reading")]
    decimal: Option<DecimalMark>,
}

impl Input {
    pub(crate) fn read(&self) -> Result<Dataset, Failure> {
        let mut options = ReadOptions::default();
        (options.columns, options.value, options.matrix) =
            (self.columns.clone(), self.value.clone(), self.matrix);
        (options.separator, options.decimal) = (self.separator, self.decimal);
        (options.variable, options.include_all) = (self.variable.clone(), self.include_all);
        options.slices =
            self.side_by_side.map(Slices::SideBySide).or(self.stacked.map(Slices::Stacked));
        options.labelled = self.labelled;
        (options.transpose, options.axes) = (self.transpose, self.axis.clone());
        (options.names, options.mask) = (self.names.clone(), self.mask.clone());
        Ok(polyad::io::read_all(&self.paths, &options)?)
    }

    /// Returns every path that is read.
    pub(crate) fn files(&self) -> impl Iterator<Item = &PathBuf> {
        self.paths.iter().chain(&self.mask)
    }

    /// Reads the data and says how the file was understood, unless it is a bare array.
    pub(crate) fn read_aloud(&self, console: &Console) -> Result<Labelled<'static>, Failure> {
        let dataset = self.read()?;
        if !matches!(&self.paths[..], [only] if only.extension() == Some("npy".as_ref())) {
            console.note(&format!("read: {}", printable(&dataset.description)));
        }
        Ok(dataset.data)
    }

    /// Returns the options for a second file of the same layout, such as the weights.
    pub(crate) fn companion_options(&self) -> ReadOptions {
        let mut options = ReadOptions::default().for_tables_only();
        (options.matrix, options.decimal, options.transpose) =
            (self.matrix, self.decimal, self.transpose);
        options
    }
}

#[derive(Args)]
pub(crate) struct Destination {
    /// The folder for the result; without it, nothing is written
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Replace polyad's files in a folder that is not empty
    #[arg(long, requires = "out")]
    force: bool,
}

impl Destination {
    /// Claims the folder, if one is named. Saving will not replace any of `inputs`.
    pub(crate) fn claim<'p>(
        &self,
        inputs: impl IntoIterator<Item = &'p PathBuf>,
    ) -> Result<Option<Folder>, Failure> {
        let Some(out) = &self.out else { return Ok(None) };
        let mut folder = claim_folder(out, self.force)?;
        inputs.into_iter().try_for_each(|input| folder.protect(input))?;
        Ok(Some(folder))
    }
}

fn axis(text: &str) -> Result<(Mode, Labels), String> {
    let (mode, labels) = text.split_once('=').ok_or("write MODE=LABELS, such as B=250:5")?;
    Ok((
        mode.parse().map_err(|error: polyad::array::ArrayError| error.to_string())?,
        labels.parse()?,
    ))
}

fn separator(text: &str) -> Result<u8, String> {
    match text.as_bytes() {
        b"tab" | b"\\t" => Ok(b'\t'),
        b"space" => Ok(b' '),
        [byte] => Ok(*byte),
        _ => Err("the separator is one ASCII character, `tab` or `space`".to_owned()),
    }
}

pub(crate) fn claim_folder(path: &Path, force: bool) -> Result<Folder, Failure> {
    Ok(if force { Folder::replacing(path) } else { Folder::empty(path) }?)
}

/// Refuses to write over the file that is being read.
pub(crate) fn require_distinct(source: &Path, target: &Path) -> Result<(), Failure> {
    match (source.canonicalize(), target.canonicalize()) {
        (Ok(read), Ok(written)) if read == written => {
            Err(Failure::WrongCall(format!("{} would be written over itself", source.display())))
        }
        _ => Ok(()),
    }
}
