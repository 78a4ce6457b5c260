//! Models that are sums of outer products.

pub(crate) mod cp;
mod indscal;
mod parafac2;
mod tiny;

pub use cp::Cp;
pub(crate) use cp::CpProblem;
pub use indscal::{Indscal, IndscalRoute, require_symmetry, symmetric_modes};
pub use parafac2::Parafac2;
pub use tiny::TinyCp;
