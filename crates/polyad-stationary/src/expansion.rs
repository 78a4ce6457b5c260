//! The eliminated loss to second order, around one point.

use polyad_array::{CpModel, Mode};
use polyad_linalg::kernel::{add_scaled, scale};
use polyad_linalg::{Bounds, LinalgError, Mat, MatRef, symmetric_eigen, vectorize};

use crate::StationaryError;
use crate::coupling::{Coupling, RowGrams, gram_product};
use crate::problem::Problem;

/// Below this, the least eigenvalue of `Γ` or a component's share of the data's length makes a point degenerate.
const DEGENERATE: f64 = 1e-6;

pub(crate) struct Expansion {
    /// The point, with the eliminated mode solved for.
    pub(crate) model: CpModel,
    couplings: Vec<Coupling>,
    pub(crate) grams: Vec<RowGrams>,
    /// Per mode, the gradient of the loss. Tied modes both hold the sum of theirs.
    pub(crate) gradient: Vec<Mat<f64>>,
    /// The length of each component over the observed cells.
    pub(crate) sizes: Vec<f64>,
}

impl Expansion {
    /// Expands around `model`, which must keep the constraints.
    pub(crate) fn new(problem: &Problem<'_>, mut model: CpModel) -> Result<Self, StationaryError> {
        let last = problem.eliminated;
        let others: Vec<_> = model.modes().filter(|&mode| mode != last).collect();
        let with_last: Vec<_> = others.iter().map(|&mode| [mode, last]).collect();
        let mut couplings = Coupling::of_pairs(problem, &model, &with_last)?;

        let (domain, span, partner) =
            (&problem.domains[last.index()], model.span(last), model.factor(others[0]));
        let (equations, rhs) =
            (couplings[0].row_grams(last, partner), couplings[0].contract(last, partner));
        let bounds = Bounds { non_negative: domain.non_negative, zeros: Some(&domain.zeros) };
        // A solve leans a little towards where it starts, which the second undoes.
        for _ in 0..2 {
            equations.solve(bounds, rhs.as_ref(), &mut model.parameters_mut()[span.clone()])?;
        }
        let square = |(a, column): (usize, &[f64])| {
            (0..).zip(column).map(|(k, d)| equations.diagonal(k, a) * d * d).sum::<f64>()
        };
        let sizes = model.columns(last).enumerate().map(square).map(f64::sqrt).collect();

        let rest: Vec<_> = others
            .iter()
            .flat_map(|&n| others.iter().filter(move |&&m| n < m).map(move |&m| [n, m]))
            .collect();
        couplings.extend(Coupling::of_pairs(problem, &model, &rest)?);
        couplings.iter_mut().for_each(|coupling| coupling.subtract(&model));
        let (mut grams, mut gradient) = (Vec::new(), Vec::new());
        for mode in model.modes() {
            if let Some((coupling, partner)) = partners(&couplings, mode).next() {
                grams.push(coupling.row_grams(mode, model.factor(partner)));
                gradient.push(coupling.contract(mode, model.factor(partner)) * -2.0);
            }
        }
        if let Some([first, second]) = problem.objective.tied.map(|pair| pair.map(Mode::index)) {
            gradient[first] = &gradient[first] + &gradient[second];
            gradient[second] = gradient[first].clone();
        }
        Ok(Self { model, couplings, grams, gradient, sizes })
    }

    /// Returns whether a component has vanished, or the eliminated mode cannot be solved for.
    pub(crate) fn is_degenerate(&self, problem: &Problem<'_>) -> Result<bool, LinalgError> {
        let gamma = gram_product(&self.model, |&mode| mode != problem.eliminated);
        Ok(self.least_size() < DEGENERATE * problem.total.sqrt()
            || symmetric_eigen(gamma.as_ref())?.0[0] < DEGENERATE)
    }

    pub(crate) fn least_size(&self) -> f64 {
        self.sizes.iter().copied().fold(f64::INFINITY, f64::min)
    }

