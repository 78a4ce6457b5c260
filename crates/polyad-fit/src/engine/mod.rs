//! What every model's fit is made of: checked data, compression, and the constrained update of a mode.

mod compression;
mod data;
mod equations;
mod patterns;
mod update;

pub(crate) use compression::Compression;
pub(crate) use data::Data;
pub(crate) use equations::NormalEquations;
pub(crate) use patterns::Patterns;
pub(crate) use update::update;
