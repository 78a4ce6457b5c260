//! Saving an analysis, and loading its model.

use std::path::{Path, PathBuf};

use polyad_analysis::{Analysis, Model};
use polyad_io::IoError;
use serde::{Deserialize, Serialize};

use crate::{Error, Folder};

/// The version of the layout of `model.json`. Every later release opens every earlier version.
pub const FORMAT_VERSION: u64 = 1;

const MODEL: &str = "model.json";

#[derive(Serialize)]
struct Versioned<'a> {
    format_version: u64,
    #[serde(flatten)]
    model: &'a Model,
}

impl Folder {
    /// Adds `model.json`, and a CSV file per table of the model.
    ///
    /// # Errors
    ///
    /// If a file cannot be written.
    pub fn add_model(&mut self, model: &Model) -> Result<(), Error> {
        self.add_tables(&model.tables()?)?;
        self.add_json(MODEL, &Versioned { format_version: FORMAT_VERSION, model })
    }
}

/// Writes `summary.json`, `model.json` and a CSV file per table of the model and of the verdict, and
/// `aligned.npy` for a shifted one.
///
/// # Errors
///
/// If a file cannot be written. An earlier result in the folder is then left whole.
pub fn save(analysis: &Analysis, mut folder: Folder) -> Result<(), Error> {
    let model = &analysis.model;
    folder.add_model(model)?;
    folder.add_tables(&analysis.report.verdict.tables)?;
    analysis
        .aligned
        .iter()
        .try_for_each(|aligned| folder.add_array("aligned.npy", aligned, &model.axes))?;
    folder.commit(&analysis.report)
}

/// Returns the file that [`load`] reads for `path`.
pub fn model_file(path: &Path) -> PathBuf {
    if path.is_dir() { path.join(MODEL) } else { path.to_owned() }
}

/// Reads a stored model from a result folder, or from its `model.json`.
///
/// # Errors
///
/// If the file cannot be read, is damaged, or comes from a later release.
pub fn load(path: &Path) -> Result<Model, Error> {
    let path = model_file(path);
    from_json(&std::fs::read(&path).map_err(|error| IoError::new(&path, error))?, path)
}

/// Returns the text of `model.json`.
pub fn to_json(model: &Model) -> String {
    serde_json::to_string(&Versioned { format_version: FORMAT_VERSION, model }).unwrap_or_default()
}

/// Reads the text of a `model.json`. Messages name it as `path`.
///
/// # Errors
///
/// If it is damaged, or comes from a later release.
pub fn from_json(text: &[u8], path: PathBuf) -> Result<Model, Error> {
    #[derive(Deserialize)]
    struct Version {
        format_version: u64,
    }
    let damaged = |reason: &dyn std::fmt::Display| Error::Damaged {
        path: path.clone(),
        reason: reason.to_string(),
    };
    let found =
        serde_json::from_slice::<Version>(text).map_err(|error| damaged(&error))?.format_version;
    if found > FORMAT_VERSION {
        return Err(Error::LaterFormat { path, found });
    }
    let model: Model = serde_json::from_slice(text).map_err(|error| damaged(&error))?;
    model.check().map_err(|error| damaged(&error))?;
    Ok(model)
}
