use std::path::PathBuf;

use polyad_io::IoError;

use crate::FORMAT_VERSION;

/// Why a result cannot be saved or loaded.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The folder holds something, and replacing was not asked for.
    #[error("{} is not empty", .0.display())]
    Occupied(PathBuf),
    /// Saving would replace or remove a file that the result is made from.
    #[error("{} is an input, and saving in its folder would replace it; choose another folder", .0.display())]
    Protected(PathBuf),
    /// The parts of a model do not agree.
    #[error(transparent)]
    Model(#[from] polyad_analysis::AnalysisError),
    /// A stored model is damaged, or is something else.
    #[error("{} is not a sound polyad model: {reason}", path.display())]
    Damaged {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        reason: String,
    },
    /// A stored model comes from a later release.
    #[error("{} has format {found}, and this polyad reads up to {FORMAT_VERSION}; upgrade it", path.display())]
    LaterFormat {
        /// The file.
        path: PathBuf,
        /// Its format version.
        found: u64,
    },
    /// A file could not be read or written.
    #[error(transparent)]
    Io(#[from] IoError),
}
