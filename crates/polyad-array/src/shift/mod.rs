//! Shifts, and the factored forms whose profiles shift (Harshman, Hong and Lundy 2003).
//!
//! Throughout, `y[i] = x[i + s]`: a positive shift moves a peak to a lower index.

mod align;
mod model;
mod operator;
mod profiles;
mod warp;

pub use align::{align_profiles, lagged_congruences};
pub use model::{Layout, Mixing, ShiftedModel, Sources};
pub use operator::{Ends, shift};
pub use profiles::Profiles;
pub use warp::{Shift, Stretch, Warp};
