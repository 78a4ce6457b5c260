//! Transforming an array to one with many zeros (Tendeiro 2010, chapters 5 and 6).
//!
//! `X·(S, T, U)` has the slices `Hₗ = Sᵀ (Σₖ U[k,l] Xₖ) T`, for invertible `S`, `T` and `U`. For symmetric slices
//! `T = S`. The *weight* of an array is its number of nonzero entries.
//!
//! ```
//! use polyad_search::random_stream;
//! use polyad_theory::simplicity::simplify;
//! use polyad_theory::{Distribution, Format};
//!
//! let array = Format::symmetric(3, 3).draw(Distribution::Normal, &mut random_stream(1, 0))?;
//! let simple = simplify(&array)?;
//! assert!(simple.weight == 8 && simple.minimal && simple.residual < 1e-10);
//! # Ok::<(), polyad_theory::TheoryError>(())
//! ```

pub(crate) mod balance;
mod chains;
mod closed;
mod complement;
mod cubic;
mod form;
mod least;
mod pencil;
mod reach;
mod simple;
mod simplimax;

use polyad_array::{Array, ArrayView, Mode, Shape};
use polyad_search::Control;

pub use self::complement::orthogonal_complement;
pub use self::reach::{Reach, reach};
pub use self::simple::{Method, Simple};
pub use self::simplimax::{Rotated, Simplimax, Target};
use crate::TheoryError;
use crate::complete::{pair_first, require_three_modes, symmetric_pair, unit_length};

/// The longest mode that is transformed.
pub const MAX_LEVELS: usize = 2000;

/// What to transform an array to.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub enum Goal {
    /// The lightest closed form or, where there is none, the least weight that SIMPLIMAX reaches.
    #[default]
    Simplest,
    /// The lightest closed form.
    Closed,
    /// The form of weight 9 of a symmetric 3x3x3 array: `e₁ + k s₂₃ | e₂ + k s₁₃ | e₃ + k s₁₂`.
    Hesse,
    /// The least weight that SIMPLIMAX reaches.
    LeastWeight,
    /// A target of SIMPLIMAX: exactly if it can be, and else as nearly as it can.
    Target(Target),
    /// Orthonormal slabs in every mode (ten Berge, Kiers, Murakami and van der Heijden 2000).
    Orthonormal,
}

impl std::str::FromStr for Goal {
    type Err = TheoryError;

    /// Parses `closed`, `hesse`, `simplimax` or `orthonormal`.
    fn from_str(name: &str) -> Result<Self, TheoryError> {
        Ok(match &*name.to_lowercase() {
            "closed" => Self::Closed,
            "hesse" => Self::Hesse,
            "simplimax" => Self::LeastWeight,
            "orthonormal" => Self::Orthonormal,
            _ => {
                return Err(TheoryError::InvalidSetting(format!(
                    "the method is closed, hesse, simplimax or orthonormal, not {name:?}"
                )));
            }
        })
    }
}

/// The settings of a simplification.
#[derive(Clone, Debug, Default)]
pub struct Simplify {
    /// What to aim at.
    pub goal: Goal,
    /// Whether symmetric slices may lose their symmetry.
    pub general: bool,
    /// The modes that must stay as they are. Closed forms need all three.
    pub fixed: Vec<Mode>,
    /// The most starts of SIMPLIMAX per target, if not 150.
    pub starts: Option<usize>,
    /// Their seed.
    pub seed: u64,
    /// Progress and cancelling.
    pub control: Control,
}

/// Returns the simplest form of `array` that can be found, keeping symmetric slices symmetric.
///
/// # Errors
///
/// As for [`Simplify::run`].
pub fn simplify(array: &ArrayView<'_>) -> Result<Simple, TheoryError> {
    Simplify::default().run(array)
}

impl Simplify {
    /// Transforms `array`. Every form is checked against the array, both ways, before it is returned.
    ///
    /// # Errors
    ///
    /// If a cell is missing, all are zero, or the array is too large; or if the goal is a closed form and the
    /// array has none.
    pub fn run(&self, array: &ArrayView<'_>) -> Result<Simple, TheoryError> {
        let moving = Mode::all(array.modes()).filter(|mode| !self.fixed.contains(mode));
        if let Some(mode) = moving.clone().find(|mode| array.shape()[mode.index()] > MAX_LEVELS) {
            return Err(TheoryError::TooLarge(format!("mode {mode} has over {MAX_LEVELS} levels")));
        }
        let (unit, length) = unit_length(array)?;
        if unit.sum_of_squares() == 0.0 {
            return Err(TheoryError::InvalidSetting(
                "every cell is zero, so there is nothing to simplify".into(),
            ));
        }
        let pair = symmetric_pair(&unit)
            .filter(|pair| !self.general && !pair.iter().any(|mode| self.fixed.contains(mode)));
        let simple = match &self.goal {
            Goal::Hesse if pair.is_none() || array.shape() != [3; 3] => {
                return Err(TheoryError::InvalidSetting(
                    "the Hesse form is one of 3x3x3 arrays with symmetric slices".into(),
                ));
            }
            Goal::Closed | Goal::Hesse => self.closed(&unit, pair)?.ok_or_else(|| {
                TheoryError::NoClosedForm(format!(
                    "{}{}",
                    pair.map_or("", |_| "symmetric "),
                    Shape::from(array.shape())
                ))
            })?,
            Goal::Simplest if array.modes() == 3 && self.fixed.is_empty() => {
                match self.closed(&unit, pair)? {
                    Some(simple) => simple,
                    None => least::least_weight(self, &unit, pair)?,
                }
            }
            Goal::Simplest | Goal::LeastWeight => least::least_weight(self, &unit, pair)?,
            Goal::Target(target) => {
                let exact = self.simplimax(target.clone(), pair).balanced().run(&unit)?;
                if exact.exact { exact } else { self.simplimax(target.clone(), pair).run(&unit)? }
                    .simple
            }
            Goal::Orthonormal => {
                balance::orthonormal_form(&unit, &moving.collect::<Vec<_>>(), pair)?
            }
        };
        Ok(simple.for_length(length))
    }

    fn simplimax(&self, target: Target, pair: Option<[Mode; 2]>) -> Simplimax {
        let mut simplimax = Simplimax::new(target).seed(self.seed).control(self.control.clone());
        simplimax = self.starts.into_iter().fold(simplimax, Simplimax::starts);
        simplimax = self.fixed.iter().copied().fold(simplimax, Simplimax::fix);
        pair.into_iter().fold(simplimax, Simplimax::symmetric)
    }

    fn closed(&self, unit: &Array, pair: Option<[Mode; 2]>) -> Result<Option<Simple>, TheoryError> {
        require_three_modes(unit)?;
        if !self.fixed.is_empty() {
            return Err(TheoryError::InvalidSetting("a closed form transforms every mode".into()));
        }
        let order = pair_first(pair);
        let mut forms = closed::candidates(&unit.permute(&order)?, pair.is_some())?;
        forms.retain(|form| self.goal != Goal::Hesse || form.method == Method::Hesse);
        forms.sort_by_key(form::Form::weight);
        let lightest = forms.first().map(form::Form::weight);
        for mut form in forms {
            form.minimal &= Some(form.weight()) == lightest;
            if let Some(simple) = form.unpermuted(order)?.checked(unit, pair)? {
                return Ok(Some(simple));
            }
        }
        Ok(None)
    }
}
