//! The constraints on a core, and its update.

use polyad_array::{Array, ArrayError, ArrayView, Freedom, Mode, Order};
use polyad_linalg::kernel::{add_scaled, scale};
use polyad_linalg::{Mat, MatRef, NormalSolver, kronecker, vectorize};

use super::state::{Factor, State};
use crate::FitError;
use crate::constraint::Rules;
use crate::engine::{NormalEquations, update, update_by_columns};

/// The most elements that a constrained core may have over its reduced modes. Its normal matrix is
/// formed, and has the square of this many entries.
const LARGEST_CONSTRAINED: usize = 4096;

/// Up to this many elements are solved for exactly, and more one at a time.
const LARGEST_EXACT: usize = 80;

#[derive(Clone, Debug, Default)]
pub(crate) struct CoreRules {
    pub(super) non_negative: bool,
    /// The core is zero wherever this is.
    pub(super) pattern: Option<Array>,
}

impl CoreRules {
    pub(super) fn is_free(&self) -> bool {
        !self.non_negative && self.pattern.is_none()
    }

    /// Returns whether the normal matrix of the core is one Kronecker product, solved mode by mode.
    fn is_separable(&self, rules: &[Rules]) -> bool {
        self.is_free() && rules.iter().all(|rules| rules.smoothing.is_none())
    }

    pub(super) fn check(
        &self,
        shape: &[usize],
        reduced: &[Mode],
        rules: &[Rules],
    ) -> Result<(), FitError> {
        let complain = |message: String| Err(FitError::InvalidSetting(message));
        if let Some(pattern) = &self.pattern {
            ArrayError::require_shape("the pattern of the core", shape, pattern.shape())?;
            if pattern.missing_count() > 0 || pattern.magnitude()? == 0.0 {
                return complain(
                    "the pattern of the core needs a number in every cell, and not only zeros"
                        .to_owned(),
                );
            }
        }
        let elements: usize = reduced.iter().map(|mode| shape[mode.index()]).product();
        if elements > LARGEST_CONSTRAINED && !self.is_separable(rules) {
            return complain(format!(
                "with a smooth mode or a constrained core, the ranks may multiply to \
                 {LARGEST_CONSTRAINED}, not {elements}"
            ));
        }
        Ok(())
    }

    /// Narrows the freedom of a mode to what the core can make up for.
    pub(super) fn limit(&self, freedom: Freedom) -> Freedom {
        if self.is_free() || freedom == Freedom::Nothing {
            return freedom;
        }
        Freedom::scaling(
            freedom.reflects() && !self.non_negative,
            freedom.reorders() && self.pattern.is_none(),
        )
    }

    pub(super) fn impose_zeros(&self, core: &mut Array) {
        if let Some(pattern) = &self.pattern {
            let pattern = pattern.in_order(core.order());
            core.values_mut()
                .iter_mut()
                .zip(pattern.values())
                .for_each(|(g, &kept)| *g *= f64::from(kept != 0.0));
        }
    }
}

impl State<'_> {
    /// Moves the core to its best values for complete data whose contraction with the loadings is
    /// `projection`.
    pub(super) fn update_core(&mut self, projection: &Array) -> Result<(), FitError> {
        if self.problem.core.is_separable(&self.problem.rules) {
            self.update_free_core(projection)
        } else {
            self.update_constrained_core(projection)
        }
    }

    fn update_free_core(&mut self, projection: &Array) -> Result<(), FitError> {
        let mut step = self.core_times(None, |_, factor| &factor.gram)?.into_owned();
        scale(step.values_mut(), -1.0);
        add_scaled(step.values_mut(), 1.0 / (1.0 + self.ridge), projection.values());
        for (mode, factor) in Mode::all(self.factors.len()).zip(&mut self.factors) {
            let Some(Factor { gram, solver, .. }) = factor else { continue };
            let rank = gram.ncols();
            let mut inverse = vec![0.0; rank * rank];
            solver.share_gram(&vectorize(gram.as_ref()))?;
            solver.solve_shared(&vectorize(Mat::identity(rank, rank).as_ref()), &mut inverse)?;
            step =
                step.mode_product(mode, MatRef::from_column_major_slice(&inverse, rank, rank))?;
        }
        add_scaled(self.core.values_mut(), 1.0, step.values());
        Ok(())
    }

    /// Treats the core as loadings, with a row per cell of the whole modes and a column per cell of the
    /// reduced ones, so that the update of a mode serves it too.
    fn update_constrained_core(&mut self, projection: &Array) -> Result<(), FitError> {
        let (core_rules, reduced) = (&self.problem.core, &self.problem.reduced);
        let mut modes: Vec<_> = Mode::all(self.factors.len()).collect();
        modes.sort_by_key(|mode| reduced.contains(mode));
        let as_matrix = |array: &ArrayView<'_>| {
            Ok::<_, ArrayError>(array.permute(&modes)?.in_order(Order::Fortran).into_owned())
        };

        let factors = || self.factors.iter().flatten().enumerate();
        let with_roughness_at = |smooth: Option<usize>| {
            let product = factors().fold(Mat::ones(1, 1), |faster, (n, factor)| {
                let own =
                    factor.roughness.as_ref().filter(|_| smooth == Some(n)).unwrap_or(&factor.gram);
                kronecker(own.as_ref(), faster.as_ref())
            });
            vectorize(product.as_ref())
        };
        let columns: usize = factors().map(|(_, factor)| factor.gram.ncols()).product();
        let mut equations =
            NormalEquations::zeros(projection.values().len() / columns, columns, None);
        equations.rhs = as_matrix(projection)?.into_values();
        equations.add_to_grams(1.0 + self.ridge, &with_roughness_at(None));
        for (n, _) in factors().filter(|(_, factor)| factor.roughness.is_some()) {
            equations.add_to_grams(1.0, &with_roughness_at(Some(n)));
        }

        let pattern = core_rules.pattern.as_ref().map(as_matrix).transpose()?;
        let zeros =
            pattern.map(|pattern| pattern.values().iter().map(|&kept| kept == 0.0).collect());
        let rules = Rules { non_negative: core_rules.non_negative, zeros, ..Rules::default() };
        let mut matrix = as_matrix(&self.core)?;
        if columns <= LARGEST_EXACT {
            update(&mut NormalSolver::new(columns), &rules, &mut equations, matrix.values_mut())?;
        } else {
            update_by_columns(&rules, &equations, matrix.values_mut())?;
        }
        let mut back: Vec<_> = Mode::all(modes.len()).collect();
        back.sort_by_key(|place| modes[place.index()]);
        self.core = matrix.permute(&back)?.in_order(self.core.order()).into_owned();
        Ok(())
    }
}
