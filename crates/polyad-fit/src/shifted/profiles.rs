//! The update of the profiles, their penalties, and their housekeeping.

use polyad_array::shift::Profiles;
use polyad_linalg::kernel::{add_scaled, dot, multiply};
use polyad_linalg::{Mat, product, unimodal_regression};

use super::descent::Descent;
use crate::FitError;

/// A quadratic form on each profile, which is added to the loss times the sum of squares of that source's
/// weights, so that rescaling cannot escape it. It keeps profiles smooth where few slabs see them.
#[derive(Clone)]
pub(super) struct Penalty {
    /// The weight of the second differences.
    smoothing: f64,
    /// Per source and knot, the weight of the first differences that start there.
    tension: Mat<f64>,
}

impl Penalty {
    pub(super) fn none(profiles: &Profiles) -> Self {
        Self { smoothing: 0.0, tension: Mat::zeros(profiles.splines().nrows(), profiles.rank()) }
    }

    pub(super) fn value(&self, profiles: &Profiles, r: usize) -> f64 {
        dot(&self.gradient(profiles, r).0, profiles.coefficients.0.col_as_slice(r))
    }

    /// Returns the form's matrix times the profile, and a diagonal that exceeds that matrix.
    fn gradient(&self, profiles: &Profiles, r: usize) -> (Vec<f64>, Vec<f64>) {
        let (x, tension, knots) = (
            profiles.coefficients.0.col_as_slice(r),
            self.tension.col_as_slice(r),
            profiles.knots(),
        );
        let mut gradient: Vec<_> = x.iter().map(|x| 1e-3 * self.smoothing * x).collect();
        let mut bound = vec![(1e-3 + 16.0 * knots.len() as f64) * self.smoothing; x.len()];
        for (stride, length) in [1, knots[0]].into_iter().zip(knots) {
            for line in (0..x.len()).step_by(stride * length) {
                for at in line..line + stride * (length - 1) {
                    let pull = tension[at] * (x[at] - x[at + stride]);
                    (gradient[at], gradient[at + stride]) =
                        (gradient[at] + pull, gradient[at + stride] - pull);
                    (bound[at], bound[at + stride]) =
                        (bound[at] + 2.0 * tension[at], bound[at + stride] + 2.0 * tension[at]);
                }
                for at in line..line + stride * (length - 2) {
                    let bend = self.smoothing * (x[at] - 2.0 * x[at + stride] + x[at + 2 * stride]);
                    [1.0, -2.0, 1.0]
                        .iter()
                        .zip(0..)
                        .for_each(|(sign, k)| gradient[at + k * stride] += sign * bend);
                }
            }
        }
        (gradient, bound)
    }
}

/// Returns, per knot, the sum over the slabs of `weight(slab)` times how fully that slab sees the knot.
fn coverage(profiles: &Profiles, r: usize, weight: impl Fn(usize) -> f64) -> Vec<f64> {
    let (size, mut seen) = (profiles.placement_size(), vec![0.0; profiles.splines().nrows()]);
    let (mut window, mut scratch) = (vec![0.0; profiles.cells()], Vec::new());
    for j in 0..profiles.slabs() {
        window.fill(weight(j));
        profiles.spread(
            &profiles.placements.0.col_as_slice(j)[r * size..][..size],
            &window,
            &mut seen,
            &mut scratch,
        );
    }
    seen
}

