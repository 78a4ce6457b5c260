//! Shifted sources on their way downhill: the state, and the sweep over all parameters.

use polyad_array::shift::{Mixing, Sources};
use polyad_array::{Array, Matrix};
use polyad_linalg::kernel::{dot, multiply, multiply_add, scale};
use polyad_linalg::{Mat, MatRef, NormalSolver, gram, kronecker, product, vectorize};
use polyad_search::{Alternating, Observation};

use super::cells::Slabs;
use super::profiles::Penalty;
use crate::FitError;
use crate::constraint::Rules;
use crate::engine::{Basis, NormalEquations, update};

/// What a descent may change, and within what limits.
#[derive(Clone)]
pub(super) struct Form {
    /// Per set of profiles.
    pub(super) profile_rules: Vec<Rules>,
    pub(super) loading_rules: Vec<Rules>,
    pub(super) positive_weights: bool,
    /// Whether the weights stay as they are.
    pub(super) pure: bool,
    /// Whether all sources of a slab move together.
    pub(super) synchronous: bool,
    pub(super) whole_shifts: bool,
    /// Whether the warp's own parameters move.
    pub(super) warping: bool,
    /// How many sources, counted from the last, do not move.
    pub(super) still: usize,
    pub(super) bound: f64,
}

pub(super) struct Descent<'a> {
    pub(super) slabs: &'a Slabs<'a>,
    pub(super) form: Form,
    pub(super) sources: Sources,
    /// This much of each source's own sum of squares is added to the loss, against sources that cancel.
    pub(super) ridge: f64,
    /// Per set of profiles.
    pub(super) penalties: Vec<Penalty>,
    /// Per set of profiles, each slab's windows, one below the other.
    pub(super) windows: Vec<Mat<f64>>,
    completed: Option<Array>,
}

pub(super) fn as_matrix(cells: &Array) -> MatRef<'_, f64> {
    MatRef::from_column_major_slice(cells.values(), cells.shape()[0], cells.shape()[1])
}

impl<'a> Descent<'a> {
    pub(super) fn new(slabs: &'a Slabs<'a>, form: Form, sources: Sources) -> Self {
        let windows =
            sources.profiles.iter().map(|p| Mat::zeros(p.cells() * p.slabs(), p.rank())).collect();
        let penalties = sources.profiles.iter().map(Penalty::none).collect();
        Self { slabs, form, sources, ridge: 0.0, penalties, windows, completed: None }
    }

    pub(super) fn count(&self) -> usize {
        self.sources.weights.0.nrows()
    }