    /// Returns one mode's part of a vector of variables.
    pub(crate) fn part<'v>(&self, variables: &'v [f64]) -> MatRef<'v, f64> {
        MatRef::from_column_major_slice(
            variables,
            variables.len() / self.model.rank(),
            self.model.rank(),
        )
    }

    /// Returns the gradient as a vector of variables.
    pub(crate) fn gradient(&self, problem: &Problem<'_>) -> Vec<f64> {
        problem
            .variables
            .iter()
            .flat_map(|(mode, _)| vectorize(self.gradient[mode.index()].as_ref()))
            .collect()
    }

    /// Returns the multipliers of a mode's constraints. Those of unit columns vanish, since the eliminated
    /// loss ignores scale.
    pub(crate) fn multipliers(&self, problem: &Problem<'_>, mode: Mode) -> Mat<f64> {
        let moments = self.model.factor(mode).transpose() * &self.gradient[mode.index()];
        (&moments + moments.transpose())
            * if problem.domains[mode.index()].orthonormal { 0.25 } else { 0.0 }
    }

    /// Returns the Hessian of the eliminated loss times `step`. The eliminated mode follows the step on the
    /// entries that are not `held`, which makes this a Schur complement of the whole Hessian.
    pub(crate) fn hessian_times(
        &self,
        problem: &Problem<'_>,
        held: &[bool],
        step: &[f64],
    ) -> Result<Vec<f64>, LinalgError> {
        let (last, tied) = (problem.eliminated, problem.objective.tied);
        let twins = |mode: Mode| {
            [Some(mode), tied.filter(|pair| pair[0] == mode).map(|pair| pair[1])]
                .into_iter()
                .flatten()
        };
        let mut steps = vec![None; self.grams.len()];
        for (mode, span) in &problem.variables {
            twins(*mode)
                .for_each(|twin| steps[twin.index()] = Some(self.part(&step[span.clone()])));
        }
        let follows = -self.grams[last.index()]
            .solve_free(held, self.row_of_blocks(last, &steps).as_ref())?;
        steps[last.index()] = Some(follows.as_ref());
        let mut image = vec![0.0; step.len()];
        for (mode, span) in &problem.variables {
            for twin in twins(*mode) {
                add_scaled(
                    &mut image[span.clone()],
                    1.0,
                    &vectorize(self.row_of_blocks(twin, &steps).as_ref()),
                );
            }
        }
        scale(&mut image, 2.0);
        Ok(image)
    }

    /// Returns half of `Σₘ Hₙₘ Vₘ` for mode `n`.
    fn row_of_blocks(&self, mode: Mode, steps: &[Option<MatRef<'_, f64>>]) -> Mat<f64> {
        let (levels, rank) = self.model.factor(mode).shape();
        let mut out = steps[mode.index()]
            .map_or_else(|| Mat::zeros(levels, rank), |own| self.grams[mode.index()].apply(own));
        for (coupling, partner) in partners(&self.couplings, mode) {
            if let Some(step) = steps[partner.index()] {
                coupling.apply(&self.model, [mode, partner], step, &mut out);
            }
        }
        out
    }

    /// Returns the point that `step` leads to, brought back to the constraints.
    pub(crate) fn moved(
        &self,
        problem: &Problem<'_>,
        length: f64,
        step: &[f64],
    ) -> Result<CpModel, StationaryError> {
        let mut model = self.model.clone();
        for (mode, span) in &problem.variables {
            let place = model.span(*mode);
            add_scaled(&mut model.parameters_mut()[place], length, &step[span.clone()]);
        }
        problem.restore(model)
    }
}

fn partners(couplings: &[Coupling], mode: Mode) -> impl Iterator<Item = (&Coupling, Mode)> {
    couplings.iter().filter_map(move |coupling| Some((coupling, coupling.partner(mode)?)))
}
