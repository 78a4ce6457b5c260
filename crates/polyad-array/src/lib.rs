//! Arrays of any number of modes, what acts on them, and their factored forms.
//!
//! An [`ArrayView`] borrows C- or Fortran-ordered memory without a copy, and an [`Array`] owns it. NaN
//! marks a missing cell. Modes are lettered A, B, C and so on; indices count from 0.
//!
//! ```
//! use polyad_array::{ArrayView, CpModel, Mode, Order, mat};
//!
//! let values = [1.0, 2.0, 2.0, 4.0, 3.0, 6.0, 6.0, 12.0];
//! let x = ArrayView::borrowed(&values, &[2, 2, 2], Order::C)?;
//! assert_eq!(x.fibre(Mode::A, &[0, 1])?, [2.0, 6.0]);
//! assert_eq!(x.unfold(Mode::B)?.ncols(), 4);
//!
//! let model = CpModel::new(&[mat![[1.0], [3.0]], mat![[1.0], [2.0]], mat![[1.0], [2.0]]])?;
//! assert_eq!(model.to_array()?, x);
//! # Ok::<(), polyad_array::ArrayError>(())
//! ```

mod array;
mod constraint;
mod contract;
mod cp;
mod error;
mod labels;
mod loadings;
mod matching;
mod mode;
mod parafac2;
pub mod random;
mod rearrange;
pub mod shift;
mod stored;
mod table;
mod tucker;

pub use array::{Array, ArrayView, Lanes, Order, cell_count};
pub use constraint::Constraint;
pub use cp::{
    Alignment, CancellingGroup, CpModel, Mttkrp, PairSlices, best_partners, cancelling_groups,
};
pub use error::ArrayError;
pub use labels::{Axis, Cell, Labelled, Level, Shape};
pub use loadings::{Freedom, leading_sign, missing_as_zero};
pub use matching::label_key;
pub use mode::Mode;
pub use parafac2::{Parafac2Model, Roles};
pub use polyad_linalg::{Mat, MatMut, MatRef, mat};
pub use stored::Matrix;
pub use table::Table;
pub use tucker::TuckerModel;
