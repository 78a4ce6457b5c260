//! INDSCAL: CP for symmetric slices.

use polyad_array::{Array, ArrayError, ArrayView, CpModel, Freedom, Mode, Order};
use polyad_linalg::kernel::{add_scaled, dot, norm, scale};
use polyad_search::{Run, Search};
use serde::{Deserialize, Serialize};

use super::cp::{CpProblem, State, third_of, tie};
use crate::constraint::Rules;
use crate::engine::Data;
use crate::settings::{builder_methods, check_modes, check_rank};
use crate::{Constraint, Equivalence, Fit, FitError};

/// Mirror images may differ by this share of the largest cell, as after rounding to single precision.
const ASYMMETRY: f64 = 1e-6;

/// How INDSCAL is fitted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum IndscalRoute {
    /// Minimise the symmetric loss itself.
    #[default]
    Direct,
    /// Fit CP, test whether its two matrices of coordinates are equivalent, average them and solve for the
    /// saliences. Where they are not equivalent, the result is no minimum of the symmetric loss.
    ThroughCp,
}

/// Individual differences scaling: each subject's symmetric slice is `Xₖ ≈ A diag(cₖ) Aᵀ`.
///
/// The result is a [`CpModel`] whose two symmetric modes both hold the coordinates `A`, in unit columns,
/// and whose mode of subjects holds the saliences. A constraint on either symmetric mode holds for both:
/// [`Constraint::Orthogonal`] there gives orthonormal INDSCAL. Saliences are free unless constrained.
/// Of a cell and its mirror image, one is enough.
///
/// # References
///
/// Carroll & Chang (1970), *Psychometrika* 35(3), 283–319. Tendeiro (2010), sections 2.4 and 7.
#[derive(Clone, Debug)]
pub struct Indscal {
    rank: usize,
    route: IndscalRoute,
    subjects: Option<Mode>,
    constraints: Vec<(Mode, Constraint)>,
    search: Search,
    warm: Option<CpModel>,
}

/// Returns the two modes of symmetric slices. The third is `subjects` or, without that, the last mode that
/// leaves square slices, and of several the last that leaves symmetric ones.
///
/// # Errors
///
/// If there are not three modes, or the slices are not square.
pub fn symmetric_modes(
    array: &ArrayView<'_>,
    subjects: Option<Mode>,
) -> Result<[Mode; 2], FitError> {
    check_modes("INDSCAL", array.modes(), 3..=3)?;
    subjects.map(|mode| mode.within(3)).transpose()?;
    let mut pairs = vec![[Mode::A, Mode::B], [Mode::A, Mode::C], [Mode::B, Mode::C]];
    let shape = array.shape();
    pairs.retain(|&pair| {
        subjects.is_none_or(|mode| mode == third_of(pair))
            && shape[pair[0].index()] == shape[pair[1].index()]
    });
    let symmetric =
        pairs.iter().find(|&&pair| pairs.len() > 1 && require_symmetry(array, pair).is_ok());
    symmetric.or(pairs.first()).copied().ok_or_else(|| {
        let shape = polyad_array::Shape::from(shape);
        FitError::InvalidSetting(format!(
            "INDSCAL needs a square slice per subject, and the array is {shape}"
        ))
    })
}

impl Indscal {
    /// Returns the model with `rank` dimensions.
    pub fn new(rank: usize) -> Self {
        Self {
            rank,
            route: IndscalRoute::Direct,
            subjects: None,
            constraints: Vec::new(),
            search: Search::default(),
            warm: None,
        }
    }

    /// Sets how it is fitted.
    #[must_use]
    pub fn route(self, route: IndscalRoute) -> Self {
        Self { route, ..self }
    }

    /// Names the mode of the subjects; see [`symmetric_modes`].
    #[must_use]
    pub fn subjects(self, mode: Mode) -> Self {
        Self { subjects: Some(mode), ..self }
    }

    /// Starts from `model`. It is the only start, unless [`starts`](Self::starts) asks for more.
    #[must_use]
    pub fn warm_start(self, model: CpModel) -> Self {
        Self { warm: Some(model), ..self }
    }

    builder_methods!(CpModel);

    fn fit_with(
        &self,
        array: &ArrayView<'_>,
        weights: Option<&ArrayView<'_>>,
    ) -> Result<Fit<CpModel>, FitError> {
        check_rank(self.rank)?;
        let pair = symmetric_modes(array, self.subjects)?;
        let rules = self.rules(array.shape(), pair)?;
        let given = Data::new(array, weights)?;
        let mut counted = array.view();
        weights.map_or(Ok(()), |weights| counted.mask(weights))?;
        require_symmetry(&counted, pair)?;
        let mirrored = given.uneven.is_some().then(|| mirror(array, weights, pair)).transpose()?;
        let data = mirrored
            .as_ref()
            .map_or(Ok(given), |(cells, weights)| Data::new(cells, Some(weights)))?;

        let mut problem = CpProblem::new(&data, &rules, self.rank, &self.search)?;
        if self.route == IndscalRoute::Direct {
            problem.tied = Some(pair);
            return problem.report(problem.search_from(self.warm.as_ref())?);
        }
        let mut found = problem.search_from(self.warm.as_ref())?;
        let congruence = average(&mut found.best.point, pair)?;
        let cp_loss = data.original_loss(found.best.loss);
        let mut state = State::new(&problem.exact, &rules, found.best.point)?;
        // Constraints that go column by column need more than one update.
        let mut run = Run::new(self.search.stopping, &self.search.control);
        while run.termination().is_none() {
            state.update(third_of(pair))?;
            run.step(state.observe(third_of(pair))?);
        }
        (found.best.loss, found.best.point) = (run.current().loss, state.model);
        problem.tied = Some(pair);
        let mut fit = problem.report(found)?;
        fit.summary.equivalence =
            Some(Equivalence { equivalent: congruence > 1.0 - 1e-6, congruence, cp_loss });
        Ok(fit)
    }

