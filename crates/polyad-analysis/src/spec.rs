//! What to fit, and how.

use std::fmt;
use std::str::FromStr;

use polyad_array::{ArrayError, ArrayView, Mode, Shape};
use polyad_fit::{Constraint, Control, Search, symmetric_modes};
use serde::{Deserialize, Serialize};

use crate::{AnalysisError, Cleaning, Method};

/// The size of a model.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Rank {
    /// The number of components.
    Components(usize),
    /// The number of components of each mode.
    PerMode(Vec<usize>),
}

impl fmt::Display for Rank {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Components(rank) => rank.fmt(f),
            Self::PerMode(ranks) => Shape(ranks.clone()).fmt(f),
        }
    }
}

/// A choice of modes. It parses from `all`, or from letters such as `A,C`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Modes {
    /// Every mode of the array.
    All,
    /// These modes, in this order.
    #[serde(untagged)]
    Listed(Vec<Mode>),
}

impl Modes {
    /// Lists the modes, for an array that has `count` of them.
    ///
    /// # Errors
    ///
    /// If the array lacks one.
    pub fn of(&self, count: usize) -> Result<Vec<Mode>, ArrayError> {
        match self {
            Self::All => Ok(Mode::all(count).collect()),
            Self::Listed(modes) => {
                modes.iter().map(|&mode| mode.within(count).map(|_| mode)).collect()
            }
        }
    }
}

impl Default for Modes {
    fn default() -> Self {
        Self::Listed(Vec::new())
    }
}

impl From<Mode> for Modes {
    fn from(mode: Mode) -> Self {
        Self::Listed(vec![mode])
    }
}

impl FromIterator<Modes> for Modes {
    /// Joins several choices into one.
    fn from_iter<I: IntoIterator<Item = Modes>>(choices: I) -> Self {
        choices.into_iter().fold(Self::default(), |joined, choice| match (joined, choice) {
            (Self::Listed(first), Self::Listed(second)) => Self::Listed([first, second].concat()),
            _ => Self::All,
        })
    }
}

impl FromStr for Modes {
    type Err = ArrayError;

    fn from_str(text: &str) -> Result<Self, ArrayError> {
        if text.trim().eq_ignore_ascii_case("all") {
            return Ok(Self::All);
        }
        text.split(',').map(str::parse).collect::<Result<_, _>>().map(Self::Listed)
    }
}

/// Everything that decides the result of an analysis, given the data.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Spec {
    /// The model.
    #[serde(flatten)]
    pub method: Method,
    /// The constraints on the loadings.
    #[serde(default)]
    pub constraints: Vec<(Modes, Constraint)>,
    /// The mode of the samples, if not the model's own; see [`sample_mode`](Self::sample_mode).
    pub samples: Option<Mode>,
    /// What is taken out of the data first.
    #[serde(default)]
    pub cleaning: Cleaning,
    /// Whether each sample is then scaled to sum of squares 1. The tables of the model undo that in the scores.
    #[serde(default)]
    pub normalize: bool,
    /// The modes to centre across.
    #[serde(default)]
    pub center: Modes,
    /// The modes whose levels are scaled to sum of squares 1, after centring.
    #[serde(default)]
    pub scale: Modes,
    /// The number of starts, if not the model's own choice.
    pub starts: Option<usize>,
    /// The seed of the starts.
    #[serde(default)]
    pub seed: u64,
    /// The share of the loss that an iteration must gain, if not the default.
    pub tolerance: Option<f64>,
    /// The most iterations of a start, if not the default.
    pub max_iterations: Option<usize>,
}

impl Spec {
    /// Returns the default analysis with a model: no constraints and no preprocessing.
    pub fn new(method: Method) -> Self {
        Self {
            method,
            constraints: Vec::new(),
            samples: None,
            cleaning: Cleaning::default(),
            normalize: false,
            center: Modes::default(),
            scale: Modes::default(),
            starts: None,
            seed: 0,
            tolerance: None,
            max_iterations: None,
        }
    }

    /// Adds a constraint on some modes.
    #[must_use]
    pub fn constrain(mut self, modes: impl Into<Modes>, constraint: Constraint) -> Self {
        self.constraints.push((modes.into(), constraint));
        self
    }

    /// Returns the mode of the samples in `array`: that of the slabs or of the subjects, or else A unless told.
    ///
    /// # Errors
    ///
    /// If [`samples`](Self::samples) names a mode that the array lacks, or that cannot be the samples of this model.
    pub fn sample_mode(&self, array: &ArrayView<'_>) -> Result<Mode, AnalysisError> {
        let own = match &self.method {
            Method::Parafac2 { roles, .. } => Some(roles.slabs),
            Method::Shifted(options) => Some(options.roles.slabs),
            Method::Indscal(options) => {
                let pair = symmetric_modes(array, options.subjects)?;
                Mode::all(3).find(|mode| !pair.contains(mode))
            }
            _ => None,
        };
        match (own, self.samples) {
            (Some(own), Some(told)) if own != told => Err(AnalysisError::InvalidSetting(format!(
                "the samples of this model are mode {own}, its slabs or subjects, and cannot be mode {told}"
            ))),
            (_, Some(told)) => Ok(told.within(array.modes()).map(|_| told)?),
            _ => Ok(own.unwrap_or(Mode::A)),
        }
    }

    pub(crate) fn search(&self, control: &Control) -> Search {
        let mut search =
            Search { starts: self.starts, seed: self.seed, ..self.method.default_search() };
        search.control = control.clone();
        search.stopping.relative = self.tolerance.unwrap_or(search.stopping.relative);
        search.stopping.max_iterations =
            self.max_iterations.unwrap_or(search.stopping.max_iterations);
        search
    }
}
