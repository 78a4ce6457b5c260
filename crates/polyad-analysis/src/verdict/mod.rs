//! Whether to believe a fit, in fields and in plain words.

mod check;
mod notes;
mod settle;
mod unique;
mod words;

use polyad_array::{CancellingGroup, CpModel, Mode, Table};
use polyad_fit::{Summary, Termination};
use polyad_stationary::{Classification, Point};
use polyad_theory::degeneracy::{Course, DEGENERATE_COSINE, Schur, groups, least_triple_cosine};
use polyad_theory::uniqueness::{Unique, Uniqueness};
use serde::Serialize;

pub use self::check::{Check, check};
pub(crate) use self::settle::{Settled, settle};
pub(crate) use self::words::{components, listed};
use crate::task::Task;
use crate::{AnalysisError, Method, Model, Parameters, ShiftReport};

/// The Schur solution is sought up to this rank, beyond which it takes longer than the fit.
const MOST_FOR_SCHUR: usize = 10;

/// The judgement on a solution. Components count from 0.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Verdict {
    /// What kind of point the solution is.
    pub point: Point,
    /// Whether it is unique.
    pub unique: Unique,
    /// What was found and what to try, in two or three sentences.
    pub summary: String,
    /// What else a reader should know, a sentence or two each.
    pub notes: Vec<String>,
    /// The least scaled eigenvalue of the projected Hessian, at a stationary point.
    pub curvature: Option<f64>,
    /// How far the unit loadings are from that point.
    pub distance: Option<f64>,
    /// How many saddles the fit stopped at and left again.
    pub saddles_left: usize,
    /// The components that cancel, and what comes of it.
    pub degeneracy: Degeneracy,
    /// For a sum of outer products, the grounds for `unique`.
    pub uniqueness: Option<Uniqueness>,
    /// Other solutions that bear on this one: `alternative_A` and so on with the same fit, or `schur_A` and so on.
    #[serde(skip)]
    pub tables: Vec<Table>,
    /// Whether a component lies almost wholly on missing cells.
    #[serde(skip)]
    is_unchecked: bool,
}

/// Components that cancel each other.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Degeneracy {
    /// Whether they diverge.
    pub course: Course,
    /// Their groups.
    pub groups: Vec<CancellingGroup>,
    /// For a sum of outer products, the lowest cosine between two of them.
    pub least_triple_cosine: Option<f64>,
    /// Whether that is below -0.95, which the literature calls degenerate.
    pub flagged: bool,
    /// For diverging CP of two slices, the percentage that it approaches: that of the generalized Schur solution.
    pub limit_percent: Option<f64>,
}

impl Verdict {
    /// Returns whether the solution should not be interpreted as it stands.
    pub fn is_doubtful(&self) -> bool {
        !matches!(self.point, Point::Minimum | Point::NotAssessed)
            || !self.degeneracy.groups.is_empty()
            || self.is_unchecked
    }

    fn new(point: Point, course: Course, classification: Option<&Classification>) -> Self {
        let stationary = classification.filter(|found| found.curvature.is_some());
        Self {
            point,
            unique: Unique::Unknown,
            summary: String::new(),
            notes: Vec::new(),
            curvature: stationary.and_then(|found| found.curvature),
            distance: stationary.map(|found| found.distance),
            saddles_left: 0,
            degeneracy: Degeneracy {
                course,
                groups: Vec::new(),
                least_triple_cosine: None,
                flagged: false,
                limit_percent: None,
            },
            uniqueness: None,
            tables: Vec::new(),
            is_unchecked: false,
        }
    }

    pub(crate) fn of_fit(
        task: &Task<'_>,
        model: &Model,
        fit: &Summary,
        settled: &Settled,
        shifted: Option<&ShiftReport>,
    ) -> Result<Self, AnalysisError> {
        let classification = settled.classification.as_ref();
        let (point, course) = match fit.termination {
            Termination::Converged => (
                classification.map_or(Point::NotAssessed, |found| found.point),
                if fit.cancelling.is_empty() { Course::Sound } else { Course::Bounded },
            ),
            Termination::Diverging => (Point::Degenerate, Course::Diverging),
            _ => (Point::NotStationary, Course::Undecided),
        };
        let mut verdict =
            Self { saddles_left: settled.saddles_left, ..Self::new(point, course, classification) };
        verdict.degeneracy.groups.clone_from(&fit.cancelling);
        verdict.is_unchecked = !fit.hidden_components.is_empty();
        verdict.notes = notes::on_fit(model, fit, shifted)?;
        match &model.parameters {
            Parameters::Cp(fitted) => verdict.examine_components(task, fitted)?,
            _ => verdict.unique = unique::of_other_models(task, model, fit, shifted)?,
        }
        verdict.summary = words::summary(&verdict, task, Some(fit))?;
        Ok(verdict)
    }

    /// Adds what the loadings of a sum of outer products tell.
    fn examine_components(
        &mut self,
        task: &Task<'_>,
        model: &CpModel,
    ) -> Result<(), AnalysisError> {
        let least = least_triple_cosine(model)?;
        (self.degeneracy.groups, self.degeneracy.least_triple_cosine) = (groups(model)?, least);
        self.degeneracy.flagged = least.is_some_and(|cosine| cosine < DEGENERATE_COSINE);
        if self.degeneracy.course == Course::Diverging {
            return self.add_schur(task, model.rank());
        }
        let found = unique::of_components(task, model, self.point)?;
        // In PCA, the freedom to rotate is no news.
        if let Some(other) =
            found.alternative.as_ref().filter(|_| !matches!(task.spec.method, Method::Pca { .. }))
        {
            let loadings = |mode: Mode| {
                Table::loadings(mode, &task.axes[mode.index()], other.factor(mode))
                    .prefixed("alternative_")
            };
            self.tables.extend(other.modes().map(loadings));
        }
        (self.unique, self.uniqueness) = (found.answer, Some(found));
        Ok(())
    }

    fn add_schur(&mut self, task: &Task<'_>, rank: usize) -> Result<(), AnalysisError> {
        let plain = matches!(task.spec.method, Method::Cp { .. })
            && task.spec.constraints.is_empty()
            && task.weights.is_none();
        let applies = plain && rank <= MOST_FOR_SCHUR && task.array.shape().contains(&2);
        // It is refused for other shapes and for missing cells.
        let Some(Ok(schur)) = applies.then(|| Schur::fit(&task.array, rank)) else { return Ok(()) };
        self.degeneracy.limit_percent = Some(schur.explained_percent);
        for (mode, basis) in schur.modes.into_iter().zip([&schur.left, &schur.right]) {
            self.tables.push(
                Table::loadings(mode, &task.axes[mode.index()], basis.as_ref()).prefixed("schur_"),
            );
        }
        let label = |place: usize| move |r: usize| format!("{}{}", schur.modes[place], r + 1);
        for (k, triangle) in schur.triangles.iter().enumerate() {
            self.tables.push(Table::new(
                format!("schur_slice_{}", k + 1),
                triangle.as_ref(),
                "core",
                label(0),
                label(1),
            ));
        }
        Ok(())
    }
}
