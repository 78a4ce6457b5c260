//! Oblique rotation towards zeros, for a matrix of loadings or an array.

mod descent;
mod target;

use polyad_array::{Array, ArrayView, Mat, Mode};
use polyad_linalg::{LinalgError, exact_inverse, unit_columns};
use polyad_search::{Control, Search, Stopping};

use self::descent::Rotations;
use self::target::Mask;
pub use self::target::Target;
use super::balance::Balanced;
use super::simple::{Method, Simple, transformed};
use crate::TheoryError;
use crate::complete::unit_length;

/// The sum of squares off the target below which it is reached, for an array of length 1. Impossible targets can
/// be approached to 1e-9.
const SUCCESS: f64 = 1e-15;

/// The most multiplications of one step: cells times parameters squared.
const MOST_WORK: f64 = 1e9;

/// Minimises the sum of squares of the entries that are meant to be zero.
///
/// The inverse transposes of the transformations keep unit columns, so the array cannot shrink. They can still
/// become collinear: see [`Simple::conditions`]. Each start is a random rotation, followed by damped
/// Gauss-Newton steps.
///
/// For loadings with a column per component, [`fix`](Self::fix) mode A. The result is then the pattern matrix of
/// oblique components, whose correlations are `(TᵀT)⁻¹`.
///
/// # References
///
/// Kiers (1994), *Psychometrika* 59, 567–579. Kiers (1998), *Comput. Stat. Data Anal.* 28, 307–324.
#[derive(Clone, Debug)]
pub struct Simplimax {
    target: Target,
    pair: Option<[Mode; 2]>,
    fixed: Vec<Mode>,
    balancing: usize,
    search: Search,
}

/// What SIMPLIMAX found.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Rotated {
    /// The best rotation. Only if it is exact are its small entries set to zero.
    pub simple: Simple,
    /// Whether the target was reached.
    pub exact: bool,
    /// The starts that ran.
    pub starts: usize,
    /// Those that reached the target.
    pub successes: usize,
}

/// Returns the number of parameters that can move entries: each transformation's, less its columns' scales.
pub(super) fn parameter_count(shape: &[usize], fixed: &[Mode], pair: Option<[Mode; 2]>) -> usize {
    let own = Mode::all(shape.len())
        .zip(shape)
        .filter(|(mode, _)| !fixed.contains(mode) && pair.is_none_or(|pair| pair[1] != *mode));
    own.map(|(_, levels)| levels.saturating_mul(levels - 1)).fold(0, usize::saturating_add)
}

impl Simplimax {
    /// Returns the rotation of every mode towards `target`, from up to 150 starts.
    pub fn new(target: Target) -> Self {
        let stopping = Stopping { absolute: 1e-29, ..Stopping::relative(1e-7) }.max_iterations(200);
        let search =
            Search { starts: Some(150), stopping, good_enough: Some(SUCCESS), ..Search::default() };
        Self { target, pair: None, fixed: Vec::new(), balancing: 0, search }
    }

    /// Transforms two modes of symmetric slices alike.
    #[must_use]
    pub fn symmetric(self, pair: [Mode; 2]) -> Self {
        Self { pair: Some(pair), ..self }
    }

    /// Leaves a mode as it is.
    #[must_use]
    pub fn fix(mut self, mode: Mode) -> Self {
        self.fixed.push(mode);
        self
    }

    /// Makes the slabs roughly orthonormal first. Far more starts then reach exact zeros; but it changes what is
    /// minimised, so it does not suit a target that can only be approached.
    #[must_use]
    pub fn balanced(self) -> Self {
        Self { balancing: 20, ..self }
    }

    /// Sets the most starts.
    #[must_use]
    pub fn starts(mut self, starts: usize) -> Self {
        self.search.starts = Some(starts);
        self
    }

    /// Runs every start, and does not stop at the first success.
    #[must_use]
    pub fn every_start(mut self) -> Self {
        self.search.good_enough = None;
        self
    }

    /// Sets the seed of the starts; 0 by default.
    #[must_use]
    pub fn seed(mut self, seed: u64) -> Self {
        self.search.seed = seed;
        self
    }

    /// Lets a caller watch and cancel.
    #[must_use]
    pub fn control(mut self, control: Control) -> Self {
        self.search.control = control;
        self
    }

