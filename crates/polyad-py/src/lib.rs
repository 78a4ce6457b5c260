//! The compiled part of the Python package. It converts, runs and reports, and has no mathematics and no defaults.
//!
//! Options arrive as the JSON of the types that take them, and summaries leave as JSON. `python/polyad` builds the
//! interface that users see, and `_native.pyi` there lists what is here.

#![cfg(feature = "python")]

mod convert;
mod errors;
mod files;
mod model;
mod outcome;
mod run;
mod theory;

use pyo3::prelude::*;

#[pymodule]
mod _native {
    #[pymodule_export]
    #[allow(non_upper_case_globals)]
    const __version__: &str = env!("CARGO_PKG_VERSION");

    #[pymodule_export]
    use crate::files::{command, read, save};
    #[pymodule_export]
    use crate::model::{
        Model, arrange, check, conform, fit, kept_axes, rotation, samples, select, work,
    };
    #[pymodule_export]
    use crate::outcome::Outcome;
    #[pymodule_export]
    use crate::theory::{
        generic_rank, k_rank, rank, reach, shift, simplify, typical_ranks, uniqueness,
    };
}
