//! A shifted fit from checked data to a reported result.

use polyad_array::shift::{Layout, ShiftedModel, Sources};
use polyad_array::{Level, Matrix, Mode};
use polyad_linalg::kernel::scale;
use polyad_search::{Found, Optimum, Outcome, Run, Search};

use super::cells::Slabs;
use super::descent::{Descent, Form};
use super::starts::Starts;
use crate::engine::{Basis, Compression, Data};
use crate::{Fit, FitError, ShiftLimits, Summary};

pub(super) struct ShiftedProblem<'a> {
    /// The slabs, one below the other.
    data: &'a Data<'a>,
    exact: Slabs<'a>,
    rough: Slabs<'a>,
    search: Search,
}

/// The best sources within one bound.
pub(super) struct Attempt {
    pub(super) form: Form,
    pub(super) found: Found<Sources>,
}

impl<'a> ShiftedProblem<'a> {
    /// The starts see every `stride`-th slab of `blank`, with missing cells filled in along the shifted mode.
    /// Unless noise dominates, they see only the leading directions of the columns.
    pub(super) fn new(
        data: &'a Data<'a>,
        blank: &Sources,
        stride: usize,
        search: &Search,
    ) -> Result<Self, FitError> {
        let profiles = &blank.profiles[0];
        let exact = Slabs::exact(data, profiles.window[0]);
        let cells = &exact.cells;
        let rows: Vec<_> = (0..cells.shape()[0])
            .filter(|row| (row / profiles.cells()).is_multiple_of(stride))
            .collect();
        let mut rough = Slabs::whole(cells.select(Mode::A, &rows)?, exact.is_positive);
        let width = blank.ranks()[1] + 2;
        if blank.profiles.len() == 1 && 4 * width < 3 * cells.shape()[1].min(rows.len()) {
            let Compression { core, mut bases } =
                Compression::new(&rough.cells, &[None, Some(width)], search)?;
            if core.sum_of_squares() > 0.9 * rough.total {
                (rough.cells, rough.basis) =
                    (core, bases.swap_remove(1).map_or(Basis::Whole, Basis::Projected));
            }
        }
        // Optima differ once they are some 25 noise variances apart.
        let same_loss = (25.0 / cells.values().len() as f64).max(3e-4).min(search.same_loss);
        Ok(Self { data, exact, rough, search: Search { same_loss, ..search.clone() } })
    }

    /// Returns whether the whole data fit clearly worse than the slabs that the starts saw, as they do when
    /// a source is rare.
    fn is_unrepresentative(&self, explored: f64, loss: f64) -> bool {
        let share = self.rough.cells.shape()[0] as f64 / self.exact.cells.shape()[0] as f64;
        share < 1.0 && loss * share > 1.1 * explored + 1e-7 * self.rough.total
    }

