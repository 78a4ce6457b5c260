//! Uniqueness, simplicity, rank and the shift operator.

use polyad::Mode;
use polyad::analysis::for_loadings;
use polyad::array::shift::Ends;
use polyad::theory::rank::RankSearch;
use polyad::theory::simplicity::{self, Simplify, Target};
use polyad::theory::{self, Format, Sampling};
use pyo3::prelude::*;
use serde_json::{from_value, to_string};

use crate::convert::{Cells, NumPy, matrix, to_numpy, view};
use crate::errors::{Error, Result};
use crate::model::cp_model;
use crate::outcome::{Kind, Outcome};
use crate::run::{Run, detached};

#[derive(FromPyObject)]
pub(crate) struct Goal<'py> {
    method: Option<String>,
    weight: Option<usize>,
    pattern: Option<Cells<'py>>,
    general: bool,
    keep: Vec<usize>,
    starts: Option<usize>,
    seed: Option<u64>,
}

impl Goal<'_> {
    pub(crate) fn settings(&self) -> Result<Simplify> {
        let usual = Simplify::default();
        let goal = match (self.method.as_deref(), self.weight, &self.pattern) {
            (None, None, None) => usual.goal,
            (Some(name), None, None) => name.parse()?,
            (None, Some(weight), None) => simplicity::Goal::Target(Target::Weight(weight)),
            (None, None, Some(pattern)) => {
                simplicity::Goal::Target(Target::Pattern(view(pattern)?.into_owned()))
            }
            _ => return Err(Error::value("give one of method, weight and pattern")),
        };
        let (fixed, seed) =
            (self.keep.iter().copied().map(Mode::new).collect(), self.seed.unwrap_or(usual.seed));
        Ok(Simplify { goal, general: self.general, fixed, starts: self.starts, seed, ..usual })
    }
}

#[pyfunction]
pub(crate) fn simplify(
    py: Python<'_>,
    array: Cells<'_>,
    goal: Goal<'_>,
    run: Run,
) -> Result<Outcome> {
    let (array, settings) = (view(&array)?, goal.settings()?);
    let settings =
        if let [rows, _] = *array.shape() { for_loadings(&settings, rows) } else { settings };
    Ok(Outcome(Kind::Simple(run.watch(py, |resources| {
        Simplify { control: resources.control.clone(), ..settings }.run(&array)
    })?)))
}

#[pyfunction]
pub(crate) fn rank(
    py: Python<'_>,
    array: Cells<'_>,
    decompose: bool,
    seed: Option<u64>,
    run: Run,
) -> Result<Outcome> {
    let (array, seed) = (view(&array)?, seed.unwrap_or(RankSearch::default().seed));
    Ok(Outcome(Kind::Rank(run.watch(py, |resources| {
        RankSearch { decompose, seed, control: resources.control.clone() }.run(&array)
    })?)))
}

/// The distribution, the number of draws and the seed.
type Draws = (Option<String>, Option<usize>, Option<u64>);

fn sampling((distribution, draws, seed): Draws) -> Result<Sampling> {
    let usual = Sampling::default();
    let distribution =
        distribution.map_or(Ok(usual.distribution), |name| from_value(name.into()))?;
    Ok(Sampling {
        distribution,
        draws: draws.unwrap_or(usual.draws),
        seed: seed.unwrap_or(usual.seed),
        ..usual
    })
}

#[pyfunction]
pub(crate) fn typical_ranks(
    py: Python<'_>,
    shape: [usize; 3],
    symmetric: bool,
    draws: Draws,
    run: Run,
) -> Result<String> {
    let (format, sampling) = (Format { shape, symmetric }, sampling(draws)?);
    Ok(to_string(&run.watch(py, |own| {
        theory::rank::typical_ranks(format, &Sampling { control: own.control.clone(), ..sampling })
    })?)?)
}

#[pyfunction]
pub(crate) fn reach(
    py: Python<'_>,
    pattern: Cells<'_>,
    symmetric: bool,
    draws: Draws,
    run: Run,
) -> Result<String> {
    let (pattern, sampling) = (view(&pattern)?.into_owned(), sampling(draws)?);
    Ok(to_string(&run.watch(py, |own| {
        simplicity::reach(
            &pattern,
            symmetric,
            &Sampling { control: own.control.clone(), ..sampling },
        )
    })?)?)
}

#[pyfunction]
pub(crate) fn generic_rank(py: Python<'_>, shape: [usize; 3], symmetric: bool) -> Result<usize> {
    detached(py, || theory::rank::generic_rank(Format { shape, symmetric }))
}

#[pyfunction]
pub(crate) fn uniqueness(py: Python<'_>, loadings: Vec<Cells<'_>>) -> Result<Outcome> {
    let model = cp_model(&loadings)?;
    Ok(Outcome(Kind::Uniqueness(detached(py, || theory::uniqueness::uniqueness(&model))?)))
}

#[pyfunction]
pub(crate) fn k_rank(py: Python<'_>, loadings: Cells<'_>) -> Result<String> {
    let loadings = matrix(&loadings)?;
    Ok(to_string(&detached(py, || theory::uniqueness::k_rank(loadings.as_ref()))?)?)
}

#[pyfunction]
pub(crate) fn shift<'py>(
    py: Python<'py>,
    array: Cells<'_>,
    by: Cells<'_>,
    axis: usize,
    ends: &str,
    margin: Option<usize>,
) -> Result<NumPy<'py>> {
    let ends = match (ends, margin) {
        ("sliding", Some(margin)) => Ends::Sliding { margin },
        ("unbounded", Some(margin)) => Ends::Unbounded { margin },
        ("shrinking", None) => Ends::Shrinking,
        ("wrapping", None) => Ends::Wrapping,
        _ => {
            return Err(Error::value(
                "ends is \"shrinking\" or \"wrapping\", or with a margin \"sliding\" or \"unbounded\"",
            ));
        }
    };
    let (array, by) = (view(&array)?, view(&by)?);
    to_numpy(py, detached(py, || array.shift(Mode::new(axis), &by, ends))?)
}