    pub(super) fn cells(&self) -> MatRef<'_, f64> {
        as_matrix(self.completed.as_ref().unwrap_or(&self.slabs.cells))
    }

    /// Returns slab `j` with the levels of one side down its rows.
    pub(super) fn slab(&self, side: usize, j: usize) -> MatRef<'_, f64> {
        let rows = self.sources.profiles[0].cells();
        let slab = self.cells().subrows(j * rows, rows);
        if side == 0 { slab } else { slab.transpose() }
    }

    pub(super) fn window(&self, side: usize, j: usize) -> MatRef<'_, f64> {
        let rows = self.sources.profiles[side].cells();
        self.windows[side].subrows(j * rows, rows)
    }

    /// Returns `Mⱼ` with the sources of one side down its rows.
    pub(super) fn link(&self, side: usize, j: usize) -> Mat<f64> {
        let link = self.sources.link(j);
        if side == 0 { link } else { link.transpose().to_owned() }
    }

    /// Returns the shared columns as they meet the cells, and their Gram matrix.
    pub(super) fn columns(&self) -> Result<(Mat<f64>, Mat<f64>), FitError> {
        let columns = self.sources.columns()?;
        Ok((self.slabs.basis.shorten(columns.as_ref())?, gram(columns.as_ref())))
    }

    /// Returns what each source of a side adds to the diagonal of a Gram matrix, besides the ridge.
    pub(super) fn roughness(&self, side: usize) -> Vec<f64> {
        let profiles = &self.sources.profiles[side];
        (0..profiles.rank()).map(|r| self.penalties[side].value(profiles, r)).collect()
    }

    /// Returns the Gram matrix of a slab's windows, with the penalties.
    pub(super) fn penalised_gram(&self, side: usize, j: usize, roughness: &[f64]) -> Mat<f64> {
        let mut own = gram(self.window(side, j));
        roughness
            .iter()
            .enumerate()
            .for_each(|(r, rough)| own[(r, r)] = own[(r, r)] * (1.0 + self.ridge) + rough);
        own
    }

    /// Brings the windows, and the completion of missing cells, up to date with the parameters.
    pub(super) fn refresh(&mut self) -> Result<(), FitError> {
        for side in 0..self.windows.len() {
            (0..self.sources.profiles[side].rank()).for_each(|r| self.resample(side, r));
        }
        if let Some(data) = self.slabs.uneven {
            let mut fitted = self.sources.stacked(None, true)?;
            data.complete(fitted.values_mut());
            self.completed = Some(fitted);
        }
        Ok(())
    }

    pub(super) fn resample(&mut self, side: usize, r: usize) {
        let (profiles, mut scratch) = (&self.sources.profiles[side], Vec::new());
        let size = profiles.placement_size();
        for (j, out) in
            self.windows[side].col_as_slice_mut(r).chunks_exact_mut(profiles.cells()).enumerate()
        {
            profiles.sample(
                r,
                &profiles.placements.0.col_as_slice(j)[r * size..][..size],
                None,
                out,
                &mut scratch,
            );
        }
    }

    /// Updates all that the slabs share.
    pub(super) fn update_shared(&mut self, passes: usize) -> Result<(), FitError> {
        (0..self.windows.len()).try_for_each(|side| self.update_profiles(side, passes))?;
        self.update_loadings()?;
        self.update_core()
    }

    pub(super) fn update_loadings(&mut self) -> Result<(), FitError> {
        if self.form.loading_rules.iter().all(|rules| rules.fixed.is_some()) {
            return Ok(());
        }
        let (rank, rows, roughness) =
            (self.sources.ranks()[1], self.sources.profiles[0].cells(), self.roughness(0));
        let (mut scores, mut normal) =
            (Mat::zeros(self.cells().nrows(), rank), Mat::zeros(rank, rank));
        for j in 0..self.count() {
            let link = self.sources.link(j);
            multiply(scores.subrows_mut(j * rows, rows), self.window(0, j), link.as_ref());
            let weighted = product(self.penalised_gram(0, j, &roughness).as_ref(), link.as_ref())?;
            multiply_add(normal.as_mut(), 1.0, link.transpose(), weighted.as_ref());
        }
        let pull =
            self.slabs.basis.lengthen(product(self.cells().transpose(), scores.as_ref())?)?;
        let loadings = &mut self.sources.loadings;
        for (n, rules) in self.form.loading_rules.iter().enumerate() {
            let mut equations = NormalEquations::zeros(loadings[n].0.nrows(), rank, None);
            equations.grams = vectorize(normal.as_ref());
            for (_, other) in loadings.iter().enumerate().filter(|(m, _)| *m != n) {
                equations
                    .grams
                    .iter_mut()
                    .zip(vectorize(gram(other.0.as_ref()).as_ref()))
                    .for_each(|(g, own)| *g *= own);
            }
            for (column, r) in
                (0..pull.nrows()).flat_map(|column| (0..rank).map(move |r| (column, r)))
            {
                let (mut rest, mut level, mut term) = (column, 0, pull[(column, r)]);
                for (m, Matrix(factor)) in loadings.iter().enumerate() {
                    if m == n {
                        level = rest % factor.nrows()
                    } else {
                        term *= factor[(rest % factor.nrows(), r)]
                    }
                    rest /= factor.nrows();
                }
                equations.rhs[r * equations.levels + level] += term;
            }
            let mut values = vectorize(loadings[n].0.as_ref());
            update(&mut NormalSolver::new(rank), rules, &mut equations, &mut values)?;
            loadings[n] = MatRef::from_column_major_slice(&values, equations.levels, rank).into();
        }
        Ok(())
    }

    fn update_core(&mut self) -> Result<(), FitError> {
        let Mixing::Core(slices) = &self.sources.mixing else { return Ok(()) };
        let ([rows, columns], (shared, shared_gram)) = (self.sources.ranks(), self.columns()?);
        let roughness: Vec<_> = (0..self.windows.len()).map(|side| self.roughness(side)).collect();
        let size = rows * columns * slices.len();
        let (mut normal, mut rhs) = (Mat::<f64>::zeros(size, size), Mat::<f64>::zeros(size, 1));
        for j in 0..self.count() {
            let (across, across_gram) = match roughness.get(1) {
                Some(roughness) => (self.window(1, j), self.penalised_gram(1, j, roughness)),
                None => (shared.as_ref(), shared_gram.clone()),
            };
            let weights = self.sources.weights.0.subrows(j, 1);
            let seen = vectorize(
                product(self.window(0, j).transpose(), product(self.slab(0, j), across)?.as_ref())?
                    .as_ref(),
            );
            rhs += kronecker(
                weights.transpose(),
                MatRef::from_column_major_slice(&seen, seen.len(), 1),
            );
            let own =
                kronecker(across_gram.as_ref(), self.penalised_gram(0, j, &roughness[0]).as_ref());
            normal += kronecker(gram(weights).as_ref(), own.as_ref());
        }
        let (mut solver, mut core): (_, Vec<_>) = (
            NormalSolver::new(size),
            slices.iter().flat_map(|s| vectorize(s.0.as_ref())).collect(),
        );
        solver.share_gram(&vectorize(normal.as_ref()))?;
        solver.solve_shared(rhs.col_as_slice(0), &mut core)?;
        let slices = core
            .chunks_exact(rows * columns)
            .map(|slice| MatRef::from_column_major_slice(slice, rows, columns).into());
        self.sources.mixing = Mixing::Core(slices.collect());
        Ok(())
    }

    /// Returns the residual sum of squares, without the penalties.
    pub(super) fn loss(&self) -> Result<f64, FitError> {
        let mut fitted = self.sources.stacked(None, true)?;
        if let Some(data) = self.slabs.uneven {
            return Ok(data.loss_of(&fitted));
        }
        let mut outside = 0.0;
        if let Basis::Projected(basis) = &self.slabs.basis {
            outside =
                self.slabs.total - self.slabs.cells.sum_of_squares() + fitted.sum_of_squares();
            fitted = fitted.mode_product(polyad_array::Mode::B, basis.transpose())?;
            outside -= fitted.sum_of_squares();
        }
        Ok(outside.max(0.0) + (as_matrix(&fitted) - self.cells()).squared_norm_l2())
    }

    /// Visits each block of parameters with a factor that makes it weigh about as much as a unit column.
    fn visit_blocks(&mut self, mut visit: impl FnMut(&mut [f64], f64)) {
        let (size, count) = (self.slabs.total.sqrt(), self.count() as f64);
        let Sources { profiles, loadings, weights, mixing } = &mut self.sources;
        let mut columns = |Matrix(matrix): &mut Matrix, unit: f64| {
            (0..matrix.ncols()).for_each(|r| visit(matrix.col_as_slice_mut(r), unit))
        };
        for own in profiles {
            columns(&mut own.coefficients, if self.form.pure { count.sqrt() / size } else { 1.0 });
            columns(&mut own.placements, 0.125 / count.sqrt());
        }
        loadings.iter_mut().for_each(|own| columns(own, 1.0));
        if let Mixing::Core(slices) = mixing {
            slices.iter_mut().for_each(|slice| columns(slice, 1.0));
        }
        if !self.form.pure {
            columns(weights, size.recip());
        }
    }

    pub(super) fn point(&mut self) -> Vec<f64> {
        let mut point = Vec::new();
        self.visit_blocks(|block, unit| point.extend(block.iter().map(|x| x * unit)));
        point
    }

    pub(super) fn move_to(&mut self, mut point: &[f64]) -> Result<(), FitError> {
        self.visit_blocks(|block, unit| {
            block.copy_from_slice(point.split_off(..block.len()).unwrap_or_default());
            scale(block, unit.recip());
        });
        self.clamp_placements();
        self.refresh()
    }

    /// Returns the limit of each number of a placement.
    pub(super) fn limits(&self, side: usize) -> Vec<f64> {
        let profiles = &self.sources.profiles[side];
        let own = std::iter::repeat_n(
            profiles.warp.limit(profiles.window[0]),
            profiles.warp.parameters().len(),
        );
        profiles.window.iter().map(|_| self.form.bound).chain(own).collect()
    }

    pub(super) fn clamp_placements(&mut self) {
        for side in 0..self.windows.len() {
            let (limits, placements) =
                (self.limits(side), &mut self.sources.profiles[side].placements.0);
            for j in 0..placements.ncols() {
                for (x, &limit) in
                    placements.col_as_slice_mut(j).iter_mut().zip(limits.iter().cycle())
                {
                    *x = if self.form.whole_shifts { x.round() } else { *x }.clamp(-limit, limit);
                }
            }
        }
    }
}

impl Alternating for Descent<'_> {
    type Error = FitError;

    fn sweep(&mut self, point: &mut [f64]) -> Result<Observation, FitError> {
        self.move_to(point)?;
        self.update_shared(2)?;
        let explained = self.update_slabs()?;
        point.copy_from_slice(&self.point());
        let mut loss = self.slabs.total - explained;
        if let (Some(data), Some(completed)) = (self.slabs.uneven, &self.completed) {
            // The sweep fitted the completed cells. Swapping their residuals for the true ones leaves the penalties.
            let fitted = self.sources.stacked(None, true)?;
            let unpenalised =
                2.0 * dot(completed.values(), fitted.values()) - fitted.sum_of_squares();
            loss = data.loss_of(&fitted) + unpenalised - explained;
        }
        Ok(Observation { loss: loss.max(0.0), noise: 1e-14 * self.slabs.total, growth: 1.0 })
    }
}
