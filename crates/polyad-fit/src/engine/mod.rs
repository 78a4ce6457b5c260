//! What every model's fit is made of: checked data, compression, and the constrained update of a mode.

mod compression;
mod data;
mod equations;
mod patterns;
mod start;
mod target;
mod update;

pub(crate) use compression::{Compression, Projecting, sweep_modes};
pub(crate) use data::Data;
pub(crate) use equations::{NormalEquations, roughness_of};
pub(crate) use patterns::Patterns;
pub(crate) use start::{lean, random_loadings};
pub(crate) use target::{Basis, Plan, Target};
pub(crate) use update::{update, update_by_columns};
