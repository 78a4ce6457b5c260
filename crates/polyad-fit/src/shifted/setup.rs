//! From the settings of a shifted model to what a descent begins with.

use polyad_array::shift::{Layout, Mixing, Profiles, ShiftedModel, Sources};
use polyad_array::{ArrayError, Mat, Matrix, Mode};

use super::Shifted;
use super::descent::Form;
use crate::constraint::Rules;
use crate::settings::check_rank;
use crate::{Constraint, FitError};

/// The most weights of one slab, or elements of a core.
const MOST_WEIGHTS: usize = 400;

impl Shifted {
    fn rank_of(&self, mode: Mode) -> Option<usize> {
        if let [rank] = self.ranks[..] { rank } else { self.ranks[mode.index()] }
    }

    pub(super) fn check(
        &self,
        shape: &[usize],
        others: &[Mode],
        shortest: f64,
    ) -> Result<(), FitError> {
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

    pub(super) fn form(&self, shape: &[usize], others: &[Mode]) -> Result<Form, FitError> {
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
    pub(super) fn blank(
        &self,
        shape: &[usize],
        others: &[Mode],
        bound: f64,
    ) -> Result<Sources, FitError> {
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
        let has_core =
            self.warm.iter().any(|warm| matches!(warm.sources().mixing, Mixing::Core(_)));
        let (mixing, weights) = match self.rank_of(self.layout.slabs) {
            _ if self.ranks.len() == 1 => (Mixing::Diagonal, rows),
            // So many slices span every matrix, so they are no restriction.
            Some(slices) if slices < rows * columns && (slices != count || has_core) => {
                (Mixing::Core(vec![Mat::zeros(rows, columns).into(); slices]), slices)
            }
            _ => (Mixing::Free, rows * columns),
        };
        (sources.mixing, sources.weights) = (mixing, Mat::zeros(count, weights).into());
        Ok(sources)
    }
}

/// Returns the matrices that are in the units of the data.
pub(super) fn carriers(sources: &mut Sources, pure: bool) -> Vec<&mut Matrix> {
    match &mut sources.mixing {
        _ if pure => vec![&mut sources.profiles[0].coefficients],
        Mixing::Core(slices) => slices.iter_mut().collect(),
        _ => vec![&mut sources.weights],
    }
}

/// Returns a caller's start in the units of the fit, and the bound that its margin leaves room for.
pub(super) fn adopt(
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
    carriers(&mut sources, pure).into_iter().for_each(|own| own.0 /= unit);
    Ok((sources, bound))
}
