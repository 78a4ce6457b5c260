//! Conditions under which no other loadings give the same fit.

mod shifted;

pub use shifted::{ShiftConditions, shift_conditions};
