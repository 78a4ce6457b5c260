//! From a random start to an optimum, and from there to a better one.
//!
//! Left alone, sources soon cancel each other or share one peak, and stay so. A ridge on each source's own
//! sum of squares prevents that, and is annealed away.

use polyad_array::random::{normal, uniform};
use polyad_array::shift::{Mixing, Profiles};
use polyad_linalg::kernel::{norm, scale};
use polyad_linalg::{Mat, MatRef, leading_vectors, product, vectorize};
use polyad_search::{Control, Random, Run, Search, Stopping, accelerate};

use super::descent::{Descent, as_matrix};
use crate::FitError;
use crate::engine::lean;

const RIDGES: [f64; 5] = [0.3, 0.1, 0.03, 0.01, 0.003];

/// Overwrites a profile with smooth noise.
pub(super) fn randomize(profiles: &mut Profiles, r: usize, positive: bool, random: &mut Random) {
    let knots = profiles.knots();
    let column = profiles.coefficients.0.col_as_slice_mut(r);
    column.fill_with(|| normal(random));
    for (stride, length) in [1, knots[0]].into_iter().zip(knots) {
        let memory = 1.0 - 1.0 / (1.0 + length as f64 * 0.04).min(8.0);
        for _ in 0..2 {
            (stride..column.len())
                .filter(|at| at / stride % length > 0)
                .for_each(|at| column[at] += memory * column[at - stride]);
            column.reverse();
        }
    }
    column.iter_mut().filter(|_| positive).for_each(|x| *x = x.abs());
    scale(column, norm(column).recip());
}

