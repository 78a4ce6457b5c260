//! Models that are sums of outer products.

mod cp;

pub use cp::Cp;
