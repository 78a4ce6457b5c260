//! Reading data, saving results, and the command.

use std::ffi::OsString;
use std::path::PathBuf;

use polyad::io::{Labels, ReadOptions, Slices};
use polyad::{Folder, Mode};
use polyad_cli::Console;
use pyo3::prelude::*;
use serde::Deserialize;

use crate::convert::{Cells, NumPy, PlainAxis, PlainTable, plain_axes, table, to_numpy, view};
use crate::errors::{Error, Result};
use crate::model::Model;
use crate::run::{Run, detached};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Reading {
    variable: Option<String>,
    include_all: bool,
    matrix: bool,
    labelled: Option<String>,
    side_by_side: Option<usize>,
    stacked: Option<usize>,
    columns: Vec<String>,
    value: Option<String>,
    separator: Option<char>,
    decimal: Option<String>,
    transpose: bool,
    axes: Vec<(usize, Vec<String>)>,
    names: Vec<String>,
    mask: Option<PathBuf>,
}

impl Reading {
    fn options(self) -> Result<ReadOptions> {
        let mut options = ReadOptions::default();
        (options.variable, options.include_all, options.matrix) =
            (self.variable, self.include_all, self.matrix);
        (options.columns, options.value, options.transpose) =
            (self.columns, self.value, self.transpose);
        (options.names, options.mask) = (self.names, self.mask);
        options.slices =
            self.side_by_side.map(Slices::SideBySide).or(self.stacked.map(Slices::Stacked));
        options.labelled =
            self.labelled.map(|sides| sides.parse()).transpose().map_err(Error::value)?;
        options.decimal =
            self.decimal.map(|mark| mark.parse()).transpose().map_err(Error::value)?;
        let ascii = |mark: char| {
            u8::try_from(mark)
                .ok()
                .filter(u8::is_ascii)
                .ok_or("the separator is one ASCII character")
        };
        options.separator = self.separator.map(ascii).transpose().map_err(Error::value)?;
        options.axes = self
            .axes
            .into_iter()
            .map(|(axis, labels)| (Mode::new(axis), Labels::Listed(labels)))
            .collect();
        Ok(options)
    }
}

/// Returns the array, its axes, and how the files were understood.
#[pyfunction]
pub(crate) fn read<'py>(
    py: Python<'py>,
    paths: Vec<PathBuf>,
    options: &str,
) -> Result<(NumPy<'py>, Vec<PlainAxis>, String)> {
    let options = serde_json::from_str::<Reading>(options)?.options()?;
    let dataset = detached(py, || polyad::io::read_all(&paths, &options))?;
    let axes = plain_axes(dataset.data.axes());
    Ok((to_numpy(py, dataset.data.into_array())?, axes, dataset.description))
}

/// What a result folder holds. Arrays go to one `.npz` file of that name or, without one, each to an `.npy` file.
#[derive(FromPyObject)]
pub(crate) struct Contents<'py> {
    summary: String,
    model: Option<Bound<'py, Model>>,
    tables: Vec<PlainTable<Cells<'py>>>,
    arrays: Vec<(String, Cells<'py>)>,
    archive: Option<String>,
    page: Option<String>,
}

#[pyfunction]
pub(crate) fn save(
    py: Python<'_>,
    path: PathBuf,
    force: bool,
    contents: Contents<'_>,
) -> Result<()> {
    let Contents { summary, model, tables, arrays, archive, page } = &contents;
    let (summary, model): (serde_json::Value, _) =
        (serde_json::from_str(summary)?, model.as_ref().map(|own| &*own.get().0));
    let tables: Vec<_> = tables.iter().map(table).collect::<Result<_>>()?;
    let arrays: Vec<_> = arrays
        .iter()
        .map(|(name, own)| Ok((name.clone(), view(own)?.into_owned())))
        .collect::<Result<_>>()?;
    detached(py, || {
        let mut folder = if force { Folder::replacing(&path) } else { Folder::empty(&path) }?;
        model.into_iter().try_for_each(|model| folder.add_model(model))?;
        folder.add_tables(&tables)?;
        page.iter().try_for_each(|page| folder.add_page(page))?;
        match archive.as_ref().filter(|_| !arrays.is_empty()) {
            Some(name) => folder.add_arrays(name, &arrays)?,
            None => arrays.iter().try_for_each(|(name, own)| {
                folder.add_array(
                    &format!("{name}.npy"),
                    own,
                    &vec![Default::default(); own.modes()],
                )
            })?,
        }
        folder.commit(&summary)
    })
}

/// Runs a command line, and returns its exit code.
#[pyfunction]
pub(crate) fn command(py: Python<'_>, arguments: Vec<OsString>) -> Result<u8> {
    Run::default().watch(py, |resources| {
        Ok::<_, PyErr>(polyad_cli::run(
            arguments,
            &Console::stopped_by(resources.control.cancel.clone()),
        ))
    })
}
