//! Long profiles, and the windows through which the slabs see them.

use std::sync::Arc;

use polyad_linalg::kernel::filter;
use polyad_linalg::{Mat, MatRef};
use serde::{Deserialize, Serialize};

use super::Warp;
use crate::{ArrayError, Matrix, cell_count};

/// A curve or an image per source, and where each slab reads it.
///
/// A profile is a cubic B-spline with a knot at every level, running on for `margin` levels beyond each end
/// of the window. Images are stored with their first direction fastest. A slab's *placement* of a source
/// is its shift in each direction, and then the parameters of the warp.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Profiles {
    /// The length of the window: one number for curves, two for images.
    pub window: Vec<usize>,
    /// The knots on either side of the window.
    pub margin: usize,
    /// A column of spline coefficients per source.
    pub coefficients: Matrix,
    /// A column per slab, with the placement of each source in turn.
    pub placements: Matrix,
    /// Per source and direction, the shift that is reported as zero.
    pub origins: Vec<f64>,
    /// How curves change shape.
    #[serde(with = "super::warp")]
    pub warp: Arc<dyn Warp>,
}

impl PartialEq for Profiles {
    fn eq(&self, other: &Self) -> bool {
        let parts =
            |p: &'_ Self| (p.window.clone(), p.margin, p.origins.clone(), p.warp.name().to_owned());
        parts(self) == parts(other)
            && self.coefficients == other.coefficients
            && self.placements == other.placements
    }
}

/// The four splines that are not zero at a position, and the first one's index.
fn taps(position: f64, highest: usize, slope: bool) -> (usize, [f64; 4]) {
    let position = position.clamp(1.0, highest as f64 + 2.0);
    let first = (position as usize).saturating_sub(1).min(highest);
    let t = position - 1.0 - first as f64;
    let u = 1.0 - t;
    let weights = if slope {
        [-0.5 * u * u, t * (1.5 * t - 2.0), u * (2.0 - 1.5 * u), 0.5 * t * t]
    } else {
        [
            u * u * u / 6.0,
            2.0 / 3.0 - t * t * (1.0 - 0.5 * t),
            2.0 / 3.0 - u * u * (1.0 - 0.5 * u),
            t * t * t / 6.0,
        ]
    };
    (first, weights)
}

impl Profiles {
    /// Returns zero profiles, unshifted, with room for shifts of up to `bound`.
    ///
    /// # Errors
    ///
    /// If a size is 0 or too large, or the window has more than two directions, or two with a warp.
    pub fn zeros(
        window: &[usize],
        bound: f64,
        rank: usize,
        slabs: usize,
        warp: Arc<dyn Warp>,
    ) -> Result<Self, ArrayError> {
        let own = warp.parameters().len();
        let reach = bound + own as f64 * warp.limit(window.first().copied().unwrap_or(0));
        let margin = (reach.ceil() as usize).min(1 << 32) + 2;
        let knots = cell_count(
            &window.iter().map(|levels| levels.saturating_add(2 * margin)).collect::<Vec<_>>(),
        )?;
        cell_count(&[knots.max(slabs), rank, window.len() + own])?;
        let (coefficients, placements) =
            (Mat::zeros(knots, rank).into(), Mat::zeros(rank * (window.len() + own), slabs).into());
        let origins = vec![0.0; rank * window.len()];
        let profiles =
            Self { window: window.to_vec(), margin, coefficients, placements, origins, warp };
        profiles.check().map(|()| profiles)
    }

    /// Checks that the fields agree. The other methods take that for granted.
    pub(super) fn check(&self) -> Result<(), ArrayError> {
        let directions = self.window.len();
        cell_count(&self.window)?;
        if directions > 2
            || (directions == 2 && !self.is_rigid())
            || !(2..1 << 33).contains(&self.margin)
        {
            return Err(ArrayError::InvalidSetting(
                "profiles are curves, or images without a warp, with a margin of 2 or more".into(),
            ));
        }
        let (coefficients, placements) = (&self.coefficients.0, &self.placements.0);
        cell_count(&[self.rank(), self.slabs()])?;
        let expected = [
            cell_count(&self.knots())?,
            self.rank() * self.placement_size(),
            self.rank() * directions,
        ];
        ArrayError::require_shape(
            "the sizes of the profiles",
            &expected,
            &[coefficients.nrows(), placements.nrows(), self.origins.len()],
        )?;
        let finite = coefficients.is_all_finite()
            && placements.is_all_finite()
            && self.origins.iter().all(|x| x.is_finite());
        if finite { Ok(()) } else { Err(polyad_linalg::LinalgError::NotFinite("a profile").into()) }
    }

    /// Returns the number of sources.
    pub fn rank(&self) -> usize {
        self.coefficients.0.ncols()
    }

    /// Returns the number of slabs.
    pub fn slabs(&self) -> usize {
        self.placements.0.ncols()
    }

