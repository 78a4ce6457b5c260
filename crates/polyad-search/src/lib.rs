//! How to iterate, without knowing the model: seeded starts in parallel, stopping rules, progress,
//! cancelling, and two loops that drive any least-squares problem downhill.
//!
//! | to | implement | and call |
//! |---|---|---|
//! | find the best of many optima | [`Landscape`] | [`Search::run`] |
//! | repeat an alternating sweep | [`Alternating`] | [`alternate`] or [`accelerate`] |
//! | take Levenberg-Marquardt steps | [`Damped`] | [`damp`] |
//!
//! ```
//! use polyad_search::{Alternating, Control, Observation, Run, Stopping, Termination, accelerate};
//!
//! /// Coordinate descent on 1 + (x - y)² + (x + y - 2)² / 1000, a narrow valley.
//! struct Valley;
//!
//! impl Alternating for Valley {
//!     type Error = std::convert::Infallible;
//!
//!     fn sweep(&mut self, p: &mut [f64]) -> Result<Observation, Self::Error> {
//!         p[0] = (0.999 * p[1] + 0.002) / 1.001;
//!         p[1] = (0.999 * p[0] + 0.002) / 1.001;
//!         Ok(Observation::of(1.0 + (p[0] - p[1]).powi(2) + (p[0] + p[1] - 2.0).powi(2) / 1e3))
//!     }
//! }
//!
//! let control = Control::default();
//! let mut run = Run::new(Stopping::relative(1e-12), &control);
//! let mut point = [5.0, -3.0];
//! accelerate(&mut Valley, &mut point, &mut run, usize::MAX)?;
//! assert_eq!(run.termination(), Some(Termination::Converged));
//! assert!((point[0] - 1.0).abs() < 1e-6 && run.iterations() < 20);
//! # Ok::<(), std::convert::Infallible>(())
//! ```

mod alternating;
mod anderson;
mod control;
mod damped;
mod error;
mod optima;
mod relay;
mod run;
mod search;

pub use alternating::{Alternating, accelerate, alternate};
pub use control::{Cancel, Control, Progress};
pub use damped::{Damped, Trial, damp};
pub use error::SearchError;
pub use optima::Optimum;
pub use relay::{Ending, Explore, Relay};
pub use run::{Observation, Run, Stopping, Termination};
pub use search::{Found, Landscape, Outcome, Random, Search, random_stream};
