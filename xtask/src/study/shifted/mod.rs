//! The experiments and conjectures of Harshman, Hong and Lundy (2003).

mod jitter;
mod pure;
mod recovery;
mod sources;
mod together;
mod tucker;
mod uniqueness;

use super::Study;

pub(super) const STUDIES: [&dyn Study; 6] = [
    &uniqueness::Uniqueness,
    &pure::Pure,
    &together::Together,
    &jitter::Jitter,
    &tucker::Tucker,
    &recovery::Recovery,
];

/// A fit of noise-free data counts as perfect above this percentage. Splines follow the peaks no closer.
const PERFECT: f64 = 99.999;
