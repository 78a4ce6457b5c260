//! Tests that span the crates, through the facade.

#![cfg(test)]

mod awkward;
mod bilinear;
mod cleaning;
mod compare;
mod cp;
mod fixtures;
mod floors;
mod indscal;
mod parafac2;
mod pitfalls;
mod planted;
mod predict;
mod residuals;
mod select;
mod shifted;
mod storage;
mod tucker;
mod validate;
mod verdict;
mod workers;
