//! Changes of shape, as functions of the index (the paper's section 6.1).

use std::fmt::Debug;
use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serializer};

/// How a slab's levels map to positions on a profile. Level `i` reads the profile at
///
/// ```text
/// i + s + displacement(u, p)
/// ```
///
/// where `s` is the shift that every warp has, `u` runs from -1 to 1 over the levels, and `p` are this
/// warp's own parameters. Measure them in levels, so that changing one by 1 moves no level by much more
/// than 1, and let `p = 0` displace nothing.
///
/// ```
/// use polyad_array::shift::Warp;
///
/// /// Moves the middle of the window, and leaves its ends in place.
/// #[derive(Debug)]
/// struct Bow;
///
/// impl Warp for Bow {
///     fn name(&self) -> &str { "bow" }
///     fn parameters(&self) -> &[&str] { &["bow"] }
///     fn limit(&self, levels: usize) -> f64 { 0.1 * levels as f64 }
///     fn displacement(&self, u: f64, p: &[f64]) -> f64 { p[0] * (1.0 - u * u) }
///     fn slope(&self, u: f64, _: &[f64], _: usize) -> f64 { 1.0 - u * u }
/// }
/// assert_eq!(Bow.displacement(0.0, &[2.0]), 2.0);
/// ```
pub trait Warp: Debug + Send + Sync {
    /// Returns the name under which it is stored. Only polyad's own warps can be loaded again.
    fn name(&self) -> &str;

    /// Returns the names of its own parameters.
    fn parameters(&self) -> &[&str];

    /// Returns the bound on the size of each, for a window of this many levels.
    fn limit(&self, levels: usize) -> f64;

    /// Returns how far the place `u` of the window is moved, in levels.
    fn displacement(&self, u: f64, parameters: &[f64]) -> f64;

    /// Returns the derivative of the displacement by parameter `index`.
    fn slope(&self, u: f64, parameters: &[f64], index: usize) -> f64;
}

/// The plain shift, which changes no shape.
#[derive(Clone, Copy, Debug)]
pub struct Shift;

impl Warp for Shift {
    fn name(&self) -> &str {
        "shift"
    }

    fn parameters(&self) -> &[&str] {
        &[]
    }

    fn limit(&self, _: usize) -> f64 {
        0.0
    }

    fn displacement(&self, _: f64, _: &[f64]) -> f64 {
        0.0
    }

    fn slope(&self, _: f64, _: &[f64], _: usize) -> f64 {
        0.0
    }
}

/// A shift and a stretch about the middle of the window, of up to 30 %. The parameter is how many levels
/// further out the ends of the window read, so a positive one narrows the peaks.
#[derive(Clone, Copy, Debug)]
pub struct Stretch;

impl Warp for Stretch {
    fn name(&self) -> &str {
        "stretch"
    }

    fn parameters(&self) -> &[&str] {
        &["stretch"]
    }

    fn limit(&self, levels: usize) -> f64 {
        0.15 * levels as f64
    }

    fn displacement(&self, u: f64, parameters: &[f64]) -> f64 {
        u * parameters.iter().sum::<f64>()
    }

    fn slope(&self, u: f64, _: &[f64], _: usize) -> f64 {
        u
    }
}

pub(super) fn serialize<S: Serializer>(
    warp: &Arc<dyn Warp>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(warp.name())
}

pub(super) fn deserialize<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Arc<dyn Warp>, D::Error> {
    let (name, known): (_, [Arc<dyn Warp>; 2]) =
        (String::deserialize(deserializer)?, [Arc::new(Shift), Arc::new(Stretch)]);
    let found = known.into_iter().find(|warp| warp.name() == name);
    found.ok_or_else(|| {
        serde::de::Error::custom(format!("the warp {name:?} is not one of polyad's own"))
    })
}

impl PartialEq for dyn Warp {
    fn eq(&self, other: &Self) -> bool {
        self.name() == other.name()
    }
}