    /// Returns the number of cells of the window.
    pub fn cells(&self) -> usize {
        self.window.iter().product()
    }

    /// Returns the number of knots in each direction.
    pub fn knots(&self) -> Vec<usize> {
        self.window.iter().map(|levels| levels + 2 * self.margin).collect()
    }

    /// Returns how many numbers place one source in one slab.
    pub fn placement_size(&self) -> usize {
        self.window.len() + self.warp.parameters().len()
    }

    fn is_rigid(&self) -> bool {
        self.warp.parameters().is_empty()
    }

    /// Returns a row per slab and a column per source of one number of the placements. Shifts are counted
    /// from the origins.
    pub fn placement_table(&self, index: usize) -> Mat<f64> {
        let (size, directions) = (self.placement_size(), self.window.len());
        let origin =
            |r: usize| if index < directions { self.origins[r * directions + index] } else { 0.0 };
        Mat::from_fn(self.slabs() * usize::from(index < size), self.rank(), |j, r| {
            self.placements.0[(r * size + index, j)] - origin(r)
        })
    }

    /// Returns the shifts in one direction as they move each source's highest point. They differ from those
    /// of the placements only under a warp, which also moves a peak that is off the middle.
    pub fn peak_shifts(&self, direction: usize) -> Mat<f64> {
        let mut shifts = self.placement_table(direction);
        if self.is_rigid() {
            return shifts;
        }
        let (unshifted, size) = (self.unshifted(), self.placement_size());
        let half = 0.5 * (self.window[0] - 1).max(1) as f64;
        for r in 0..self.rank() {
            let height = |i: usize| unshifted[(i, r)].abs();
            let peak = (0..self.cells())
                .max_by(|&a, &b| height(a).total_cmp(&height(b)))
                .unwrap_or(0) as f64;
            for (j, shift) in shifts.col_as_slice_mut(r).iter_mut().enumerate() {
                let own = &self.placements.0.col_as_slice(j)[r * size..][1..size];
                // A warp within its limit is a contraction, so this converges.
                *shift = (0..40).fold(*shift, |at, _| {
                    *shift + self.warp.displacement((peak - at) / half - 1.0, own)
                });
            }
        }
        shifts
    }

    /// Returns the window that one slab sees of each source.
    pub fn of_slab(&self, slab: usize) -> Mat<f64> {
        self.placed(self.placements.0.col_as_slice(slab))
    }

    /// Returns the window of each source at its origin.
    pub fn unshifted(&self) -> Mat<f64> {
        let own = vec![0.0; self.warp.parameters().len()];
        self.placed(
            &self
                .origins
                .chunks_exact(self.window.len())
                .flat_map(|origin| [origin, &own].concat())
                .collect::<Vec<_>>(),
        )
    }

    fn placed(&self, placements: &[f64]) -> Mat<f64> {
        let mut values = Mat::zeros(self.cells(), self.rank());
        for (r, placement) in placements.chunks_exact(self.placement_size()).enumerate() {
            self.sample(r, placement, None, values.col_as_slice_mut(r), &mut Vec::new());
        }
        values
    }

    /// Returns by how many levels the farthest window reaches past the unshifted one.
    pub fn reach(&self) -> usize {
        let (directions, size) = (self.window.len(), self.placement_size());
        let farthest = |indices: std::ops::Range<usize>| {
            indices.map(|index| self.placement_table(index).norm_max())
        };
        let reach =
            farthest(0..directions).fold(0.0, f64::max) + farthest(directions..size).sum::<f64>();
        ((reach - 1e-9).ceil() as usize).min(2 * self.margin)
    }

    /// Returns the profiles at every level that a window reaches: [`reach`](Self::reach) more at each end.
    /// Also returns how many slabs see each of those levels.
    pub fn long(&self) -> (Mat<f64>, Mat<f64>) {
        let (reach, directions) = (self.reach(), self.window.len());
        let long: Vec<_> = self.window.iter().map(|levels| levels + 2 * reach).collect();
        let (cells, knots) = (long.iter().product(), self.knots());
        let position = |cell: usize, r: usize, d: usize| {
            let level = if d == 0 { cell % long[0] } else { cell / long[0] };
            level as f64 - reach as f64 + self.origins[r * directions + d]
        };
        let value = |cell: usize, r: usize| {
            let along =
                |d: usize| taps(position(cell, r, d) + self.margin as f64, knots[d] - 4, false);
            let ((first, across), (second, down)) =
                (along(0), if directions == 2 { along(1) } else { (0, [1.0, 0.0, 0.0, 0.0]) });
            let row = |b: usize| {
                (0..4)
                    .map(|a| {
                        across[a] * self.coefficients.0[(first + a + (second + b) * knots[0], r)]
                    })
                    .sum::<f64>()
            };
            (0..3 * directions - 2).map(|b| down[b] * row(b)).sum()
        };
        let seen = |cell: usize, r: usize| {
            let sees = |&j: &usize| {
                let placement = &self.placements.0.col_as_slice(j)[r * self.placement_size()..]
                    [..self.placement_size()];
                let end = |d: usize, u: f64| {
                    placement[d] + self.warp.displacement(u, &placement[directions..]) + 0.5 * u
                };
                (0..directions).all(|d| {
                    (end(d, -1.0)..end(d, 1.0) + self.window[d] as f64 - 1.0)
                        .contains(&position(cell, r, d))
                })
            };
            (0..self.slabs()).filter(sees).count() as f64
        };
        (Mat::from_fn(cells, self.rank(), value), Mat::from_fn(cells, self.rank(), seen))
    }