    fn rules(&self, shape: &[usize], pair: [Mode; 2]) -> Result<Vec<Rules>, FitError> {
        let mut constraints = Vec::new();
        for (mode, constraint) in &self.constraints {
            let symmetric = pair.contains(mode);
            // An average of two columns need not be orthogonal or unimodal.
            let lost = self.route == IndscalRoute::ThroughCp
                && matches!(constraint, Constraint::Orthogonal | Constraint::Unimodal);
            let refused = match constraint {
                Constraint::Smooth(_) => symmetric,
                Constraint::Fixed(_) => !symmetric,
                _ => symmetric && lost,
            };
            if refused {
                return Err(FitError::unsupported(
                    if lost { "INDSCAL through CP" } else { "INDSCAL" },
                    *mode,
                    constraint,
                ));
            }
            let modes = if symmetric { &pair[..] } else { std::slice::from_ref(mode) };
            constraints.extend(modes.iter().map(|&mode| (mode, constraint.clone())));
        }
        Rules::per_mode(&constraints, 3, |mode| [shape[mode], self.rank])
    }
}

fn transposed(array: &ArrayView<'_>, [first, second]: [Mode; 2]) -> Result<Array, ArrayError> {
    let mut modes = [Mode::A, Mode::B, Mode::C];
    modes.swap(first.index(), second.index());
    array.permute(&modes)
}

/// Checks that the slices over the modes of `pair` are symmetric, where a cell and its mirror image are both
/// observed.
///
/// # Errors
///
/// If they differ by more than 1e-6 of the largest cell; the error names the worst. Also if the array does
/// not have three modes with square slices over `pair`.
pub fn require_symmetry(cells: &ArrayView<'_>, pair: [Mode; 2]) -> Result<(), FitError> {
    let subjects = Mode::all(3).find(|mode| !pair.contains(mode));
    let image = transposed(cells, symmetric_modes(cells, subjects)?)?;
    let gap = |offset: usize| (cells.values()[offset] - image.values()[offset]).abs().max(0.0);
    let worst = (0..cells.values().len())
        .fold(0, |worst, offset| if gap(offset) > gap(worst) { offset } else { worst });
    if gap(worst) <= ASYMMETRY * cells.magnitude()? {
        return Ok(());
    }
    let [value, mirrored] = [cells, &image].map(|array| array.values()[worst]);
    Err(FitError::NotSymmetric { cell: cells.cell_at(worst), value, mirrored })
}

/// Shares each cell and its weight with its mirror image, which leaves the loss of a symmetric model as
/// it is.
fn mirror(
    array: &ArrayView<'_>,
    weights: Option<&ArrayView<'_>>,
    pair: [Mode; 2],
) -> Result<(Array, Array), ArrayError> {
    let mut cells = array.in_order(Order::C).into_owned();
    let mut weights =
        weights.map_or_else(|| cells.map(|_| 1.0), |given| given.in_order(Order::C).into_owned());
    cells.mask(&weights)?;
    weights
        .values_mut()
        .iter_mut()
        .zip(cells.values())
        .for_each(|(w, x)| *w *= if x.is_nan() { 0.0 } else { 0.5 });
    let (cell_image, weight_image) = (transposed(&cells, pair)?, transposed(&weights, pair)?);
    cells
        .values_mut()
        .iter_mut()
        .zip(cell_image.values())
        .for_each(|(x, &image)| *x = if x.is_nan() { image } else { *x });
    add_scaled(weights.values_mut(), 1.0, weight_image.values());
    Ok((cells, weights))
}

/// Replaces both symmetric modes by the mean of their unit columns. Returns their least congruence.
fn average(model: &mut CpModel, pair @ [first, second]: [Mode; 2]) -> Result<f64, ArrayError> {
    *model = model.canonical_from(third_of(pair), &[Freedom::ScaleInPlace; 3])?;
    let other = model.clone();
    let mut least = 1.0_f64;
    for (column, twin) in
        model.columns_mut(first).zip(other.columns(second)).filter(|(_, twin)| norm(twin) > 0.0)
    {
        let cosine = dot(column, twin);
        add_scaled(column, cosine.signum(), twin);
        scale(column, norm(column).recip());
        least = least.min(cosine.abs());
    }
    let signs = other.columns(first).zip(other.columns(second)).map(|(a, b)| dot(a, b).signum());
    model.columns_mut(third_of(pair)).zip(signs).for_each(|(column, sign)| scale(column, sign));
    tie(model, pair);
    Ok(least)
}
