//! The options of the shifted models.

use polyad_array::shift::{Layout, Stretch};
use polyad_array::{Mode, Roles};
use polyad_fit::{FitError, Shifted};
use serde::{Deserialize, Serialize};

use crate::{Method, TuckerOptions};

/// The family of a shifted model, with its size.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ShiftedFamily {
    /// Shifted factor analysis of a matrix, with this many sources.
    Sfa(usize),
    /// Shifted Parafac of three or more modes.
    Cp(usize),
    /// Shifted Tucker, with a rank per mode; `None` leaves the slabs whole.
    Tucker(Vec<Option<usize>>),
    /// Images that shift in their plane.
    Spatial(usize),
}

/// The options of a shifted model.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ShiftedOptions {
    /// The family and its size.
    pub family: ShiftedFamily,
    /// Which mode is shifted, and over which the shifts vary.
    #[serde(default)]
    pub roles: Roles,
    /// A second shifted mode. For images it is by default the first that has no role.
    pub second_mode: Option<Mode>,
    /// The bound on the shifts, if it is not to be found.
    pub max_shift: Option<f64>,
    /// Whether shifts are whole levels.
    #[serde(default)]
    pub whole_shifts: bool,
    /// Whether the sources of a slab move together.
    #[serde(default)]
    pub synchronous: bool,
    /// Whether all weights are 1.
    #[serde(default)]
    pub pure: bool,
    /// Whether peaks also broaden and narrow.
    #[serde(default)]
    pub stretch: bool,
    /// How many of the sources stay in place.
    #[serde(default)]
    pub unshifted: usize,
}

type Switch = fn(Shifted) -> Shifted;

impl ShiftedOptions {
    /// Returns the defaults: fractional shifts along mode A, varying over mode B.
    pub fn new(family: ShiftedFamily) -> Self {
        let (whole_shifts, synchronous, pure, stretch) = Default::default();
        Self {
            family,
            roles: Roles::default(),
            second_mode: None,
            max_shift: None,
            whole_shifts,
            synchronous,
            pure,
            stretch,
            unshifted: 0,
        }
    }

    /// Returns whether this is the model that the conditions for uniqueness are stated for.
    pub(crate) fn is_plain_sfa(&self) -> bool {
        matches!(self.family, ShiftedFamily::Sfa(_)) && !(self.pure || self.stretch)
    }

    /// Returns whether a fit with these options gives its modes the parts that they play in `layout`.
    pub(crate) fn describes(&self, layout: &Layout) -> bool {
        let (is_spatial, second) =
            (matches!(self.family, ShiftedFamily::Spatial(_)), layout.shifted.get(1).copied());
        (layout.shifted.first(), layout.slabs) == (Some(&self.roles.varying), self.roles.slabs)
            && layout.images == is_spatial
            && (self.second_mode == second || (is_spatial && self.second_mode.is_none()))
    }

    /// Returns the model of the same size without shifts.
    pub(crate) fn without_shifts(&self, modes: usize) -> Method {
        let reducing = |rank| Method::Tucker(TuckerOptions { rank, ..TuckerOptions::default() });
        match self.family.clone() {
            ShiftedFamily::Sfa(rank) => Method::Pca { rank, rotation: None },
            ShiftedFamily::Cp(rank) => Method::Cp { rank },
            ShiftedFamily::Tucker(ranks) => reducing(ranks),
            ShiftedFamily::Spatial(rank) => reducing(
                Mode::all(modes).map(|mode| (mode == self.roles.slabs).then_some(rank)).collect(),
            ),
        }
    }

    pub(crate) fn builder(&self, modes: usize) -> Result<Shifted, FitError> {
        let Roles { varying, slabs } = self.roles;
        let (name, fewest, exactly, mut shifted) = match &self.family {
            ShiftedFamily::Sfa(rank) => ("sfa", 2, true, Shifted::new(*rank)),
            ShiftedFamily::Cp(rank) => ("shifted-cp", 3, false, Shifted::new(*rank)),
            ShiftedFamily::Tucker(ranks) => ("shifted-tucker", 3, true, Shifted::tucker(ranks)),
            ShiftedFamily::Spatial(rank) => ("spatial", 3, false, Shifted::new(*rank)),
        };
        if modes < fewest || (exactly && modes > fewest) {
            return Err(FitError::ModeCount { model: name, fewest, exactly, found: modes });
        }
        shifted = shifted.roles(varying, slabs).unshifted(self.unshifted);
        shifted = match self.family {
            ShiftedFamily::Spatial(_) => {
                let spare = Mode::all(modes).find(|mode| ![varying, slabs].contains(mode));
                self.second_mode.or(spare).into_iter().fold(shifted, Shifted::spatial)
            }
            _ => self.second_mode.into_iter().fold(shifted, Shifted::second_shift_mode),
        };
        let switches: [(bool, Switch); 4] = [
            (self.whole_shifts, Shifted::whole_shifts),
            (self.synchronous, Shifted::synchronous),
            (self.pure, Shifted::pure),
            (self.stretch, |shifted| shifted.warp(Stretch)),
        ];
        shifted = switches
            .iter()
            .filter(|(on, _)| *on)
            .fold(shifted, |shifted, (_, switch)| switch(shifted));
        Ok(self.max_shift.into_iter().fold(shifted, Shifted::max_shift))
    }
}
