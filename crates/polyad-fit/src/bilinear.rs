//! Two-way models: principal components and curve resolution.

use polyad_array::{ArrayView, CpModel, Freedom, Mode, TuckerModel};
use polyad_linalg::{leading_vectors, product};
use polyad_search::{Found, Outcome, Search};

use crate::constraint::Rules;
use crate::engine::Data;
use crate::settings::{builder_methods, check_modes, check_rank};
use crate::trilinear::CpProblem;
use crate::tucker::{CoreRules, TuckerProblem};
use crate::{Constraint, Fit, FitError, Rotation};

/// A complete matrix with a side of at most this length is decomposed directly, and a larger one iteratively.
const DIRECT_SIDE: usize = 500;

/// The bilinear model of a matrix: `X ≈ A Bᵀ`. Nothing is centred unasked.
///
/// Without constraints this is principal component analysis: `B` is orthonormal, and the scores `A` are
/// orthogonal and fall in size. With [`Constraint::NonNegative`] or [`Constraint::Unimodal`] it is
/// multivariate curve resolution, whose solution is seldom unique. The result is a two-way [`CpModel`].
///
/// # References
///
/// Eckart & Young (1936), *Psychometrika* 1(3), 211–218. Lawton & Sylvestre (1971), *Technometrics* 13(3),
/// 617–633.
#[derive(Clone, Debug)]
pub struct Pca {
    rank: usize,
    rotation: Option<Rotation>,
    warm: Option<CpModel>,
    constraints: Vec<(Mode, Constraint)>,
    search: Search,
}

impl Pca {
    /// Returns the model with `rank` components.
    pub fn new(rank: usize) -> Self {
        Self {
            rank,
            rotation: None,
            warm: None,
            constraints: Vec::new(),
            search: Search::default(),
        }
    }

    /// Rotates the orthonormal loadings of the one mode that `rotation` names, or else of mode B. The other
    /// mode makes up for it, so the fit stays the same.
    #[must_use]
    pub fn rotate(self, rotation: Rotation) -> Self {
        Self { rotation: Some(rotation), ..self }
    }

    /// Starts curve resolution from `model`. Principal components are unique, and take no start.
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
        check_modes("PCA", array.modes(), 2..=2)?;
        let rules = Rules::per_mode(&self.constraints, 2, |mode| [array.shape()[mode], self.rank])?;
        let mixable = rules.iter().all(|rules| rules.freedom() == Freedom::Mix);
        // An orthogonal rotation keeps the rotated mode orthogonal, and not the other.
        let breaks = |rotation: &Rotation| {
            !mixable || rules[usize::from(rotation.modes() == [Mode::A])].orthogonal
        };
        if self.rotation.as_ref().is_some_and(breaks) {
            return Err(FitError::InvalidSetting(
                "a rotation would break the constraints".to_owned(),
            ));
        } else if let Some(Rotation::Given { .. }) = self.rotation {
            return Err(FitError::InvalidSetting(
                "PCA takes orthomax and Procrustes rotations only".to_owned(),
            ));
        }
        let data = Data::new(array, weights)?;
        let mut problem = CpProblem::new(&data, &rules, self.rank, &self.search)?;
        if !mixable {
            return problem.report(problem.search_from(self.warm.as_ref())?);
        }
        if matches!(self.rotation, Some(Rotation::Procrustes { .. })) {
            problem.freedom.fill(Freedom::ScaleInPlace);
        }
        problem.report(self.principal_axes(&data, &rules)?.try_map(|axes| self.rotated(&axes))?)
    }

    /// A two-way Tucker model in canonical form is the truncated singular value decomposition.
    fn principal_axes(
        &self,
        data: &Data<'_>,
        rules: &[Rules],
    ) -> Result<Found<TuckerModel>, FitError> {
        let problem = TuckerProblem::new(
            data,
            rules,
            &[Some(self.rank); 2],
            CoreRules::default(),
            &self.search,
        )?;
        let small = data.cells.shape().iter().any(|&levels| levels <= DIRECT_SIDE);
        if !small || data.uneven.is_some() || rules.iter().any(Rules::fills_gaps) {
            return problem.search();
        }
        let matrix = data.cells.unfold(Mode::A)?;
        let right = leading_vectors(matrix.transpose(), self.rank)?;
        let scores = product(matrix.as_ref(), right.as_ref())?;
        let loss = CpModel::new(&[scores.clone(), right.clone()])?.loss(&data.cells, None)?;
        let identity = polyad_array::Array::from_fn(&[self.rank; 2], |i| f64::from(i[0] == i[1]))?;
        Ok(Outcome::direct(TuckerModel::new(identity, vec![Some(scores), Some(right)])?, loss)
            .into())
    }

    fn rotated(&self, model: &TuckerModel) -> Result<CpModel, FitError> {
        let mode = match self.rotation.as_ref().map(Rotation::modes).unwrap_or_default()[..] {
            [] | [Mode::B] => Mode::B,
            [Mode::A] => Mode::A,
            _ => return Err(FitError::InvalidSetting("PCA rotates one mode, A or B".to_owned())),
        };
        let other = Mode::new(1 - mode.index());
        let (mut core, mut loadings) = model.canonical(&[Freedom::Mix; 2])?.into_parts();
        // What an exact fit of lower rank leaves over is rounding error, and no component.
        let negligible = Data::EXACT.sqrt() * core.magnitude()?;
        core = core.map(|g| if g.abs() < negligible { 0.0 } else { g });
        if let Some(absorbed) = loadings[other.index()].take() {
            core = core.mode_product(other, absorbed.as_ref())?;
        }
        let mut one_sided = TuckerModel::new(core, loadings)?;
        if let Some(rotation) = &self.rotation {
            one_sided = rotation.of_loadings(mode).apply_to(&one_sided, &[mode], &self.search)?;
        }
        let mut factors = vec![one_sided.core().unfold(other)?; 2];
        one_sided.factors().for_each(|(mode, factor)| factors[mode.index()] = factor.to_owned());
        Ok(CpModel::new(&factors)?)
    }
}
