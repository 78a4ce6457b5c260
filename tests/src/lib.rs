//! Tests that span the crates, through the facade.

#![cfg(test)]

mod bilinear;
mod cp;
mod fixtures;
mod indscal;
mod parafac2;
mod pitfalls;
mod planted;
mod residuals;
mod select;
mod shifted;
mod storage;
mod tucker;
mod verdict;
