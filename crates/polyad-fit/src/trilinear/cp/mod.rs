//! CP, also called PARAFAC or CANDECOMP.

mod gauss_newton;
mod landscape;
mod problem;
mod state;
mod tied;
mod weighted;

use polyad_array::{ArrayView, CpModel, Mode};
use polyad_search::{Search, Stopping};

pub(crate) use self::problem::CpProblem;
pub(crate) use self::state::State;
pub(crate) use self::tied::{third_of, tie};
use crate::constraint::Rules;
use crate::engine::Data;
use crate::settings::{builder_methods, check_modes, check_rank};
use crate::{Constraint, Fit, FitError};

/// The CP model of an array with three or more modes: `x[i,j,k] ≈ Σᵣ a[i,r] b[j,r] c[k,r]`.
///
/// The starts run on a compressed array, and each optimum that could be the best is refined on the full
/// one, so the result is a stationary point of the exact loss over the observed cells. If fewer
/// components fit exactly, the surplus ones come back empty.
///
/// # References
///
/// Harshman (1970), *UCLA Working Papers in Phonetics* 16, 1–84. Carroll & Chang (1970),
/// *Psychometrika* 35(3), 283–319.
#[derive(Clone, Debug)]
pub struct Cp {
    rank: usize,
    constraints: Vec<(Mode, Constraint)>,
    search: Search,
    start: Start,
}

#[derive(Clone, Debug)]
enum Start {
    Random,
    Warm(CpModel),
    Plain(CpModel),
}

impl Cp {
    /// Returns the model with `rank` components and no constraints.
    pub fn new(rank: usize) -> Self {
        Self { rank, constraints: Vec::new(), search: Search::default(), start: Start::Random }
    }

    /// Starts from `model`. It is the only start, unless [`starts`](Self::starts) asks for more.
    #[must_use]
    pub fn warm_start(self, model: CpModel) -> Self {
        Self { start: Start::Warm(model), ..self }
    }

    /// Runs plain alternating least squares from `start` until `stopping` says so: the modes in turn from
    /// A, with no compression, extrapolation or other start. It is the textbook algorithm, for reference.
    #[must_use]
    pub fn plain_als(mut self, start: CpModel, stopping: Stopping) -> Self {
        self.search.stopping = stopping;
        Self { start: Start::Plain(start), ..self }
    }

    builder_methods!(CpModel);

    fn fit_with(
        &self,
        array: &ArrayView<'_>,
        weights: Option<&ArrayView<'_>>,
    ) -> Result<Fit<CpModel>, FitError> {
        check_rank(self.rank)?;
        check_modes("CP", array.modes(), 3..=Mode::LIMIT)?;
        let rules = Rules::per_mode(&self.constraints, array.modes(), |mode| {
            [array.shape()[mode], self.rank]
        })?;
        let data = Data::new(array, weights)?;
        let problem = CpProblem::new(&data, &rules, self.rank, &self.search)?;
        problem.report(match &self.start {
            Start::Random => problem.search_from(None)?,
            Start::Warm(model) => problem.search_from(Some(model))?,
            Start::Plain(model) => problem.alternate(problem.adopt(model)?)?,
        })
    }
}
