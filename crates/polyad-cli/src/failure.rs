//! How a command can end without a result.

use polyad::analysis::AnalysisError;
use polyad::array::ArrayError;
use polyad::fit::FitError;
use polyad::io::IoError;
use polyad::theory::TheoryError;

/// The exit code after Ctrl-C, as shells report it.
pub const INTERRUPTED: u8 = 130;

pub(crate) const WRONG_CALL: u8 = 2;

#[derive(Debug, thiserror::Error)]
pub(crate) enum Failure {
    #[error("{0}")]
    WrongCall(String),
    #[error("{0}")]
    Failed(String),
    #[error("interrupted; nothing was written")]
    Interrupted,
}

impl Failure {
    pub(crate) fn exit_code(&self) -> u8 {
        match self {
            Self::WrongCall(_) => WRONG_CALL,
            Self::Failed(_) => 1,
            Self::Interrupted => INTERRUPTED,
        }
    }
}

impl From<AnalysisError> for Failure {
    fn from(error: AnalysisError) -> Self {
        use ArrayError::{InvalidSetting, NoLoadings, NoSuchMode};
        match error {
            AnalysisError::InvalidSetting(_)
            | AnalysisError::Theory(
                TheoryError::InvalidSetting(_)
                | TheoryError::Search(_)
                | TheoryError::Array(NoSuchMode { .. }),
            )
            | AnalysisError::Fit(
                FitError::InvalidRank(_)
                | FitError::InvalidSetting(_)
                | FitError::RedundantCore { .. }
                | FitError::TooShort { .. }
                | FitError::Conflict { .. }
                | FitError::AllFixed
                | FitError::Search(_)
                | FitError::Array(NoSuchMode { .. } | NoLoadings(_) | InvalidSetting(_)),
            ) => Self::WrongCall(error.to_string()),
            _ => Self::Failed(error.to_string()),
        }
    }
}

impl From<ArrayError> for Failure {
    fn from(error: ArrayError) -> Self {
        AnalysisError::from(error).into()
    }
}

impl From<TheoryError> for Failure {
    fn from(error: TheoryError) -> Self {
        AnalysisError::from(error).into()
    }
}

impl From<FitError> for Failure {
    fn from(error: FitError) -> Self {
        AnalysisError::from(error).into()
    }
}

impl From<polyad::Error> for Failure {
    fn from(error: polyad::Error) -> Self {
        Self::Failed(match error {
            polyad::Error::Occupied(_) => format!(
                "{error}; choose another folder, or add --force to replace polyad's files in it"
            ),
            _ => error.to_string(),
        })
    }
}

impl From<IoError> for Failure {
    fn from(error: IoError) -> Self {
        Self::Failed(error.to_string())
    }
}
