use polyad_array::{ArrayError, Axis, Cell, Level, Mode};
use polyad_linalg::LinalgError;
use polyad_search::SearchError;

use crate::MAX_RANK;

/// Why a model cannot be fitted to an array.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum FitError {
    /// The rank is 0 or past the limit.
    #[error("the rank must be from 1 to {MAX_RANK}, not {0}")]
    InvalidRank(usize),
    /// The array has the wrong number of modes for the model.
    #[error("{model} needs {fewest}{} modes, and the array has {found}", if *exactly { "" } else { " or more" })]
    ModeCount {
        /// The model's name.
        model: &'static str,
        /// The fewest modes that it takes.
        fewest: usize,
        /// Whether that is also the most.
        exactly: bool,
        /// The number of modes of the array.
        found: usize,
    },
    /// A setting is out of its range, or does not go with the model or with another setting.
    #[error("{0}")]
    InvalidSetting(String),
    /// No cell is observed.
    #[error("every cell is missing or has weight 0, so there is nothing to fit")]
    AllMissing,
    /// No observed cell differs from zero.
    #[error("every observed cell is zero, so there is nothing to fit")]
    AllZero,
    /// Two constraints on one mode cannot both be honoured.
    #[error("mode {mode} cannot be both {first} and {second}")]
    Conflict {
        /// The mode.
        mode: Mode,
        /// One constraint.
        first: &'static str,
        /// The other.
        second: &'static str,
    },
    /// A mode, or its given subspace, has too few dimensions for that many independent columns.
    #[error("mode {mode} cannot have {rank} independent components: it has room for {dimensions}")]
    TooShort {
        /// The mode.
        mode: Mode,
        /// Its length, or the dimension of its subspace.
        dimensions: usize,
        /// The number of columns asked for.
        rank: usize,
    },
    /// A mode of a core is longer than its other modes can fill.
    #[error(
        "mode {mode} cannot have {rank} components: the other modes of the core have only {most} \
         combinations, so {most} fit as well"
    )]
    RedundantCore {
        /// The mode.
        mode: Mode,
        /// Its number of components.
        rank: usize,
        /// The product of those of the other modes.
        most: usize,
    },
    /// A slab has too few rows for PARAFAC2.
    #[error(
        "{slab} has {rows} observed rows, too few for {rank} components; drop it or lower the rank"
    )]
    ShortSlab {
        /// The slab.
        slab: Level,
        /// Its rows that have an observed cell.
        rows: usize,
        /// The number of components.
        rank: usize,
    },
    /// Slices that should be symmetric are not.
    #[error(
        "the slices are not symmetric: at worst, {cell} is {value}, and its mirror image {mirrored}"
    )]
    NotSymmetric {
        /// The cell that differs most from its mirror image.
        cell: Cell,
        /// Its value.
        value: f64,
        /// The value of the mirror image.
        mirrored: f64,
    },
    /// Every mode is fixed.
    #[error("every mode is fixed, so there is nothing to fit")]
    AllFixed,
    /// The loadings, or sums over the data, would not fit in a double.
    #[error("the numbers overflow; divide the data by a constant")]
    Overflow,
    /// The data, a start or a constraint's matrix is unusable.
    #[error(transparent)]
    Array(#[from] ArrayError),
    /// A setting of the search is unusable.
    #[error(transparent)]
    Search(#[from] SearchError),
    /// A matrix operation failed.
    #[error(transparent)]
    Linalg(#[from] LinalgError),
}

impl FitError {
    /// Refuses a constraint that a model cannot honour on a mode.
    pub(crate) fn unsupported(model: &str, mode: Mode, constraint: &crate::Constraint) -> Self {
        Self::InvalidSetting(format!("in {model}, mode {mode} cannot be {}", constraint.name()))
    }

    /// Adds the labels of the array's levels to the place that the error names.
    #[must_use]
    pub fn labelled(mut self, axes: &[Axis]) -> Self {
        match &mut self {
            Self::ShortSlab { slab: level, .. }
            | Self::Array(ArrayError::LoadingNotFinite(level)) => level.label_from(axes),
            Self::Array(ArrayError::InvalidWeight { cell, .. })
            | Self::NotSymmetric { cell, .. }
            | Self::Array(ArrayError::Infinite(cell)) => {
                cell.label_from(axes);
            }
            _ => {}
        }
        self
    }
}
