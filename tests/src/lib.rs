//! Tests that span the crates, through the facade.

#![cfg(test)]

mod cp;
mod fixtures;
mod pitfalls;
mod storage;
