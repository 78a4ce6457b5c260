//! The path from raw data to a result: preprocess, fit, judge.
//!
//! A [`Spec`] says what to do, and [`analyse`] does it. The command line builds a `Spec` and calls the
//! same function, so each option's meaning, default and check exist once. [`select`] scans the ranks, and a fitted
//! [`Model`] can [`validate`](Model::validate), [`predict`](Model::predict) and [`compare`](Model::compare).
//!
//! ```
//! use polyad_analysis::{Method, Modes, Predict, Resources, Simulation, Spec, analyse};
//! use polyad_array::Mode;
//! use polyad_fit::Constraint;
//!
//! let data = Simulation::fluorescence(6, 2).run()?.data;
//! let spec = Spec::new(Method::Cp { rank: 2 }).constrain(Modes::All, Constraint::NonNegative);
//! let analysis = analyse(&data, &spec, &Resources::default())?;
//! assert!(analysis.report.converged && analysis.report.fit.explained_percent > 99.0);
//! assert_eq!(analysis.model.tables()?[1].row_title(), "emission");
//!
//! let new = data.select(Mode::A, &[4])?;
//! let scored = analysis.model.predict(&new, None, &Predict::default(), &Resources::default())?;
//! assert_eq!((scored.tables[0].name(), scored.samples[0].flagged), ("scores", false));
//! # Ok::<(), polyad_analysis::AnalysisError>(())
//! ```

mod analyse;
mod compare;
mod error;
mod jobs;
mod memory;
mod method;
mod model;
mod parts;
mod predict;
mod prepare;
mod residuals;
mod samples;
mod select;
mod shifted;
mod simplify;
mod simulate;
mod sizes;
mod spec;
mod statistics;
mod task;
mod validate;
mod verdict;

pub use analyse::{Analysis, Report, Resources, Seconds, analyse, analyse_weighted};
pub use compare::{Comparison, Match};
pub use error::AnalysisError;
pub use jobs::{Workers, work};
pub use method::{IndscalOptions, Method, TuckerOptions};
pub use model::{Model, Parameters, core_label};
pub use polyad_stationary::Point;
pub use polyad_theory::uniqueness::Unique;
pub use predict::{
    Calibration, Predict, Prediction, ResidualLimit, SampleFit, Standards, Training, conform,
};
pub use prepare::{
    Blank, Cleaning, Missing, Operation, Pick, Preprocessing, RawData, Scatter, Step,
};
pub use residuals::Misfit;
pub use select::{Candidate, Selection, core_consistency, select};
pub use shifted::{ShiftReport, ShiftedFamily, ShiftedOptions};
pub use simplify::{Simplified, for_loadings, simplify_model};
pub use simulate::{Simulated, Simulation, Source};
pub use spec::{Modes, Rank, Spec};
pub use validate::{
    Agreement, Bootstrap, Influence, Jackknife, Outlier, Resampled, SplitHalf, Spread, Validate,
    Validation,
};
pub use verdict::{Check, Degeneracy, Verdict, check};