impl Descent<'_> {
    /// Sources that the columns tell apart can be searched in pairs; others need triples.
    fn jointly(&self) -> usize {
        let told_apart = self.sources.mixing == Mixing::Diagonal
            && self.cells().ncols() > 1
            && self.windows.len() == 1;
        if told_apart || self.sources.profiles[0].window.len() == 2 { 2 } else { 3 }
    }

    /// Returns whether there are more sources than a search can try jointly, and only shape tells them apart.
    fn is_crowded(&self) -> bool {
        self.cells().ncols() == 1
            && self.moving(0) > 3
            && self.sources.profiles[0].window.len() == 1
            && !self.form.synchronous
    }

    /// Anneals with weights as free as the model's family allows, and then returns to the model itself.
    pub(super) fn anneal(
        &mut self,
        sweeps: usize,
        positive: bool,
        random: &mut Random,
        control: &Control,
    ) -> Result<(), FitError> {
        let form = self.form.clone();
        let slices = self.loosen();
        // Crowded sources sort themselves out slowly, and only under a ridge too faint to merge them.
        let (heat, stretch, passes, smoothing) =
            if self.is_crowded() { (0.03, 6, 6, 3e-2) } else { (1.0, 1, 3, 1e-2) };
        (self.form.pure, self.form.positive_weights) = (false, form.positive_weights || form.pure);
        if positive && self.sources.mixing == Mixing::Diagonal {
            self.form.positive_weights = true;
            self.form.profile_rules[0].non_negative |= self.slabs.is_positive;
        }
        for (stage, ridge) in RIDGES.into_iter().enumerate() {
            (self.ridge, self.form.warping) = (ridge * heat, form.warping && stage >= 2);
            for _ in (0..sweeps * stretch).take_while(|_| !control.cancel.is_cancelled()) {
                self.scan(self.jointly(), 0, random)?;
                self.recenter(false);
                self.normalize();
                self.set_penalties(smoothing, 10.0);
                self.refresh()?;
                self.update_shared(passes)?;
            }
        }
        (self.ridge, self.form) = (0.0, form);
        if self.form.pure {
            for r in 0..self.sources.weights.0.ncols() {
                let mean = self.sources.weights.0.col(r).sum() / self.count() as f64;
                scale(self.sources.profiles[0].coefficients.0.col_as_slice_mut(r), mean);
            }
            self.sources.weights.0.fill(1.0);
        }
        slices.map_or(Ok(()), |slices| self.tighten(slices))
    }

    /// Frees the weights of a model with a core, and returns how many slices that had.
    pub(super) fn loosen(&mut self) -> Option<usize> {
        let Mixing::Core(slices) = &self.sources.mixing else { return None };
        let (count, links) = (
            slices.len(),
            (0..self.count()).map(|j| vectorize(self.sources.link(j).as_ref())).collect::<Vec<_>>(),
        );
        (self.sources.weights.0, self.sources.mixing) =
            (Mat::from_fn(links.len(), links[0].len(), |j, at| links[j][at]), Mixing::Free);
        Some(count)
    }

    /// Replaces free weights by their best approximation with a core of `count` slices.
    pub(super) fn tighten(&mut self, count: usize) -> Result<(), FitError> {
        let ([rows, columns], core) =
            (self.sources.ranks(), leading_vectors(self.sources.weights.0.transpose(), count)?);
        self.sources.weights.0 = product(self.sources.weights.0.as_ref(), core.as_ref())?;
        let slice =
            |q: usize| MatRef::from_column_major_slice(core.col_as_slice(q), rows, columns).into();
        self.sources.mixing = Mixing::Core((0..count).map(slice).collect());
        Ok(())
    }

    /// Searches every slab for better shifts. Crowded sources also get fresh starts there.
    pub(super) fn search_slabs(&mut self, random: &mut Random) -> Result<(), FitError> {
        self.scan(self.jointly(), if self.is_crowded() { 3 } else { 0 }, random)
    }

    /// The same for slabs that have no earlier place. Mixed sources can nearly stand in for each other, and a grid
    /// may favour the wrong pairing, so those get fresh starts too.
    pub(super) fn search_new_slabs(&mut self, random: &mut Random) -> Result<(), FitError> {
        if self.sources.mixing == Mixing::Diagonal {
            self.search_slabs(random)
        } else {
            self.scan(self.jointly(), 2, random)
        }
    }

    /// Alternates searches with accelerated sweeps, until a round gains little. Returns the loss.
    pub(super) fn polish(
        &mut self,
        smoothing: f64,
        random: &mut Random,
        search: &Search,
    ) -> Result<f64, FitError> {
        let (mut loss, control) = (f64::INFINITY, &search.control);
        for _ in 0..8 {
            self.search_slabs(random)?;
            self.recenter(true);
            self.settle(
                smoothing,
                &mut Run::new(Stopping::relative(1e-4).max_iterations(20), control),
            )?;
            let before = std::mem::replace(&mut loss, self.loss()?);
            if loss > (1.0 - 0.7 * search.same_loss) * before || control.cancel.is_cancelled() {
                break;
            }
        }
        Ok(loss)
    }

    /// Returns a smoothing so slight that it costs a small part of `loss`, yet tames the ends.
    pub(super) fn slight_smoothing(&self, loss: f64) -> f64 {
        (5e-4 * loss / self.slabs.total).clamp(1e-16, 1e-6)
    }

    /// Sweeps until `run` stops.
    pub(super) fn settle(&mut self, smoothing: f64, run: &mut Run<'_>) -> Result<(), FitError> {
        self.normalize();
        self.set_penalties(smoothing, (1e5 * smoothing).min(10.0));
        let mut point = self.point();
        accelerate(self, &mut point, run, usize::MAX)?;
        self.move_to(&point)
    }

    /// Annealing can spend a source on noise while a weak one goes unfitted. So if the weakest explains less
    /// than is left, this draws it afresh from the slab that fits worst. Returns whether it did.
    pub(super) fn redraw_weakest(&mut self) -> Result<bool, FitError> {
        let is_plain = self.sources.mixing == Mixing::Diagonal && self.windows.len() == 1;
        if !is_plain || self.form.pure || self.form.synchronous {
            return Ok(false);
        }
        let (mut weakest, mut least) = (None, self.loss()?);
        for r in 0..self.moving(0) {
            let own = self.sources.stacked(Some(r), true)?.sum_of_squares();
            if own < least {
                (weakest, least) = (Some(r), own);
            }
        }
        let Some(r) = weakest else { return Ok(false) };
        self.sources.weights.0.col_mut(r).fill(0.0);
        let rest = self.sources.stacked(None, true)?;
        let residual =
            self.cells() - self.slabs.basis.shorten(as_matrix(&rest).transpose())?.transpose();
        let profiles = &mut self.sources.profiles[0];
        let (rows, size) = (profiles.cells(), profiles.placement_size());
        let slab = |j: usize| residual.subrows(j * rows, rows);
        let worst = (0..profiles.slabs())
            .max_by(|&a, &b| slab(a).norm_l2().total_cmp(&slab(b).norm_l2()))
            .unwrap_or(0);
        let (seen, mut knots) =
            (leading_vectors(slab(worst), 1)?, vec![0.0; profiles.splines().nrows()]);
        profiles.spread(&vec![0.0; size], seen.col_as_slice(0), &mut knots, &mut Vec::new());
        let sign = lean(&knots);
        scale(&mut knots, sign);
        profiles.coefficients.0.col_as_slice_mut(r).copy_from_slice(&knots);
        profiles.placements.0.subrows_mut(r * size, size).fill(0.0);
        self.sources.weights.0[(worst, r)] = slab(worst).norm_l2();
        self.refresh()?;
        self.update_loadings()?;
        Ok(true)
    }

    /// Disturbs an optimum in one of several ways, and anneals again.
    pub(super) fn shake(
        &mut self,
        kind: usize,
        random: &mut Random,
        control: &Control,
    ) -> Result<(), FitError> {
        let (rank, positive) =
            (self.sources.profiles[0].rank(), self.form.profile_rules[0].has_sign());
        let r = uniform(random, 0.0, rank as f64) as usize;
        let other = (r + 1 + uniform(random, 0.0, rank as f64 - 1.0) as usize) % rank;
        let profiles = &mut self.sources.profiles[0];
        match kind % 4 {
            0 => randomize(profiles, r, positive, random),
            1 => {
                // Two sources may have traded their peaks beyond some level.
                let splines = &mut profiles.coefficients.0;
                let agree = lean(splines.col_as_slice(r)) * lean(splines.col_as_slice(other));
                for at in
                    (uniform(random, 0.2, 0.8) * splines.nrows() as f64) as usize..splines.nrows()
                {
                    (splines[(at, r)], splines[(at, other)]) =
                        (agree * splines[(at, other)], agree * splines[(at, r)]);
                }
            }
            2 if r < self.moving(0) && !self.form.synchronous => {
                self.slide(0, r, 0, (uniform(random, -0.7, 0.7) * self.form.bound) as isize)
            }
            _ => {}
        }
        self.clamp_placements();
        let positive = if self.slabs.is_positive { kind % 8 != 7 } else { kind % 4 == 3 };
        if positive
            && self.sources.mixing == Mixing::Diagonal
            && self.form.profile_rules[0].is_free()
            && !self.form.pure
        {
            (0..rank).for_each(|r| {
                self.rescale_profile(0, r, lean(self.sources.weights.0.col_as_slice(r)))
            });
        }
        self.anneal(3, positive, random, control)
    }
}
