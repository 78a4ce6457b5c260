//! Shifted factor analysis.

mod cells;
mod descent;
mod gauge;
mod place;
mod problem;
mod profiles;
mod scan;
mod schedule;
mod setup;
mod slab;
mod starts;

use std::sync::Arc;

use polyad_array::shift::{Layout, Shift, ShiftedModel, Sources, Warp};
use polyad_array::{ArrayView, Mode};
use polyad_search::{Outcome, Search};

use self::descent::Form;
use self::problem::{Attempt, ShiftedProblem};
use self::setup::adopt;
use crate::engine::Data;
use crate::settings::{builder_methods, check_modes};
use crate::{Constraint, Fit, FitError};

/// The starts need no more slabs than about this; the rest join when the best is finished.
const EXPLORED_SLABS: usize = 80;

/// Sources whose profiles shift from slab to slab, each by its own amount: `y[i] = a[i + s]`, so a positive
/// shift moves a peak to a lower index. Windows slide along longer profiles; nothing wraps around.
///
/// | model | equation | builder |
/// |---|---|---|
/// | SFA, and shifted Parafac with further modes | 4, 12 | [`new`](Self::new) |
/// | one shift per slab | 3 | [`synchronous`](Self::synchronous) |
/// | pure shift | section 4.2.2 | [`pure`](Self::pure) |
/// | S-T3 and S-T2 | 19, 21 | [`tucker`](Self::tucker) |
/// | doubly shifted Parafac and T3 | 23, 25 | [`second_shift_mode`](Self::second_shift_mode) |
/// | images | 27 | [`spatial`](Self::spatial) |
/// | changes of shape | section 6.1 | [`warp`](Self::warp) |
///
/// In the result, each source's mean shift is zero if the bound allows. Profiles have unit length in their
/// unshifted window and loadings unit columns, largest entry positive; the weights or the core carry the
/// sizes; moving sources fall in size and still ones come last. Profiles may be non-negative or unimodal,
/// and weights non-negative.
///
/// # References
///
/// Harshman, Hong & Lundy (2003), *J. Chemometrics* 17(7), 363–378.
#[derive(Clone, Debug)]
pub struct Shifted {
    /// The number of sources, or a Tucker model's rank per mode.
    ranks: Vec<Option<usize>>,
    layout: Layout,
    max_shift: Option<f64>,
    whole_shifts: bool,
    synchronous: bool,
    pure: bool,
    still: usize,
    warp: Arc<dyn Warp>,
    warm: Option<ShiftedModel>,
    constraints: Vec<(Mode, Constraint)>,
    search: Search,
}

impl Shifted {
    /// Returns the model with `rank` sources that shift along mode A, by amounts that vary over mode B.
    pub fn new(rank: usize) -> Self {
        Self::tucker(&[Some(rank)])
    }

    /// Returns the shifted Tucker model of a three-way array, with the given number of components per mode.
    /// `None` for the mode of the slabs leaves it whole, which is S-T2.
    pub fn tucker(ranks: &[Option<usize>]) -> Self {
        Self {
            ranks: ranks.to_vec(),
            layout: Layout { shifted: vec![Mode::A], slabs: Mode::B, images: false },
            max_shift: None,
            whole_shifts: false,
            synchronous: false,
            pure: false,
            still: 0,
            warp: Arc::new(Shift),
            warm: None,
            constraints: Vec::new(),
            search: Self::default_search(),
        }
    }

    /// Returns the search that it runs unless told otherwise: 4 to 8 starts, to a tolerance of 1e-7. Losses
    /// within 0.3 % count as one optimum, or within as little as 0.03 % in a large array.
    pub fn default_search() -> Search {
        let mut search = Search { automatic_starts: 4..=8, same_loss: 3e-3, ..Search::default() };
        search.stopping.relative = 1e-7;
        search
    }

    /// Sets the mode along which the sources shift, and the mode whose levels have their own shifts.
    #[must_use]
    pub fn roles(mut self, shifted: Mode, slabs: Mode) -> Self {
        (self.layout.shifted[0], self.layout.slabs) = (shifted, slabs);
        self
    }

    /// Gives each source a second shifted profile, along `mode`.
    #[must_use]
    pub fn second_shift_mode(mut self, mode: Mode) -> Self {
        self.layout =
            Layout { shifted: vec![self.layout.shifted[0], mode], images: false, ..self.layout };
        self
    }

    /// Makes each source an image over the shifted mode and `mode`, which shifts in that plane.
    #[must_use]
    pub fn spatial(self, mode: Mode) -> Self {
        let mut model = self.second_shift_mode(mode);
        model.layout.images = true;
        model
    }

