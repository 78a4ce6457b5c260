//! The starts of a shifted fit, and what becomes of the best.

use polyad_array::shift::{Mixing, Sources};
use polyad_array::{Array, Order, best_partners};
use polyad_linalg::{Mat, gram, leading_vectors, product, vectorize};
use polyad_search::{
    Landscape, Observation, Random, Run, Search, Stopping, Termination, random_stream,
};
use rayon::prelude::*;

use super::cells::Slabs;
use super::descent::{Descent, Form};
use super::schedule::randomize;
use crate::FitError;
use crate::constraint::Rules;
use crate::engine::{lean, random_loadings};

pub(super) struct Starts<'a> {
    pub(super) exact: &'a Slabs<'a>,
    /// Complete, and perhaps compressed.
    pub(super) rough: &'a Slabs<'a>,
    pub(super) form: &'a Form,
    /// Zeros of the right sizes.
    pub(super) blank: &'a Sources,
    pub(super) search: &'a Search,
}

impl Starts<'_> {
    /// A `hopeful` start anneals as if weights and profiles were positive, which rules out most false optima.
    fn annealed<'s>(
        &self,
        slabs: &'s Slabs<'s>,
        form: Form,
        mut sources: Sources,
        hopeful: bool,
        random: &mut Random,
    ) -> Result<Descent<'s>, FitError> {
        let positive = form.profile_rules[0].has_sign() || form.pure || hopeful;
        (0..sources.profiles[0].rank())
            .for_each(|r| randomize(&mut sources.profiles[0], r, positive, random));
        for (loadings, rules) in sources.loadings.iter_mut().zip(&form.loading_rules) {
            let rules = Rules { non_negative: rules.non_negative || hopeful, ..rules.clone() };
            loadings.0 = random_loadings(random, &rules, loadings.0.nrows(), loadings.0.ncols());
        }
        let mut descent = Descent::new(slabs, form, sources);
        descent.anneal(5, hopeful, random, &self.search.control)?;
        Ok(descent)
    }

    /// A slab's column space is spanned by its windows on the first profiles, whatever the second do, and
    /// likewise its row space. So each side is first found alone, as a singly shifted model.
    fn doubly_annealed(&self, random: &mut Random) -> Result<Descent<'_>, FitError> {
        let mut both = Descent::new(self.rough, self.form.clone(), self.blank.clone());
        let (ranks, count) = (self.blank.ranks(), both.count());
        for side in 0..2 {
            let profiles = &self.blank.profiles[side];
            let (rows, width) = (
                profiles.cells(),
                ranks[0].min(ranks[1]).min(self.blank.profiles[1 - side].cells()),
            );
            let mut cells = Mat::zeros(rows * count, width);
            for j in 0..count {
                let slab = both.slab(side, j);
                cells
                    .subrows_mut(j * rows, rows)
                    .copy_from(product(slab, leading_vectors(slab.transpose(), width)?.as_ref())?);
            }
            let cells =
                Array::new(vectorize(cells.as_ref()), &[rows * count, width], Order::Fortran)?;
            let slabs = Slabs::whole(cells, false);
            let identity = Mat::identity(width, width);
            let loading_rules = vec![Rules { fixed: Some(identity.clone()), ..Rules::default() }];
            let form = Form {
                profile_rules: vec![self.form.profile_rules[side].clone()],
                loading_rules,
                positive_weights: false,
                ..self.form.clone()
            };
            let weights = Mat::zeros(count, ranks[side] * width).into();
            let blank = Sources {
                profiles: vec![profiles.clone()],
                loadings: vec![identity.into()],
                weights,
                mixing: Mixing::Free,
            };
            let mut alone = self.annealed(&slabs, form, blank, false, random)?;
            alone.polish(1e-4, random, self.search)?;
            both.sources.profiles[side] = alone.sources.profiles.swap_remove(0);
        }
        (both.sources.weights.0, both.sources.mixing, both.form.positive_weights) =
            (Mat::zeros(count, ranks[0] * ranks[1]), Mixing::Free, false);
        both.update_slabs()?;
        match &self.blank.mixing {
            Mixing::Free => {}
            Mixing::Core(slices) => both.tighten(slices.len())?,
            Mixing::Diagonal => {
                let (free, rank) = (both.sources.weights.0.clone(), ranks[0]);
                let (energy, moving) = (gram(free.as_ref()), both.moving(0));
                let score = |p: usize, r: usize| {
                    if (p < moving) == (r < moving) {
                        energy[(r * rank + p, r * rank + p)]
                    } else {
                        -self.rough.total
                    }
                };
                let order: Vec<_> = best_partners(Mat::from_fn(rank, rank, score).as_ref())?
                    .into_iter()
                    .flatten()
                    .collect();
                both.reorder_profiles(1, &order);
                (both.sources.weights.0, both.sources.mixing) = (
                    Mat::from_fn(count, rank, |j, r| free[(j, order[r] * rank + r)]),
                    Mixing::Diagonal,
                );
                if let Some(side) =
                    self.form.profile_rules.iter().position(|rules| !rules.has_sign())
                {
                    (0..rank).for_each(|r| {
                        both.rescale_profile(side, r, lean(both.sources.weights.0.col_as_slice(r)))
                    });
                }
            }
        }
        both.form = self.form.clone();
        Ok(both)
    }

    /// Polishes far enough to tell optima apart, and returns the loss.
    fn compare(&self, descent: &mut Descent<'_>, random: &mut Random) -> Result<f64, FitError> {
        let control = &self.search.control;
        let loss = descent.polish(1e-4, random, self.search)?;
        descent.settle(
            descent.slight_smoothing(loss),
            &mut Run::new(Stopping::relative(1e-5).max_iterations(40), control),
        )?;
        descent.loss()
    }

    /// Tries the weakest source afresh, and keeps the result if it fits better.
    pub(super) fn redraw(&self, best: &mut Sources, loss: &mut f64) -> Result<(), FitError> {
        let mut descent = Descent::new(self.rough, self.form.clone(), best.clone());
        if descent.redraw_weakest()? {
            let own = self.compare(&mut descent, &mut random_stream(self.search.seed, 1 << 34))?;
            if own < (1.0 - self.search.same_loss) * *loss {
                (*loss, *best) = (own, descent.sources);
            }
        }
        Ok(())
    }

    /// Shakes the best optimum in rounds, keeping any better one, until `patience` rounds bring none.
    pub(super) fn escape(
        &self,
        best: &mut Sources,
        loss: &mut f64,
        patience: usize,
    ) -> Result<(), FitError> {
        const ROUND: usize = 4;
        let (mut round, mut last_gain) = (0, 0);
        while round < (last_gain + patience).min(6 * patience)
            && !self.search.control.cancel.is_cancelled()
        {
            let shaken = (round * ROUND..(round + 1) * ROUND).into_par_iter().map(|kind| {
                let random = &mut random_stream(self.search.seed, (1 << 32) + kind as u64);
                let mut descent = Descent::new(self.rough, self.form.clone(), best.clone());
                descent.shake(kind, random, &self.search.control)?;
                Ok((self.compare(&mut descent, random)?, descent.sources))
            });
            round += 1;
            for (own, sources) in shaken.collect::<Result<Vec<_>, FitError>>()? {
                if own < (1.0 - self.search.same_loss) * *loss - self.resolution() {
                    last_gain = round;
                }
                if own < *loss {
                    (*loss, *best) = (own, sources);
                }
            }
        }
        Ok(())
    }

    /// Descends on the exact loss. The smoothing falls with the loss, so that it never stalls an exact fit.
    pub(super) fn finish(
        &self,
        mut sources: Sources,
        run: &mut Run<'_>,
    ) -> Result<Sources, FitError> {
        let (random, control) =
            (&mut random_stream(self.search.seed, 1 << 33), &self.search.control);
        let count = self.exact.cells.shape()[0] / sources.profiles[0].cells();
        // Where the starts saw only some slabs, all are now placed afresh on the profiles found.
        let is_sampled = count > sources.weights.0.nrows();
        if is_sampled {
            sources.clear_slabs(count, f64::from(self.form.pure));
        }
        let mut descent = Descent::new(self.exact, self.form.clone(), sources);
        if is_sampled {
            (0..3).try_for_each(|_| descent.search_slabs(random))?;
        }
        let (fresh_run, mut loss) = (run.clone(), descent.loss()?);
        let (mut smoothing, mut searches) = (descent.slight_smoothing(loss), 4);
        descent.set_penalties(smoothing, 0.0);
        loss = descent.polish(smoothing, random, self.search)?;
        loop {
            (smoothing, *run) = (descent.slight_smoothing(loss), fresh_run.clone());
            descent.settle(smoothing, run)?;
            loss = descent.loss()?;
            let is_cancelled = control.cancel.is_cancelled();
            if descent.slight_smoothing(loss) <= 0.5 * smoothing && !is_cancelled {
                continue;
            }
            // A long descent can give a source a new shape, which no slab has been searched with yet.
            let settled = descent.sources.clone();
            descent.search_slabs(random)?;
            if is_cancelled
                || descent.loss()? >= (1.0 - self.search.same_loss) * loss - self.resolution()
                || searches == 0
            {
                run.correct_loss(loss);
                return Ok(settled);
            }
            (loss, searches) = (descent.polish(smoothing, random, self.search)?, searches - 1);
        }
    }
}

impl Landscape for Starts<'_> {
    type Point = Sources;
    type Error = FitError;

    fn explore(
        &self,
        start: usize,
        random: &mut Random,
        run: &mut Run<'_>,
    ) -> Result<Sources, FitError> {
        let mut descent = if self.blank.profiles.len() == 2 {
            self.doubly_annealed(random)?
        } else {
            self.annealed(
                self.rough,
                self.form.clone(),
                self.blank.clone(),
                self.rough.is_positive && start % 4 != 3,
                random,
            )?
        };
        run.end(Observation::of(self.compare(&mut descent, random)?), Termination::Converged);
        Ok(descent.sources)
    }

    /// The best optimum is shaken before it is finished, so the search leaves it as it is.
    fn refine(&self, sources: Sources, run: &mut Run<'_>) -> Result<Sources, FitError> {
        let descent = Descent::new(self.rough, self.form.clone(), sources);
        run.end(Observation::of(descent.loss()?), Termination::Converged);
        Ok(descent.sources)
    }

    fn resolution(&self) -> f64 {
        1e-7 * self.rough.total
    }
}
