//! The Tucker family.

mod core;
mod problem;
mod rotation;
mod state;

use polyad_array::{Array, ArrayError, ArrayView, Freedom, Mode, TuckerModel};
use polyad_search::Search;

pub(crate) use self::core::CoreRules;
pub(crate) use self::problem::TuckerProblem;
pub use self::rotation::Rotation;
use crate::constraint::Rules;
use crate::engine::Data;
use crate::settings::{builder_methods, check_modes, check_rank};
use crate::{Constraint, Fit, FitError};

/// The Tucker model of an array with two or more modes: `x[i,j,k] ≈ Σ g[p,q,r] a[i,p] b[j,q] c[k,r]`.
///
/// By default the loadings are orthonormal and the core is all-orthogonal. The summary has a share per
/// element of the core.
///
/// # References
///
/// Tucker (1966), *Psychometrika* 31(3), 279–311. Kroonenberg & de Leeuw (1980), *Psychometrika* 45(1),
/// 69–97. Tendeiro (2010), sections 2.2 and 2.5.
#[derive(Clone, Debug)]
pub struct Tucker {
    ranks: Vec<Option<usize>>,
    core: CoreRules,
    hosvd: bool,
    rotations: Vec<Rotation>,
    warm: Option<TuckerModel>,
    constraints: Vec<(Mode, Constraint)>,
    search: Search,
}

impl Tucker {
    /// Returns the model with the given number of components in each mode.
    pub fn new(ranks: &[usize]) -> Self {
        Self::reducing(&ranks.iter().copied().map(Some).collect::<Vec<_>>())
    }

    /// Like [`new`](Self::new), but leaves whole the modes that have `None`. Of three modes, reducing two
    /// is the Tucker2 model and reducing one the Tucker1.
    pub fn reducing(ranks: &[Option<usize>]) -> Self {
        let (rotations, constraints) = (Vec::new(), Vec::new());
        Self {
            ranks: ranks.to_vec(),
            core: CoreRules::default(),
            hosvd: false,
            rotations,
            warm: None,
            constraints,
            search: Search::default(),
        }
    }

    /// Keeps every element of the core at or above zero.
    #[must_use]
    pub fn non_negative_core(mut self) -> Self {
        self.core.non_negative = true;
        self
    }

    /// Keeps the core at zero wherever `pattern`, of its shape, is zero. A superdiagonal pattern gives CP.
    #[must_use]
    pub fn core_pattern(mut self, pattern: Array) -> Self {
        self.core.pattern = Some(pattern);
        self
    }

    /// Computes the truncated higher-order SVD (De Lathauwer, De Moor and Vandewalle 2000) instead of the
    /// least-squares fit. Missing cells are first filled in from that fit.
    #[must_use]
    pub fn hosvd(self) -> Self {
        Self { hosvd: true, ..self }
    }

    /// Rotates the solution, after any rotation added before.
    #[must_use]
    pub fn rotate(mut self, rotation: Rotation) -> Self {
        self.rotations.push(rotation);
        self
    }

    /// Descends from `model` alone.
    #[must_use]
    pub fn warm_start(self, model: TuckerModel) -> Self {
        Self { warm: Some(model), ..self }
    }

    builder_methods!(TuckerModel);

    fn fit_with(
        &self,
        array: &ArrayView<'_>,
        weights: Option<&ArrayView<'_>>,
    ) -> Result<Fit<TuckerModel>, FitError> {
        let rules = self.rules(array.shape())?;
        let data = Data::new(array, weights)?;
        let problem =
            TuckerProblem::new(&data, &rules, &self.ranks, self.core.clone(), &self.search)?;
        let mut freedom = problem.freedom.clone();
        let mixable: Vec<_> = problem
            .reduced
            .iter()
            .copied()
            .filter(|m| freedom[m.index()] == Freedom::Mix)
            .collect();
        for rotation in &self.rotations {
            let breaks = |mode: &Mode| {
                let oblique = matches!(rotation, Rotation::Given { .. });
                problem.reduced.contains(mode)
                    && (!mixable.contains(mode) || (oblique && rules[mode.index()].orthogonal))
            };
            if mixable.is_empty() || rotation.modes().iter().any(breaks) {
                return Err(FitError::InvalidSetting(
                    "a rotation would break the constraints".to_owned(),
                ));
            }
        }
        let found = if self.hosvd {
            // The singular vectors are the result, though other axes of their span make a tidier core.
            freedom.fill(Freedom::InPlace);
            problem.hosvd()?
        } else {
            self.warm.as_ref().map_or_else(|| problem.search(), |start| problem.resume(start))?
        };
        problem.report(found.try_map(|model| {
            let rotate =
                |model, rotation: &Rotation| rotation.apply_to(&model, &mixable, &self.search);
            self.rotations.iter().try_fold(model.canonical(&freedom)?, rotate)
        })?)
    }

    fn rules(&self, shape: &[usize]) -> Result<Vec<Rules>, FitError> {
        check_modes("the Tucker model", shape.len(), 2..=Mode::LIMIT)?;
        let complain = |message: String| Err(FitError::InvalidSetting(message));
        if self.ranks.len() != shape.len() {
            return complain(format!(
                "the Tucker model needs a rank for each of the {} modes, not {}",
                shape.len(),
                self.ranks.len()
            ));
        } else if self.ranks.iter().all(Option::is_none) {
            return complain("the Tucker model must reduce at least one mode".to_owned());
        } else if self.hosvd && !(self.constraints.is_empty() && self.core.is_free()) {
            return complain("the HOSVD takes no constraints".to_owned());
        }
        self.ranks.iter().flatten().try_for_each(|&rank| check_rank(rank))?;
        if let Some((mode, _)) =
            self.constraints.iter().find(|(mode, _)| self.ranks.get(mode.index()) == Some(&None))
        {
            return Err(ArrayError::NoLoadings(*mode).into());
        }
        Rules::per_mode(&self.constraints, shape.len(), |mode| {
            [shape[mode], self.ranks[mode].unwrap_or(0)]
        })
    }
}
