//! Shifted factor analysis.

mod cells;
mod descent;
mod gauge;
mod place;
mod problem;
mod profiles;
mod scan;
mod schedule;
mod slab;
mod starts;

use std::sync::Arc;

use polyad_array::shift::{Layout, Mixing, Profiles, Shift, ShiftedModel, Sources, Warp};
use polyad_array::{ArrayError, ArrayView, Mat, Mode};
use polyad_search::{Outcome, Search};

use self::descent::Form;
use self::problem::{Attempt, ShiftedProblem};
use crate::constraint::Rules;
use crate::engine::Data;
use crate::settings::{builder_methods, check_modes, check_rank};
use crate::{Constraint, Fit, FitError};

/// The most weights of one slab, or elements of a core.
const MOST_WEIGHTS: usize = 400;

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
/// | doubly shifted Parafac and T3 | 23, 25 | [`also_along`](Self::also_along) |
/// | images | 27 | [`images`](Self::images) |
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
    pub fn also_along(mut self, mode: Mode) -> Self {
        self.layout =
            Layout { shifted: vec![self.layout.shifted[0], mode], images: false, ..self.layout };
        self
    }

    /// Makes each source an image over the shifted mode and `mode`, which shifts in that plane.
    #[must_use]
    pub fn images(self, mode: Mode) -> Self {
        let mut model = self.also_along(mode);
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
        let mut unobserved = Data::new(array, weights)?.unobserved;
        unobserved.retain(|level| !self.layout.shifted.contains(&level.mode));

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

    fn rank_of(&self, mode: Mode) -> Option<usize> {
        if let [rank] = self.ranks[..] { rank } else { self.ranks[mode.index()] }
    }

    fn check(&self, shape: &[usize], others: &[Mode], shortest: f64) -> Result<(), FitError> {
        self.ranks.iter().flatten().try_for_each(|&rank| check_rank(rank))?;
        let tucker = self.ranks.len() != 1;
        let complaint = if tucker
            && (shape.len() != 3 || self.ranks.len() != 3 || self.layout.images)
        {
            "a shifted Tucker model has three modes, a rank for each, and no images".to_owned()
        } else if Mode::all(shape.len())
            .any(|mode| mode != self.layout.slabs && self.rank_of(mode).is_none())
        {
            "only the mode that controls the shifts can be left whole".to_owned()
        } else if self.ranks.iter().flatten().product::<usize>() > MOST_WEIGHTS {
            format!("the ranks of a shifted model may multiply to {MOST_WEIGHTS} at most")
        } else if shortest < 4.0 || shape[self.layout.slabs.index()] < 2 {
            "a shifted mode needs at least 4 levels, and the mode that controls the shifts 2"
                .to_owned()
        } else if self.max_shift.is_some_and(|bound| !(0.0..=shortest).contains(&bound)) {
            format!(
                "the largest shift must be from 0 to the length of the shifted mode, {shortest}"
            )
        } else if self.layout.shifted.iter().any(|&mode| Some(self.still) >= self.rank_of(mode)) {
            "at least one source must shift".to_owned()
        } else if self.pure && (!others.is_empty() || self.layout.is_double()) {
            "the pure shift model has no further mode".to_owned()
        } else if !self.warp.parameters().is_empty() && (self.whole_shifts || self.layout.images) {
            format!("a {} goes with neither whole shifts nor images", self.warp.name())
        } else {
            let oversized =
                |mode: &&Mode| tucker && self.rank_of(**mode) > Some(shape[mode.index()]);
            return others.iter().chain([&self.layout.slabs]).find(oversized).map_or(
                Ok(()),
                |&mode| {
                    Err(FitError::TooShort {
                        mode,
                        dimensions: shape[mode.index()],
                        rank: self.rank_of(mode).unwrap_or(0),
                    })
                },
            );
        };
        Err(FitError::InvalidSetting(complaint))
    }

    fn form(&self, shape: &[usize], others: &[Mode]) -> Result<Form, FitError> {
        use Constraint::{Fixed, NonNegative, Smooth, Unimodal};
        for (mode, constraint) in &self.constraints {
            let allowed = match constraint {
                NonNegative => *mode != self.layout.slabs || self.ranks.len() == 1,
                Unimodal if self.layout.shifted.contains(mode) => !self.layout.images,
                Smooth(_) | Fixed(_) => false,
                _ => others.contains(mode),
            };
            if !allowed && mode.index() < shape.len() {
                return Err(FitError::unsupported("this shifted model", *mode, constraint));
            }
        }
        let rules = Rules::per_mode(&self.constraints, shape.len(), |n| {
            [shape[n], self.rank_of(Mode::new(n)).unwrap_or(0)]
        })?;
        let of_side = |modes: &[Mode]| Rules {
            non_negative: modes.iter().any(|m| rules[m.index()].non_negative),
            ..rules[modes[0].index()].clone()
        };
        Ok(Form {
            profile_rules: self.layout.sides().map(of_side).collect(),
            loading_rules: others.iter().map(|mode| rules[mode.index()].clone()).collect(),
            positive_weights: rules[self.layout.slabs.index()].non_negative,
            pure: self.pure,
            synchronous: self.synchronous,
            whole_shifts: self.whole_shifts,
            warping: true,
            still: self.still,
            bound: 0.0,
        })
    }

    /// Returns sources of the right sizes, all zero.
    fn blank(&self, shape: &[usize], others: &[Mode], bound: f64) -> Result<Sources, FitError> {
        let (count, rank_of) =
            (shape[self.layout.slabs.index()], |mode: Mode| self.rank_of(mode).unwrap_or(0));
        let of_side = |modes: &[Mode]| {
            let window: Vec<_> = modes.iter().map(|mode| shape[mode.index()]).collect();
            Profiles::zeros(&window, bound, rank_of(modes[0]), count, self.warp.clone())
        };
        let profiles = self.layout.sides().map(of_side).collect::<Result<_, _>>()?;
        let loadings = others
            .iter()
            .map(|&mode| Mat::zeros(shape[mode.index()], rank_of(mode)).into())
            .collect();
        let mut sources =
            Sources { profiles, loadings, weights: Mat::new().into(), mixing: Mixing::Diagonal };
        let [rows, columns] = sources.ranks();
        let (mixing, weights) = match self.rank_of(self.layout.slabs) {
            _ if self.ranks.len() == 1 => (Mixing::Diagonal, rows),
            // So many slices span every matrix, so they are no restriction.
            Some(slices) if slices < rows * columns && slices != count => {
                (Mixing::Core(vec![Mat::zeros(rows, columns).into(); slices]), slices)
            }
            _ => (Mixing::Free, rows * columns),
        };
        (sources.mixing, sources.weights) = (mixing, Mat::zeros(count, weights).into());
        Ok(sources)
    }
}

