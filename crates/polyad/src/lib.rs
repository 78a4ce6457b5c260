//! Three-way component analysis: taking an array apart into its sources.
//!
//! This crate gathers the layers of polyad, each of which is also a crate of its own, and adds saving and
//! loading a result folder.
//!
//! ```
//! use polyad::analysis::{Method, Modes, Resources, Simulation, Spec, analyse};
//! use polyad::{Constraint, Folder};
//!
//! let data = Simulation::fluorescence(6, 2).run()?.data;
//! let spec = Spec::new(Method::Cp { rank: 2 }).constrain(Modes::All, Constraint::NonNegative);
//! let analysis = analyse(&data, &spec, &Resources::default())?;
//!
//! let place = tempfile::tempdir()?;
//! let mut folder = Folder::empty(place.path())?;
//! folder.add_page(&polyad::report::of_fit(&analysis, &data, None, None)?)?;
//! polyad::save(&analysis, folder)?;
//! assert_eq!(polyad::load(place.path())?, analysis.model);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod error;
mod folder;
mod store;

pub use error::Error;
pub use folder::Folder;
pub use polyad_analysis as analysis;
pub use polyad_array as array;
pub use polyad_array::{
    Array, ArrayView, CpModel, Labelled, Mat, Mode, Order, Parafac2Model, TuckerModel,
};
pub use polyad_fit as fit;
pub use polyad_fit::{
    Constraint, Cp, Fit, Indscal, Parafac2, Pca, Rotation, Shifted, Termination, Tucker,
};
pub use polyad_io as io;
pub use polyad_linalg as linalg;
pub use polyad_report as report;
pub use polyad_search as search;
pub use polyad_stationary as stationary;
pub use polyad_theory as theory;
pub use store::{FORMAT_VERSION, from_json, load, model_file, save, to_json};
