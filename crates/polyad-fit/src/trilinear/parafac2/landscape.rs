//! Where PARAFAC2's starts come from, and how they descend.

use std::ops::Range;

use polyad_array::random::uniform;
use polyad_array::{CpModel, Freedom, Mode, Parafac2Model, missing_as_zero};
use polyad_linalg::kernel::scale;
use polyad_linalg::{Mat, MatRef, symmetric_eigen, unit_columns, vectorize};
use polyad_search::{
    Control, Found, Landscape, Outcome, Random, Run, Search, Stopping, accelerate,
};

use super::direct::{AMOUNTS, COMMON, Direct, Projection, SHARED, Slabs, as_matrix};
use super::split::Split;
use crate::FitError;
use crate::constraint::Rules;
use crate::engine::{Target, lean, random_loadings};

/// The end of a descent.
pub(super) enum Solution {
    /// The small CP model of direct fitting, and the scores if they are known.
    Direct(CpModel, Option<Mat<f64>>),
    Split(Split),
}

impl Solution {
    /// Returns the scores and the shared loadings of a refined solution.
    pub(super) fn into_stacked(self) -> Result<CpModel, FitError> {
        Ok(match self {
            Self::Direct(model, scores) => {
                CpModel::new(&[scores.unwrap_or_else(Mat::new), model.factor(SHARED).to_owned()])?
            }
            Self::Split(split) => split.stacked,
        })
    }
}

/// Returns an `H` whose columns have these cosines.
pub(super) fn root_of(cosines: &Mat<f64>) -> Result<Mat<f64>, FitError> {
    let (values, vectors) = symmetric_eigen(cosines.as_ref())?;
    Ok(Mat::from_fn(values.len(), values.len(), |p, r| values[p].max(0.0).sqrt() * vectors[(r, p)]))
}

/// A target's slabs at their own length, and as short as direct fitting can have them.
struct Stage<'a> {
    long: Slabs<'a>,
    short: Slabs<'a>,
}

pub(super) struct Starts<'a> {
    exact: Stage<'a>,
    rough: Stage<'a>,
    /// Those of the varying mode, the shared mode and the amounts.
    rules: &'a [Rules; 3],
    /// The same for direct fitting, where the first concerns `H`.
    direct_rules: [Rules; 3],
    rank: usize,
    control: &'a Control,
}

impl<'a> Starts<'a> {
    pub(super) fn new(
        exact: &'a Target<'a>,
        rough: &'a Target<'a>,
        rows: &[Range<usize>],
        rules: &'a [Rules; 3],
        rank: usize,
        control: &'a Control,
    ) -> Result<Self, FitError> {
        let stage = |target| {
            let long = Slabs::new(target, rows);
            Ok::<_, FitError>(Stage { short: long.shortened(rank)?, long })
        };
        let mut direct_rules = rules.clone();
        direct_rules[0] = Rules { orthogonal: rules[0].orthogonal, ..Rules::default() };
        Ok(Self { exact: stage(exact)?, rough: stage(rough)?, rules, direct_rules, rank, control })
    }

    pub(super) fn hold_common(&mut self, common: &Mat<f64>) {
        self.direct_rules[0] = Rules { fixed: Some(common.clone()), ..Rules::default() };
    }