    fn starts<'s>(&'s self, form: &'s Form, blank: &'s Sources) -> Starts<'s> {
        Starts { exact: &self.exact, rough: &self.rough, form, blank, search: &self.search }
    }

    pub(super) fn explore(&self, form: Form, blank: &Sources) -> Result<Attempt, FitError> {
        Ok(Attempt { found: self.search.run(&self.starts(&form, blank))?, form })
    }

    /// Returns whether a wider bound gained more than it would by fitting noise.
    pub(super) fn is_clearly_better(&self, wider: &Attempt, best: &Attempt) -> bool {
        let placements = best
            .found
            .best
            .point
            .profiles
            .iter()
            .map(|own| own.slabs() * own.rank() * own.placement_size());
        let by_chance = 3.0 * placements.sum::<usize>() as f64
            / (self.rough.cells.shape()[0] * self.exact.cells.shape()[1]) as f64;
        wider.found.best.loss < (1.0 - by_chance.clamp(1e-3, 0.5)) * best.found.best.loss
    }

    /// Shakes the best optimum if the starts disagree, which is a sign that a better one lies near, and then
    /// descends on the exact loss. Returns nothing if the starts saw too few of the slabs.
    pub(super) fn finish(
        &self,
        Attempt { form, mut found }: Attempt,
    ) -> Result<Option<Attempt>, FitError> {
        let (blank, explored) = (found.best.point.clone(), found.best.loss);
        let starts = self.starts(&form, &blank);
        let (agreeing, run) = (
            found.optima[0].starts,
            found.optima.iter().map(|optimum| optimum.starts).sum::<usize>(),
        );
        if run > 1 && blank.profiles.len() == 1 && (agreeing < 3 || 3 * agreeing < run) {
            starts.escape(&mut found.best.point, &mut found.best.loss, 3)?;
        }
        if run > 1 {
            starts.redraw(&mut found.best.point, &mut found.best.loss)?;
        }
        let (mut run, escaped) =
            (Run::new(self.search.stopping, &self.search.control), found.best.loss);
        let finished = Found::from(Outcome::new(starts.finish(found.best.point, &mut run)?, &run));
        let mut optima = found.optima;
        // The other optima keep their distance from the best, whatever the starts saw of the data.
        let scale = finished.best.loss / escaped.max(f64::MIN_POSITIVE);
        optima.iter_mut().for_each(|optimum| {
            (optimum.loss, optimum.refined) = ((optimum.loss * scale).min(self.data.total), false)
        });
        if escaped < (1.0 - self.search.same_loss) * explored {
            optima.insert(0, Optimum { starts: 0, ..finished.optima[0] });
        } else {
            optima[0] = Optimum { starts: agreeing, ..finished.optima[0] };
        }
        let sound = !self.is_unrepresentative(escaped, finished.best.loss);
        Ok(sound.then_some(Attempt { form, found: Found { optima, ..finished } }))
    }

    /// Returns the largest share of any source that lies in slabs whose shift is near the bound. A narrow
    /// peak far beyond it is lost, not held on it, so those on the bound itself can be few.
    pub(super) fn crowding(&self, attempt: &Attempt) -> f64 {
        let descent =
            Descent::new(&self.rough, attempt.form.clone(), attempt.found.best.point.clone());
        let of_side = |side: usize| {
            let presence = descent.presence(side);
            let share = |r: usize| {
                (0..descent.count())
                    .filter(|&j| descent.reaches(0.9, side, j, r))
                    .map(|j| presence[(j, r)])
                    .sum()
            };
            (0..presence.ncols()).map(share).fold(0.0, f64::max)
        };
        (0..descent.windows.len()).map(of_side).fold(0.0, f64::max)
    }

    /// Returns the model in the caller's units and in canonical form, with its summary.
    pub(super) fn report(
        &self,
        attempt: Attempt,
        layout: &Layout,
        unobserved: Vec<Level>,
    ) -> Result<Fit<ShiftedModel>, FitError> {
        let Attempt { form, found } = attempt;
        let (gaps, unobserved): (Vec<_>, Vec<_>) =
            unobserved.into_iter().partition(|level| layout.shifted.contains(&level.mode));
        let mut descent = Descent::new(&self.exact, form, found.best.point.clone());
        let others = layout.others(layout.shifted.len() + 1 + descent.sources.loadings.len())?;
        let fill = |sources: &mut Sources, value: f64| {
            for &Level { mode, index, .. } in &unobserved {
                let own = others.iter().position(|&other| other == mode);
                own.map_or(&mut sources.weights, |n| &mut sources.loadings[n])
                    .0
                    .row_mut(index)
                    .fill(value);
            }
        };
        fill(&mut descent.sources, 0.0);
        descent.canonicalize()?;
        let rank = descent.sources.ranks()[0];
        let part = |r: usize| {
            Ok::<_, FitError>(
                self.data
                    .weighted_square(descent.sources.stacked(Some(r), true)?.values(), |_, own| {
                        own
                    }),
            )
        };
        let mut summary = Summary::new(
            self.data,
            &[Default::default(), Default::default()],
            &found,
            &(0..rank).map(part).collect::<Result<Vec<_>, _>>()?,
        );

        let presence = descent.presence(0);
        let pairs =
            || (0..descent.count()).flat_map(|j| (0..descent.moving(0)).map(move |r| [j, r]));
        let is_faint = |&[j, r]: &[usize; 2]| presence[(j, r)] * (descent.count() as f64) < 1e-3;
        let on_bound = |&[j, r]: &[usize; 2]| {
            let of_side = |side: usize| {
                descent.reaches(1.0, side, j, r) || descent.is_fully_warped(side, j, r)
            };
            (0..descent.windows.len()).any(of_side)
        };
        let on_bound = pairs().filter(|pair| on_bound(pair) && !is_faint(pair)).collect();
        summary.shifts = Some(ShiftLimits {
            bound: descent.form.bound,
            on_bound,
            faint: pairs().filter(is_faint).collect(),
        });

        let (pure, mut sources) = (descent.form.pure, descent.sources);
        for Matrix(carrier) in super::setup::carriers(&mut sources, pure) {
            (0..carrier.ncols()).for_each(|r| scale(carrier.col_as_slice_mut(r), self.data.unit));
        }
        fill(&mut sources, f64::NAN);
        summary.unobserved_levels = unobserved;
        summary.sparse_levels = unbridged(&gaps, layout, &sources);
        Ok(Fit { model: ShiftedModel::new(layout.clone(), sources)?, summary })
    }
}

/// Returns the unobserved levels of shifted modes that, for some source, no slab shifts onto an observed level.
fn unbridged(gaps: &[Level], layout: &Layout, sources: &Sources) -> Vec<Level> {
    let mut unseen = Vec::new();
    for (modes, profiles) in layout.sides().zip(&sources.profiles) {
        for (direction, &mode) in modes.iter().enumerate() {
            let own = || gaps.iter().filter(|gap| gap.mode == mode);
            let mut observed = vec![true; profiles.window[direction]];
            own().for_each(|gap| observed[gap.index] = false);
            let shifts = profiles.placement_table(direction);
            let shows = |gap: &Level, shift: f64| {
                let level = (gap.index as f64 - shift).round();
                level >= 0.0 && observed.get(level as usize) == Some(&true)
            };
            let is_bridged = |gap: &Level| {
                shifts.col_iter().all(|source| source.iter().any(|&shift| shows(gap, shift)))
            };
            unseen.extend(own().filter(|gap| !is_bridged(gap)).cloned());
        }
    }
    unseen
}

impl Descent<'_> {
    fn is_fully_warped(&self, side: usize, j: usize, r: usize) -> bool {
        let (profiles, limits) = (&self.sources.profiles[side], self.limits(side));
        let on_limit = |at: usize| {
            profiles.placements.0[(r * limits.len() + at, j)].abs() >= limits[at] - 1e-6
        };
        r < self.moving(side) && (profiles.window.len()..limits.len()).any(on_limit)
    }

    /// Returns whether a shift reaches this share of the bound.
    fn reaches(&self, share: f64, side: usize, j: usize, r: usize) -> bool {
        let profiles = &self.sources.profiles[side];
        let placements =
            profiles.placements.0.col_as_slice(j).iter().skip(r * profiles.placement_size());
        r < self.moving(side)
            && placements
                .take(profiles.window.len())
                .any(|shift| shift.abs() >= share * self.form.bound - 1e-6)
    }
}
