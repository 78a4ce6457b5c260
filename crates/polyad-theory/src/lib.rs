//! What the mathematics says about an array, or about a solution from any program.
//!
//! | module | question |
//! |---|---|
//! | [`uniqueness`] | do other loadings give the same array? |
//! | [`degeneracy`] | do components cancel, and without end? |
//! | [`simplicity`] | how many entries can transformations make zero? |
//! | [`rank`] | how many components fit exactly? |
//!
//! The default feature `probes` adds the answers that come from fitting a model.
//!
//! ```
//! use std::sync::Arc;
//!
//! use polyad_theory::array::shift::{Layout, Mixing, Profiles, Shift, ShiftedModel, Sources};
//! use polyad_theory::array::{Mat, Mode};
//! use polyad_theory::uniqueness::shift_conditions;
//!
//! // Two peaks in six slabs, both shifted alike.
//! let mut profiles = Profiles::zeros(&[20], 3.0, 2, 6, Arc::new(Shift))?;
//! profiles.coefficients.0 = Mat::from_fn(30, 2, |i, r| f64::from(i == 12 + 6 * r));
//! profiles.placements.0 = Mat::from_fn(2, 6, |_, j| j as f64 - 2.5);
//! let weights = Mat::from_fn(6, 2, |j, r| 1.0 + (j * r) as f64).into();
//! let sources = Sources { profiles: vec![profiles], loadings: vec![], weights, mixing: Mixing::Diagonal };
//! let layout = Layout { shifted: vec![Mode::A], slabs: Mode::B, images: false };
//!
//! let conditions = shift_conditions(&ShiftedModel::new(layout, sources)?)?;
//! assert_eq!(conditions.together, [[0, 1]]);
//! assert!(!conditions.are_met());
//! # Ok::<(), polyad_theory::TheoryError>(())
//! ```

mod complete;
pub mod degeneracy;
mod error;
pub mod rank;
mod sampling;
pub mod simplicity;
mod space;
pub mod uniqueness;

pub use complete::symmetric_pair;
pub use error::TheoryError;
/// The arrays and models, so that this crate is all that a program needs.
pub use polyad_array as array;
pub use sampling::{Distribution, Format, Frequency, Sampling};
