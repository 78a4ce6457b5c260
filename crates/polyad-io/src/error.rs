use std::path::{Path, PathBuf};

use polyad_array::ArrayError;

/// A file that could not be read or written.
#[derive(Debug, thiserror::Error)]
#[error("{}: {problem}", path.display())]
#[non_exhaustive]
pub struct IoError {
    /// The file.
    pub path: PathBuf,
    /// What went wrong.
    pub problem: Problem,
}

impl IoError {
    /// Attaches a path to a problem.
    pub fn new(path: &Path, problem: impl Into<Problem>) -> Self {
        Self { path: path.to_owned(), problem: problem.into() }
    }
}

/// What is wrong with a file.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Problem {
    /// The operating system refused.
    #[error(transparent)]
    System(#[from] std::io::Error),
    /// The format is not one that is read or written.
    #[error("{0}")]
    Unsupported(String),
    /// The file as a whole is damaged, ambiguous or not of the expected layout.
    #[error("{0}")]
    Content(String),
    /// One line of a text file is.
    #[error("line {line}: {message}")]
    Line {
        /// The line, counting from 1.
        line: usize,
        /// What is wrong with it.
        message: String,
    },
    /// The contents make no valid array.
    #[error(transparent)]
    Array(#[from] ArrayError),
}

impl From<csv::Error> for Problem {
    fn from(error: csv::Error) -> Self {
        Self::System(error.into())
    }
}
