//! A result as one HTML file, with its plots as inline SVG. The file asks nothing of the network.
//!
//! ```
//! use polyad_analysis::{Method, Resources, Simulation, Spec, analyse};
//!
//! let data = Simulation::fluorescence(6, 2).run()?.data;
//! let analysis = analyse(&data, &Spec::new(Method::Cp { rank: 2 }), &Resources::default())?;
//! let page = polyad_report::of_fit(&analysis, &data, None, None)?;
//! assert!(page.contains("<svg") && page.contains("emission"));
//! # Ok::<(), polyad_analysis::AnalysisError>(())
//! ```

pub mod comparison;
mod fit;
mod page;
mod plot;
pub mod prediction;
pub mod selection;
mod study;
pub mod validation;
pub mod words;

pub use fit::of_fit;
pub use study::Study;