/// Returns a caller's start in the units of the fit, and the bound that its margin leaves room for.
fn adopt(
    warm: &ShiftedModel,
    layout: &Layout,
    blank: &Sources,
    bound: Option<f64>,
    unit: f64,
    pure: bool,
) -> Result<(Sources, f64), FitError> {
    let outline = |sources: &Sources| {
        let of_profiles =
            sources.profiles.iter().flat_map(|own| [own.cells(), own.rank(), own.placement_size()]);
        let matrices = sources.loadings.iter().chain([&sources.weights]);
        of_profiles
            .chain(matrices.flat_map(|own| [own.0.nrows(), own.0.ncols()]))
            .collect::<Vec<_>>()
    };
    let mut sources = warm.sources().clone();
    ArrayError::require_shape("the sizes of the start", &outline(blank), &outline(&sources))?;
    if warm.layout() != layout
        || std::mem::discriminant(&sources.mixing) != std::mem::discriminant(&blank.mixing)
    {
        return Err(FitError::InvalidSetting(
            "the start is another kind of shifted model".to_owned(),
        ));
    }
    let room = |own: &Profiles| {
        own.margin as f64
            - 2.0
            - (own.warp.parameters().len() as f64 * own.warp.limit(own.window[0])).ceil()
    };
    let bound =
        sources.profiles.iter().map(room).fold(bound.unwrap_or(f64::INFINITY), f64::min).max(0.0);
    sources
        .loadings
        .iter_mut()
        .chain([&mut sources.weights])
        .for_each(|own| own.0 = polyad_array::missing_as_zero(own.0.as_ref()));
    *(if pure { &mut sources.profiles[0].coefficients.0 } else { &mut sources.weights.0 }) /= unit;
    Ok((sources, bound))
}