    /// Rotates `array`.
    ///
    /// # Errors
    ///
    /// If a cell is missing or all are zero, the array is too large, or the target or the modes do not suit it.
    pub fn run(&self, array: &ArrayView<'_>) -> Result<Rotated, TheoryError> {
        let (unit, length) = unit_length(array)?;
        let modes = self.moving_modes(&unit)?;
        let mask = Mask::new(&self.target, &unit, self.pair)?;
        let balanced = Balanced::new(&unit, &modes, self.pair, self.balancing, 1e-6)?;
        let start = unit_length(&balanced.array)?.0;
        let found = self.search.run(&Rotations::new(&start, &modes, self.pair, &mask))?;
        if self.search.control.cancel.is_cancelled() {
            return Err(TheoryError::Cancelled);
        }
        let successes = found
            .optima
            .iter()
            .filter(|optimum| optimum.loss < SUCCESS)
            .map(|optimum| optimum.starts)
            .sum();
        let starts = found.optima.iter().map(|optimum| optimum.starts).sum();
        let zeros = mask.zeros(&found.best.point.array);
        let compose = |((mode, first), basis): (&(Mode, Mat<f64>), &Mat<f64>)| {
            let whole = exact_inverse(first.transpose())? * basis;
            Ok((*mode, exact_inverse(unit_columns(whole.as_ref()).transpose())?))
        };
        let by = balanced
            .transformations
            .iter()
            .zip(&found.best.point.bases)
            .map(compose)
            .collect::<Result<Vec<_>, LinalgError>>()?;
        let rotated = transformed(&unit, &by)?;
        let mut form = rotated.clone();
        zeros.iter().for_each(|&offset| form.values_mut()[offset] = 0.0);
        let shortfall = Some(1.0 - form.sum_of_squares() / rotated.sum_of_squares());
        let check =
            |form: Array| Simple::checked(Method::Simplimax, &unit, form, by.clone(), self.pair);
        let exact = if successes > 0 { check(form)? } else { None };
        let (exact, simple) = match exact {
            Some(simple) => (true, simple),
            None => (
                false,
                check(rotated)?.map_or_else(
                    || self.unrotated(&unit, &modes, &mask),
                    |simple| Ok(Simple { shortfall, ..simple }),
                )?,
            ),
        };
        Ok(Rotated { simple: simple.for_length(length), exact, starts, successes })
    }

    /// The answer when even the best rotation is too nearly singular to be undone.
    fn unrotated(&self, array: &Array, modes: &[Mode], mask: &Mask) -> Result<Simple, TheoryError> {
        let shortfall =
            Some(mask.zeros(array).iter().map(|&offset| array.values()[offset].powi(2)).sum());
        let identities = Balanced::new(array, modes, self.pair, 0, 0.0)?.transformations;
        let simple =
            Simple::checked(Method::Simplimax, array, array.clone(), identities, self.pair)?;
        Ok(Simple { shortfall, ..simple.ok_or(LinalgError::Singular)? })
    }

    fn moving_modes(&self, array: &Array) -> Result<Vec<Mode>, TheoryError> {
        let (shape, refuse) =
            (array.shape(), |why: &str| Err(TheoryError::InvalidSetting(why.to_owned())));
        self.fixed
            .iter()
            .chain(self.pair.iter().flatten())
            .try_for_each(|mode| mode.within(shape.len()).map(drop))?;
        let modes: Vec<_> =
            Mode::all(shape.len()).filter(|mode| !self.fixed.contains(mode)).collect();
        let parameters = parameter_count(shape, &self.fixed, self.pair);
        if let Some(pair @ [first, second]) = self.pair
            && (first >= second
                || shape[first.index()] != shape[second.index()]
                || !pair.iter().all(|mode| modes.contains(mode)))
        {
            return refuse("a symmetric pair is two moving modes of one length, in their order");
        } else if modes.is_empty() || array.sum_of_squares() == 0.0 {
            return refuse(
                "there is nothing to rotate: every mode is fixed, or every cell is zero",
            );
        } else if array.values().len() as f64 * (parameters as f64).powi(2) > MOST_WORK {
            let shape = polyad_array::Shape::from(shape);
            return Err(TheoryError::TooLarge(format!(
                "{shape} is beyond SIMPLIMAX; simplify the core of a Tucker model"
            )));
        }
        Ok(modes)
    }
}
