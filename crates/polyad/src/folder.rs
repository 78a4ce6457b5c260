//! A folder of results, written whole or not at all.

use std::fs;
use std::path::{Path, PathBuf};

use polyad_array::{Array, ArrayView, Axis, Table};
use polyad_io::{IoError, Staged, stage_array, stage_arrays, stage_table};
use serde::{Deserialize, Serialize};

use crate::Error;

const SUMMARY: &str = "summary.json";

/// A summary with the list of the files beside it, by which a later run knows which are ours.
#[derive(Serialize, Deserialize)]
struct Listing<S> {
    #[serde(flatten)]
    summary: S,
    files: Vec<String>,
}

/// A folder that is being filled. Nothing in it changes before [`commit`](Self::commit).
#[derive(Debug)]
pub struct Folder {
    path: PathBuf,
    staged: Vec<Staged>,
    /// The names of files in it that must stay as they are.
    protected: Vec<String>,
}

impl Folder {
    /// Claims a folder that is empty or does not exist yet.
    ///
    /// # Errors
    ///
    /// If it holds anything, or the path is not a folder.
    pub fn empty(path: &Path) -> Result<Self, Error> {
        let folder = Self::replacing(path)?;
        if fs::read_dir(path).is_ok_and(|mut entries| entries.next().is_some()) {
            return Err(Error::Occupied(path.to_owned()));
        }
        Ok(folder)
    }

    /// Claims a folder that may hold an earlier result. Its files go on commit, and all others stay.
    ///
    /// # Errors
    ///
    /// If the path is not a folder.
    pub fn replacing(path: &Path) -> Result<Self, Error> {
        match fs::read_dir(path) {
            Err(error) if error.kind() != std::io::ErrorKind::NotFound => {
                Err(IoError::new(path, error).into())
            }
            _ => Ok(Self { path: path.to_owned(), staged: Vec::new(), protected: Vec::new() }),
        }
    }

    /// Makes saving fail rather than touch the file at `input`.
    ///
    /// # Errors
    ///
    /// If that file belongs to an earlier result in this folder.
    pub fn protect(&mut self, input: &Path) -> Result<(), Error> {
        let (Ok(file), Ok(folder)) = (input.canonicalize(), self.path.canonicalize()) else {
            return Ok(());
        };
        let name = file.strip_prefix(folder).unwrap_or(&file).to_string_lossy().into_owned();
        if self.earlier_files().contains(&name) {
            return Err(Error::Protected(input.to_owned()));
        }
        self.protected.push(name);
        Ok(())
    }

    fn place(&self, name: &str) -> Result<PathBuf, Error> {
        if self.protected.iter().any(|protected| protected == name) {
            return Err(Error::Protected(self.path.join(name)));
        }
        fs::create_dir_all(&self.path).map_err(|error| IoError::new(&self.path, error))?;
        Ok(self.path.join(name))
    }

    /// Adds an array, as `.npy` or `.csv` by its name.
    ///
    /// # Errors
    ///
    /// If it cannot be written.
    pub fn add_array(
        &mut self,
        name: &str,
        array: &ArrayView<'_>,
        axes: &[Axis],
    ) -> Result<(), Error> {
        self.staged.push(stage_array(&self.place(name)?, array, axes)?);
        Ok(())
    }

    /// Adds named arrays, as one `.npz` file.
    ///
    /// # Errors
    ///
    /// If it cannot be written.
    pub fn add_arrays(&mut self, name: &str, arrays: &[(String, Array)]) -> Result<(), Error> {
        self.staged.push(stage_arrays(&self.place(name)?, arrays)?);
        Ok(())
    }

    /// Adds a CSV file per table.
    ///
    /// # Errors
    ///
    /// If one cannot be written.
    pub fn add_tables(&mut self, tables: &[Table]) -> Result<(), Error> {
        for table in tables {
            self.staged.push(stage_table(&self.place(&format!("{}.csv", table.name()))?, table)?);
        }
        Ok(())
    }

    /// Adds a page from [`polyad_report`] as `report.html`.
    ///
    /// # Errors
    ///
    /// If it cannot be written.
    pub fn add_page(&mut self, page: &str) -> Result<(), Error> {
        self.staged.push(Staged::new(&self.place("report.html")?, |out| {
            Ok(out.write_all(page.as_bytes())?)
        })?);
        Ok(())
    }

    /// Adds tables and a page, and [commits](Self::commit) them with their summary.
    ///
    /// # Errors
    ///
    /// If a file cannot be written or moved.
    pub fn commit_with(
        mut self,
        tables: &[Table],
        page: &str,
        summary: &impl Serialize,
    ) -> Result<(), Error> {
        self.add_tables(tables)?;
        self.add_page(page)?;
        self.commit(summary)
    }

    pub(crate) fn add_json(&mut self, name: &str, value: &impl Serialize) -> Result<(), Error> {
        self.staged.push(Staged::new(&self.place(name)?, |out| {
            serde_json::to_writer_pretty(&mut *out, value).map_err(std::io::Error::from)?;
            Ok(writeln!(out)?)
        })?);
        Ok(())
    }

    /// Adds `summary.json`, moves every file into its place, and removes what remains of an earlier result.
    ///
    /// # Errors
    ///
    /// If a file cannot be written or moved.
    pub fn commit(mut self, summary: &impl Serialize) -> Result<(), Error> {
        let names = self.staged.iter().filter_map(|file| file.path().file_name()?.to_str());
        let listing = Listing { summary, files: names.map(str::to_owned).collect() };
        self.add_json(SUMMARY, &listing)?;
        let earlier = self.earlier_files();
        self.staged.into_iter().try_for_each(Staged::commit)?;
        // Going by the folder's own entries, a listed name cannot lead outside it.
        for entry in fs::read_dir(&self.path).into_iter().flatten().flatten() {
            let name = entry.file_name().to_string_lossy().into_owned();
            if earlier.contains(&name) && !listing.files.contains(&name) && name != SUMMARY {
                fs::remove_file(entry.path())
                    .map_err(|error| IoError::new(&entry.path(), error))?;
            }
        }
        Ok(())
    }

    fn earlier_files(&self) -> Vec<String> {
        /// Tells a summary of ours from another program's file of that name.
        #[derive(Deserialize)]
        struct Ours {
            #[serde(rename = "shape")]
            _shape: Vec<usize>,
        }
        let text = fs::read(self.path.join(SUMMARY)).unwrap_or_default();
        serde_json::from_slice::<Listing<Ours>>(&text).map_or(Vec::new(), |listing| listing.files)
    }
}