    /// The taps of level `i` of a warped curve.
    fn warped_taps(
        &self,
        i: usize,
        placement: &[f64],
        derivative: Option<usize>,
    ) -> (usize, [f64; 4]) {
        let u = 2.0 * i as f64 / (self.window[0] - 1).max(1) as f64 - 1.0;
        let position =
            (i + self.margin) as f64 + placement[0] + self.warp.displacement(u, &placement[1..]);
        let (first, weights) =
            taps(position, self.coefficients.0.nrows() - 4, derivative.is_some());
        let lever = derivative
            .filter(|&index| index > 0)
            .map_or(1.0, |index| self.warp.slope(u, &placement[1..], index - 1));
        (first, weights.map(|weight| weight * lever))
    }

    /// The taps of the first level in one direction of a rigid profile. The others follow it.
    fn rigid_taps(
        &self,
        placement: &[f64],
        direction: usize,
        derivative: Option<usize>,
    ) -> (usize, [f64; 4]) {
        taps(
            self.margin as f64 + placement[direction],
            2 * self.margin - 3,
            derivative == Some(direction),
        )
    }

    /// Writes the window on source `r` at a placement, or its derivative by one number of the placement.
    #[doc(hidden)]
    pub fn sample(
        &self,
        r: usize,
        placement: &[f64],
        derivative: Option<usize>,
        out: &mut [f64],
        scratch: &mut Vec<f64>,
    ) {
        let coefficients = self.coefficients.0.col_as_slice(r);
        if !self.is_rigid() {
            for (i, out) in out.iter_mut().enumerate() {
                let (first, weights) = self.warped_taps(i, placement, derivative);
                *out =
                    weights.iter().zip(&coefficients[first..]).map(|(weight, c)| weight * c).sum();
            }
            return;
        }
        let (first, across) = self.rigid_taps(placement, 0, derivative);
        let [width, height] = self.window[..] else {
            return filter(out, &coefficients[first..], across, 1, false);
        };
        let ((second, down), stride) =
            (self.rigid_taps(placement, 1, derivative), width + 2 * self.margin);
        scratch.resize(stride * height, 0.0);
        filter(scratch, &coefficients[second * stride..], down, stride, false);
        for (out, line) in out.chunks_exact_mut(width).zip(scratch.chunks_exact(stride)) {
            filter(out, &line[first..], across, 1, false);
        }
    }

    /// The transpose of [`sample`](Self::sample): adds each of `values` to the knots that it was read from.
    #[doc(hidden)]
    pub fn spread(
        &self,
        placement: &[f64],
        values: &[f64],
        out: &mut [f64],
        scratch: &mut Vec<f64>,
    ) {
        if !self.is_rigid() {
            for (i, value) in values.iter().enumerate() {
                let (first, weights) = self.warped_taps(i, placement, None);
                out[first..]
                    .iter_mut()
                    .zip(weights)
                    .for_each(|(out, weight)| *out += weight * value);
            }
            return;
        }
        let backwards = |direction: usize| {
            let (first, [a, b, c, d]) = self.rigid_taps(placement, direction, None);
            (first, [d, c, b, a])
        };
        let ((first, across), width) = (backwards(0), self.window[0]);
        scratch.clear();
        let Some(&height) = self.window.get(1) else {
            scratch.extend([0.0; 3].iter().chain(values).chain(&[0.0; 3]));
            return filter(&mut out[first..][..width + 3], scratch, across, 1, true);
        };
        let ((second, down), stride) = (backwards(1), width + 2 * self.margin);
        let padded = stride * (height + 6);
        scratch.resize(2 * padded + 3, 0.0);
        let (spread, placed) = scratch.split_at_mut(padded);
        for (line, values) in placed.chunks_mut(stride).skip(3).zip(values.chunks_exact(width)) {
            line[first + 3..][..width].copy_from_slice(values);
        }
        filter(spread, placed, across, 1, false);
        filter(&mut out[second * stride..][..stride * (height + 3)], spread, down, stride, true);
    }

    /// Returns the coefficients as a matrix.
    pub fn splines(&self) -> MatRef<'_, f64> {
        self.coefficients.0.as_ref()
    }
}