    /// Descends from a caller's model, whose stacked scores are given, and which is `unit` times the cells.
    pub(super) fn resume(
        &self,
        warm: &Parafac2Model,
        scores: &Mat<f64>,
        unit: f64,
        search: &Search,
    ) -> Result<Found<Solution>, FitError> {
        let loadings = missing_as_zero(warm.loadings());
        let sized = |own: MatRef<'_, f64>| {
            let known = missing_as_zero(own);
            Mat::from_fn(own.nrows(), self.rank, |i, r| {
                known[(i, r)] * loadings.col(r).norm_l2() / unit
            })
        };
        let common = root_of(&warm.cross_product().0)?;
        let model =
            CpModel::new(&[common, unit_columns(loadings.as_ref()), sized(warm.amounts())])?;
        let scores = Some(sized(scores.as_ref()));
        let start = if self.rules[0].has_sign() {
            Solution::Split(self.split(&model, scores, 0.1)?)
        } else {
            Solution::Direct(model, scores)
        };
        let mut run = Run::new(search.stopping, self.control);
        Ok(Outcome::new(self.refine(start, &mut run)?, &run).into())
    }

    fn random_model(&self, random: &mut Random) -> Result<CpModel, FitError> {
        let (rank, slabs) = (self.rank, &self.rough.long);
        let mut loadings =
            random_loadings(random, &self.rules[1], slabs.target.model_shape()[1], rank);
        // Completing the slabs from the model would keep these at their start.
        for level in slabs.target.data.unobserved.iter().filter(|_| !self.rules[1].fills_gaps()) {
            loadings.row_mut(level.index).fill(0.0);
        }
        let size = (slabs.target.data.total / (slabs.rows.len() * rank) as f64).sqrt();
        let amounts = Mat::from_fn(slabs.rows.len(), rank, |_, _| size * uniform(random, 0.5, 1.5));
        let common =
            self.direct_rules[0].fixed.clone().unwrap_or_else(|| Mat::identity(rank, rank));
        Ok(CpModel::new(&[common, loadings, amounts])?)
    }

    /// Fits directly. With uneven weights, the scores go in and come out.
    fn descend(
        &self,
        stage: &Stage<'_>,
        model: CpModel,
        scores: Option<Mat<f64>>,
        run: &mut Run<'_>,
    ) -> Result<(CpModel, Option<Mat<f64>>), FitError> {
        let (uneven, rows) = (stage.long.target.data.uneven.is_some(), stage.long.matrix().nrows());
        let mut point = model.parameters().to_vec();
        if uneven {
            point.extend(
                scores.map_or(vec![0.0; rows * self.rank], |scores| vectorize(scores.as_ref())),
            );
        }
        let mut direct = Direct { slabs: &stage.short, rules: &self.direct_rules, model };
        accelerate(&mut direct, &mut point, run, usize::MAX)?;
        let (own, scores) = point.split_at(direct.model.parameters().len());
        direct.model.parameters_mut().copy_from_slice(own);
        Ok((
            direct.model,
            uneven.then(|| MatRef::from_column_major_slice(scores, rows, self.rank).to_owned()),
        ))
    }

    /// Returns the best scores for a model on the slabs at their own length.
    fn scores_of(
        stage: &Stage<'_>,
        model: &CpModel,
        scores: Option<Mat<f64>>,
    ) -> Result<Mat<f64>, FitError> {
        let slabs = &stage.long;
        let completed = scores
            .map(|scores| slabs.completed(scores.as_ref(), model.factor(SHARED)))
            .transpose()?
            .flatten();
        let matrix = completed.as_ref().map_or(slabs.matrix(), as_matrix);
        Ok(Projection::new(matrix, &slabs.rows, slabs.basis(), model)?.scores(model))
    }

    /// Turns a direct fit into the start of a split one.
    fn split(
        &self,
        model: &CpModel,
        scores: Option<Mat<f64>>,
        stiffness: f64,
    ) -> Result<Split, FitError> {
        let scores = Self::scores_of(&self.rough, model, scores)?;
        let multipliers = Mat::zeros(scores.nrows(), self.rank);
        let stacked = CpModel::new(&[scores, model.factor(SHARED).to_owned()])?;
        let mut stacked = stacked.canonical(&[Freedom::ScaleInPlace; 2])?;
        if self.rules[1].freedom().reflects() {
            let signs: Vec<_> = stacked.columns(Mode::A).map(lean).collect();
            for mode in stacked.modes() {
                stacked
                    .columns_mut(mode)
                    .zip(&signs)
                    .for_each(|(column, &sign)| scale(column, sign));
            }
        }
        let identity = Mat::identity(self.rank, self.rank);
        let coupling = CpModel::new(&[
            model.factor(COMMON).to_owned(),
            identity,
            model.factor(AMOUNTS).to_owned(),
        ])?;
        Ok(Split {
            stacked,
            coupling,
            multipliers,
            stiffness,
            held: self.direct_rules[0].fixed.clone(),
        })
    }

    fn expanded(&self, model: &CpModel) -> Result<CpModel, FitError> {
        let mut factors: Vec<_> = model.modes().map(|mode| model.factor(mode).to_owned()).collect();
        factors[SHARED.index()] = self.rough.long.basis().expand(model.factor(SHARED))?;
        Ok(CpModel::new(&factors)?)
    }
}

impl Landscape for Starts<'_> {
    type Point = Solution;
    type Error = FitError;

    fn explore(
        &self,
        start: usize,
        random: &mut Random,
        run: &mut Run<'_>,
    ) -> Result<Solution, FitError> {
        let model = self.random_model(random)?;
        if !self.rules[0].has_sign() {
            let (model, scores) = self.descend(&self.rough, model, None, run)?;
            return Ok(Solution::Direct(self.expanded(&model)?, scores));
        }
        // Half the starts begin near the direct fit, and half let the signs shape them from the outset.
        let (sweeps, stiffness) = if start.is_multiple_of(2) { (60, 0.1) } else { (2, 0.01) };
        let mut first = Run::new(Stopping::relative(1e-6).max_iterations(sweeps), self.control);
        let (model, scores) = self.descend(&self.rough, model, None, &mut first)?;
        let mut split = self.split(&model, scores, stiffness)?;
        split.descend(&self.rough.long, self.rules, run, self.control)?;
        Ok(Solution::Split(Split { stacked: self.expanded(&split.stacked)?, ..split }))
    }

    fn refine(&self, solution: Solution, run: &mut Run<'_>) -> Result<Solution, FitError> {
        Ok(match solution {
            Solution::Direct(model, scores) => {
                let (model, scores) = self.descend(&self.exact, model, scores, run)?;
                let scores =
                    scores.map_or_else(|| Self::scores_of(&self.exact, &model, None), Ok)?;
                if self.direct_rules.iter().all(|rules| rules.smoothing.is_none()) {
                    // The last projection gains a little more, which matters if the run was cut short.
                    run.correct_loss(
                        self.exact.long.residuals(scores.clone(), model.factor(SHARED))?,
                    );
                }
                Solution::Direct(model, Some(scores))
            }
            Solution::Split(mut split) => {
                split.descend(&self.exact.long, self.rules, run, self.control)?;
                Solution::Split(split)
            }
        })
    }

    fn resolution(&self) -> f64 {
        self.rough.long.target.resolution()
    }
}