    /// Keeps the shifts within `levels` either way of each source's centre. By default the bound starts at a
    /// tenth of the mode plus 2, at most 30, and widens while shifts pile up on it.
    #[must_use]
    pub fn max_shift(self, levels: f64) -> Self {
        Self { max_shift: Some(levels), ..self }
    }

    /// Shifts by whole levels only.
    #[must_use]
    pub fn whole_shifts(self) -> Self {
        Self { whole_shifts: true, ..self }
    }

    /// Moves all sources of a slab by the same shift.
    #[must_use]
    pub fn synchronous(self) -> Self {
        Self { synchronous: true, ..self }
    }

    /// Holds every weight at 1, so that sources only shift. It needs data with no further mode.
    #[must_use]
    pub fn pure(self) -> Self {
        Self { pure: true, ..self }
    }

    /// Keeps `count` of the sources in place, as for a baseline.
    #[must_use]
    pub fn unshifted(self, count: usize) -> Self {
        Self { still: count, ..self }
    }

    /// Lets profiles change shape as well as shift, for instance by [`Stretch`](polyad_array::shift::Stretch).
    #[must_use]
    pub fn warp(self, warp: impl Warp + 'static) -> Self {
        Self { warp: Arc::new(warp), ..self }
    }

    /// Descends from `model` alone. It must be of this kind and size, and its margin sets the widest bound.
    #[must_use]
    pub fn warm_start(self, model: ShiftedModel) -> Self {
        Self { warm: Some(model), ..self }
    }

    builder_methods!(ShiftedModel);

    fn fit_with(
        &self,
        array: &ArrayView<'_>,
        weights: Option<&ArrayView<'_>>,
    ) -> Result<Fit<ShiftedModel>, FitError> {
        let shape = array.shape();
        check_modes("a shifted model", shape.len(), 1 + self.layout.shifted.len()..=Mode::LIMIT)?;
        let others = self.layout.others(shape.len())?;
        let shortest =
            self.layout.shifted.iter().map(|mode| shape[mode.index()]).min().unwrap_or(0) as f64;
        self.check(shape, &others, shortest)?;
        let mut form = self.form(shape, &others)?;
        form.bound =
            self.max_shift.unwrap_or(((0.1 * shortest).ceil() + 2.0).min(30.0).min(0.5 * shortest));
        form.bound = if self.whole_shifts { form.bound.floor() } else { form.bound };
        // Checking the array as it came lets an error name its own cells.
        let unobserved = Data::new(array, weights)?.unobserved;

        let (cells, weights) = (
            self.layout.stack(array)?,
            weights.map(|weights| self.layout.stack(weights)).transpose()?,
        );
        let data = Data::new(&cells, weights.as_ref())?;
        let blank = self.blank(shape, &others, form.bound)?;
        let mut stride =
            if self.warm.is_some() { 1 } else { (blank.weights.0.nrows() / EXPLORED_SLABS).max(1) };
        loop {
            let problem = ShiftedProblem::new(&data, &blank, stride, &self.search)?;
            let explored = match &self.warm {
                Some(warm) => {
                    let (sources, bound) =
                        adopt(warm, &self.layout, &blank, self.max_shift, data.unit, self.pure)?;
                    Attempt {
                        form: Form { bound, ..form.clone() },
                        found: Outcome::direct(sources, data.total).into(),
                    }
                }
                None => {
                    let mut seen = shape.to_vec();
                    seen[self.layout.slabs.index()] = blank.weights.0.nrows().div_ceil(stride);
                    self.explore(&problem, form.clone(), shortest, |bound| {
                        self.blank(&seen, &others, bound)
                    })?
                }
            };
            match problem.finish(explored)? {
                Some(best) => return problem.report(best, &self.layout, unobserved),
                None => stride = 1,
            }
        }
    }

    /// Runs the starts and, unless the bound is the caller's, doubles it while shifts pile up on it.
    fn explore(
        &self,
        problem: &ShiftedProblem<'_>,
        mut form: Form,
        shortest: f64,
        blank: impl Fn(f64) -> Result<Sources, FitError>,
    ) -> Result<Attempt, FitError> {
        let mut best = problem.explore(form.clone(), &blank(form.bound)?)?;
        let may_widen = |bound: f64| {
            self.max_shift.is_none()
                && bound + 1.0 <= 0.5 * shortest
                && !self.search.control.cancel.is_cancelled()
        };
        while may_widen(form.bound) && problem.crowding(&best) > 0.02 {
            form.bound = (2.0 * form.bound).min(0.5 * shortest).floor();
            let wider = problem.explore(form.clone(), &blank(form.bound)?)?;
            if !problem.is_clearly_better(&wider, &best) {
                break;
            }
            best = wider;
        }
        Ok(best)
    }
}
