//! What kind of point is this CP or INDSCAL solution? The crate takes data and loadings, so it judges the
//! solutions of any program.
//!
//! One mode is eliminated: its loadings are always the best for those of the others. The other modes have
//! unit columns (Case I of Tendeiro 2010, Appendix II) or orthonormal ones (Case II). An [`Objective`] gives the
//! [`Derivatives`] of that loss at any point, and a [`Classification`] of the point. Both extend to more than
//! three modes, missing cells, weights, non-negativity and large arrays.
//!
//! ```
//! use polyad_array::{Array, CpModel, Order, mat};
//! use polyad_stationary::{Objective, Point};
//!
//! // Alternating least squares can stop here, though the loss falls to 1 nearby.
//! let data = Array::new(vec![1.0, 0.0, 0.0, -1.0, 0.0, 1.0, 1.0, 0.0], &[2, 2, 2], Order::Fortran)?;
//! let identity = mat![[1.0, 0.0], [0.0, 1.0]];
//! let model = CpModel::new(&[mat![[1.0, 1.0], [0.0, 0.0]], identity.clone(), identity])?;
//!
//! let objective = Objective::cp(&data);
//! assert!((objective.derivatives(&model)?.eigenvalues()?[0] + 4.0).abs() < 1e-9);
//!
//! let found = objective.classify(&model)?;
//! assert_eq!(found.point, Point::Saddle);
//! assert!(found.descent.is_some_and(|descent| descent.loss < 1.9));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod classify;
mod coupling;
mod curvature;
mod derivatives;
mod error;
mod expansion;
mod objective;
mod problem;
mod tangent;

pub use classify::{Classification, Descent, Point};
pub use derivatives::Derivatives;
pub use error::StationaryError;
pub use objective::{Objective, Path};