impl Descent<'_> {
    /// Returns each slab's share of each source's sum of squares of weights, with a row per slab.
    pub(super) fn presence(&self, side: usize) -> Mat<f64> {
        let mut shares = Mat::zeros(self.count(), self.sources.profiles[side].rank());
        for j in 0..self.count() {
            let link = self.link(side, j);
            (0..link.nrows()).for_each(|r| shares[(j, r)] = link.row(r).squared_norm_l2() + 1e-300);
        }
        let totals: Vec<_> = shares.col_iter().map(|column| column.sum()).collect();
        Mat::from_fn(shares.nrows(), shares.ncols(), |j, r| shares[(j, r)] / totals[r])
    }

    /// Sets the penalties. `ends` is the tension, in slabs' worth, where under a fifth of them see a knot.
    pub(super) fn set_penalties(&mut self, smoothing: f64, ends: f64) {
        for side in 0..self.windows.len() {
            let (profiles, presence) = (&self.sources.profiles[side], self.presence(side));
            let seen: Vec<_> =
                (0..profiles.rank()).map(|r| coverage(profiles, r, |j| presence[(j, r)])).collect();
            let tension = |knot: usize, r: usize| {
                0.05 * smoothing + ends / self.count() as f64 * (1.0 - 5.0 * seen[r][knot]).max(0.0)
            };
            self.penalties[side] =
                Penalty { smoothing, tension: Mat::from_fn(seen[0].len(), seen.len(), tension) };
        }
    }

    /// Improves the profiles of one side, source by source.
    ///
    /// A spline's taps are positive and sum to one, so a source's normal matrix is at most the diagonal of
    /// its row sums. Stepping by that bound costs time in proportion to the cells, for curves, warps and
    /// images alike, and leaves a weighted regression that non-negativity or a peak can be imposed on.
    pub(super) fn update_profiles(&mut self, side: usize, passes: usize) -> Result<(), FitError> {
        let (pulls, couplings) = self.pulls(side)?;
        let (rank, cells) = (pulls.ncols(), self.sources.profiles[side].cells());
        let rules = self.form.profile_rules[side].clone();
        let seen: Vec<_> = (0..rank)
            .map(|r| coverage(&self.sources.profiles[side], r, |j| couplings[j][(r, r)]))
            .collect();
        let (mut residual, mut scratch) = (vec![0.0; cells], Vec::new());
        for r in (0..passes).flat_map(|_| 0..rank) {
            let (profiles, windows) = (&self.sources.profiles[side], &self.windows[side]);
            let (size, energy) =
                (profiles.placement_size(), couplings.iter().map(|own| own[(r, r)]).sum::<f64>());
            if energy <= 0.0 {
                continue;
            }
            let (mut descent, mut bound) = self.penalties[side].gradient(profiles, r);
            descent.iter_mut().for_each(|g| *g *= -energy);
            bound
                .iter_mut()
                .zip(&seen[r])
                .for_each(|(b, seen)| *b = energy * (*b + 1e-12) + seen * (1.0 + self.ridge));
            for (j, coupling) in couplings.iter().enumerate() {
                residual.copy_from_slice(&pulls.col_as_slice(r)[j * cells..][..cells]);
                for q in 0..rank {
                    let weight = coupling[(q, r)] * if q == r { 1.0 + self.ridge } else { 1.0 };
                    add_scaled(
                        &mut residual,
                        -weight,
                        &windows.col_as_slice(q)[j * cells..][..cells],
                    );
                }
                profiles.spread(
                    &profiles.placements.0.col_as_slice(j)[r * size..][..size],
                    &residual,
                    &mut descent,
                    &mut scratch,
                );
            }
            let column = self.sources.profiles[side].coefficients.0.col_as_slice_mut(r);
            let mut target: Vec<_> =
                column.iter().zip(descent).zip(&bound).map(|((x, g), b)| x + g / b).collect();
            if rules.unimodal {
                target = unimodal_regression(&target, &bound, rules.non_negative)?;
            } else if rules.non_negative {
                target.iter_mut().for_each(|x| *x = x.max(0.0));
            }
            column.copy_from_slice(&target);
            self.resample(side, r);
        }
        Ok(())
    }

    /// With slab `j` written as `Uⱼ Wⱼᵀ`, returns all `Xⱼ Wⱼ` one below the other, and each `Wⱼᵀ Wⱼ`.
    fn pulls(&self, side: usize) -> Result<(Mat<f64>, Vec<Mat<f64>>), FitError> {
        let (shared, shared_gram) = self.columns()?;
        let roughness = (self.windows.len() == 2).then(|| self.roughness(1 - side));
        let (cells, mut couplings) = (self.sources.profiles[side].cells(), Vec::new());
        let mut pulls = Mat::zeros(self.windows[side].nrows(), self.windows[side].ncols());
        for j in 0..self.count() {
            let link = self.link(side, j);
            let (across, across_gram) = match &roughness {
                Some(roughness) => {
                    (self.window(1 - side, j), &self.penalised_gram(1 - side, j, roughness))
                }
                None => (shared.as_ref(), &shared_gram),
            };
            multiply(
                pulls.subrows_mut(j * cells, cells),
                self.slab(side, j),
                product(across, link.transpose())?.as_ref(),
            );
            couplings.push(product(
                link.as_ref(),
                product(across_gram.as_ref(), link.transpose())?.as_ref(),
            )?);
        }
        Ok((pulls, couplings))
    }

    /// Slides each profile by whole levels so that its shifts lie about zero: their weighted mean, or the
    /// middle of their range, which leaves the most room.
    pub(super) fn recenter(&mut self, on_range: bool) {
        for side in 0..self.windows.len() {
            let (presence, profiles) = (self.presence(side), &self.sources.profiles[side]);
            let (size, moving) = (profiles.placement_size(), self.moving(side));
            for (r, direction) in (0..moving).flat_map(|r| (0..size).map(move |d| (r, d))) {
                let (profiles, judged) = (
                    &self.sources.profiles[side],
                    if self.form.synchronous { moving - 1 } else { r },
                );
                if direction < profiles.window.len() {
                    let shifts = || {
                        profiles
                            .placements
                            .0
                            .row(judged * size + direction)
                            .iter()
                            .copied()
                            .zip(presence.col(judged).iter().copied())
                    };
                    let present = || {
                        shifts()
                            .filter(|(_, share)| share * presence.nrows() as f64 > 0.01)
                            .map(|(shift, _)| shift)
                    };
                    let middle = 0.5
                        * (present().fold(f64::INFINITY, f64::min)
                            + present().fold(f64::NEG_INFINITY, f64::max));
                    let center = if on_range {
                        middle
                    } else {
                        shifts().map(|(shift, share)| shift * share).sum()
                    };
                    self.slide(side, r, direction, center.round() as isize);
                } else if !self.form.synchronous {
                    let own = profiles.placements.0.row(r * size + direction);
                    self.absorb_warp(side, r, direction, own * presence.col(r));
                }
            }
        }
        self.clamp_placements();
    }

    /// Moves a common part of a warp into the profile, where it would otherwise use up the warp's range. This
    /// holds to first order, so a part too small to matter is left, and the next sweeps make up the rest.
    fn absorb_warp(&mut self, side: usize, r: usize, index: usize, by: f64) {
        let profiles = &mut self.sources.profiles[side];
        let (size, levels) = (profiles.placement_size(), profiles.window[0]);
        if by.abs() < 0.1 * profiles.warp.limit(levels) {
            return;
        }
        let common: Vec<_> = (1..size).map(|at| if at == index { by } else { 0.0 }).collect();
        let old = profiles.coefficients.0.col_as_slice(r).to_vec();
        let (last, half) = (old.len() - 1, 0.5 * (levels - 1) as f64);
        for (knot, value) in profiles.coefficients.0.col_as_slice_mut(r).iter_mut().enumerate() {
            let moved =
                profiles.warp.displacement((knot as f64 - 0.5 * last as f64) / half, &common);
            let from = (knot as f64 + moved).clamp(0.0, last as f64);
            *value = old[from as usize] * (1.0 - from.fract())
                + old[last.min(from as usize + 1)] * from.fract();
        }
        profiles.placements.0.row_mut(r * size + index).iter_mut().for_each(|own| *own -= by);
    }

    /// Returns how many sources of a side move.
    pub(super) fn moving(&self, side: usize) -> usize {
        self.sources.profiles[side].rank().saturating_sub(self.form.still)
    }

    /// Takes `by` off a source's shifts and slides its profile to match. The ends are repeated.
    pub(super) fn slide(&mut self, side: usize, r: usize, direction: usize, by: isize) {
        let profiles = &mut self.sources.profiles[side];
        let (knots, size) = (profiles.knots(), profiles.placement_size());
        let (stride, length) = (if direction == 0 { 1 } else { knots[0] }, knots[direction]);
        let old = profiles.coefficients.0.col_as_slice(r).to_vec();
        for (at, x) in
            profiles.coefficients.0.col_as_slice_mut(r).iter_mut().enumerate().filter(|_| by != 0)
        {
            let level = at / stride % length;
            *x =
                old[at - level * stride + level.saturating_add_signed(by).min(length - 1) * stride];
        }
        profiles
            .placements
            .0
            .row_mut(r * size + direction)
            .iter_mut()
            .for_each(|shift| *shift -= by as f64);
    }
}
