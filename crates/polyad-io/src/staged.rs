//! Files that appear whole or not at all.

use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use tempfile::{Builder, TempPath};

use crate::{IoError, Problem};

/// A file that is written but not yet in its place. Dropping it leaves no trace.
#[derive(Debug)]
#[must_use = "the file appears only when it is committed"]
pub struct Staged {
    temporary: TempPath,
    path: PathBuf,
}

impl Staged {
    /// Writes the contents to a temporary file beside `path`.
    ///
    /// # Errors
    ///
    /// If the file cannot be created, or `contents` fails.
    pub fn new(
        path: &Path,
        contents: impl FnOnce(&mut dyn Write) -> Result<(), Problem>,
    ) -> Result<Self, IoError> {
        let write = || {
            if path.is_dir() {
                return Err(Problem::Content("this is a folder, not a file".to_owned()));
            }
            let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty());
            // Opening it ourselves gives it the usual permissions, not those of a private scratch file.
            let create = |path: &Path| std::fs::File::create_new(path);
            let file = Builder::new()
                .prefix(".polyad-")
                .make_in(folder.unwrap_or(Path::new(".")), create)?;
            let mut writer = BufWriter::with_capacity(1 << 16, file.as_file());
            contents(&mut writer)?;
            writer.flush()?;
            drop(writer);
            Ok(file.into_temp_path())
        };
        Ok(Self {
            temporary: write().map_err(|problem| IoError::new(path, problem))?,
            path: path.to_owned(),
        })
    }

    /// Returns where the file will appear.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Moves the file into its place, replacing any that is there.
    ///
    /// # Errors
    ///
    /// If the operating system refuses.
    pub fn commit(self) -> Result<(), IoError> {
        self.temporary
            .persist(&self.path)
            .map_err(|failure| IoError::new(&self.path, failure.error))
    }
}
