//! Errors as Python exceptions, with their messages.

use polyad::analysis::AnalysisError;
use polyad::array::ArrayError;
use polyad::fit::FitError;
use polyad::io::{IoError, Problem};
use polyad::theory::TheoryError;
use pyo3::PyErr;
use pyo3::exceptions::{PyFileExistsError, PyMemoryError, PyRuntimeError, PyValueError};

pub(crate) struct Error(PyErr);

pub(crate) type Result<T> = std::result::Result<T, Error>;

impl Error {
    pub(crate) fn value(message: impl ToString) -> Self {
        Self(PyValueError::new_err(message.to_string()))
    }
}

impl From<Error> for PyErr {
    fn from(error: Error) -> Self {
        error.0
    }
}

impl From<PyErr> for Error {
    fn from(error: PyErr) -> Self {
        Self(error)
    }
}

impl From<AnalysisError> for Error {
    fn from(error: AnalysisError) -> Self {
        match error {
            AnalysisError::Memory { .. }
            | AnalysisError::Fit(FitError::Array(ArrayError::TooLarge(_))) => {
                Self(PyMemoryError::new_err(error.to_string()))
            }
            AnalysisError::Threads(_) | AnalysisError::Workers(_) => {
                Self(PyRuntimeError::new_err(error.to_string()))
            }
            _ => Self::value(error),
        }
    }
}

impl From<ArrayError> for Error {
    fn from(error: ArrayError) -> Self {
        AnalysisError::from(error).into()
    }
}

impl From<TheoryError> for Error {
    fn from(error: TheoryError) -> Self {
        Self::value(error)
    }
}

impl From<serde_json::Error> for Error {
    fn from(error: serde_json::Error) -> Self {
        // The place would be one in a text that the caller never sees.
        Self::value(error.to_string().split(" at line ").next().unwrap_or_default())
    }
}

impl From<IoError> for Error {
    fn from(error: IoError) -> Self {
        match &error.problem {
            Problem::System(cause) => {
                Self(std::io::Error::new(cause.kind(), error.to_string()).into())
            }
            _ => Self::value(error),
        }
    }
}

impl From<polyad::Error> for Error {
    fn from(error: polyad::Error) -> Self {
        match error {
            polyad::Error::Io(error) => error.into(),
            polyad::Error::Occupied(_) => Self(PyFileExistsError::new_err(format!(
                "{error}; choose another folder, or pass force=True to replace polyad's files in it"
            ))),
            _ => Self::value(error),
        }
    }
}
