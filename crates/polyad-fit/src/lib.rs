//! Least-squares fitting of multiway models.
//!
//! A model is a builder with good defaults. Its `fit` checks the settings against the data, searches over
//! starts in parallel, and returns the best solution in canonical form with a [`Summary`] of how it was
//! found. Running out of iterations, or diverging, is a result and not an error.
//!
//! | builder | model |
//! |---|---|
//! | [`Cp`] | CP or PARAFAC, for three or more modes |
//! | [`Pca`] | principal components, and curve resolution |
//! | [`Tucker`] | Tucker3, Tucker2, Tucker1, the HOSVD, and cores with zeros |
//! | [`Indscal`] | CP for symmetric slices |
//! | [`Parafac2`] | CP with profiles that vary from slab to slab |
//! | [`Shifted`] | shifted factor analysis, in all its forms |
//! | [`TinyCp`] | plain CP from very many starts on a very small array |
//!
//! ```
//! use polyad_fit::array::{Array, Mode};
//! use polyad_fit::{Constraint, Cp, Termination};
//!
//! // Two sources, and one missing cell.
//! let mut data = Array::from_fn(&[5, 4, 3], |i| {
//!     let [a, b, c] = [i[0], i[1], i[2]].map(|level| level as f64 + 1.0);
//!     a * b * c + 9.0 / (a * b * c)
//! })?;
//! data.values_mut()[7] = f64::NAN;
//!
//! let fit = Cp::new(2).constrain(Mode::B, Constraint::NonNegative).seed(7).fit(&data)?;
//! assert_eq!(fit.summary().termination, Termination::Converged);
//! assert!(fit.summary().explained_percent > 99.9999);
//! assert_eq!(fit.model().factor(Mode::B).nrows(), 4);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod bilinear;
mod constraint;
mod engine;
mod error;
mod result;
mod settings;
mod shifted;
mod trilinear;
mod tucker;

pub use bilinear::Pca;
pub use error::FitError;
/// The arrays and models, so that this crate is all that a program needs.
pub use polyad_array as array;
pub use polyad_array::Constraint;
pub use polyad_search::{Cancel, Control, Progress, Search, Stopping, Termination};
pub use result::{Equivalence, Fit, Optimum, ShiftLimits, Starts, Summary};
pub use settings::MAX_RANK;
pub use shifted::Shifted;
pub use trilinear::{
    Cp, Indscal, IndscalRoute, Parafac2, TinyCp, require_symmetry, symmetric_modes,
};
pub use tucker::{Rotation, Tucker};
