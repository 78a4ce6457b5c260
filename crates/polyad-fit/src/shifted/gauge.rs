//! The scales, signs, order and origins that a shifted model leaves open.

use polyad_array::shift::Mixing;
use polyad_array::{Array, Freedom, Matrix, Mode, TuckerModel, leading_sign};
use polyad_linalg::kernel::{norm, scale};
use polyad_linalg::{Mat, product};

use super::descent::Descent;
use crate::FitError;

impl Descent<'_> {
    /// Divides a row (side 0) or a column (side 1) of every `Mⱼ` by `factor`.
    fn rescale_links(&mut self, side: usize, r: usize, factor: f64) {
        let (rows, weights) = (self.sources.ranks()[0], &mut self.sources.weights.0);
        match &mut self.sources.mixing {
            Mixing::Diagonal => scale(weights.col_as_slice_mut(r), factor.recip()),
            Mixing::Free => (0..weights.ncols())
                .filter(|at| [at % rows, at / rows][side] == r)
                .for_each(|at| scale(weights.col_as_slice_mut(at), factor.recip())),
            Mixing::Core(slices) => {
                for Matrix(slice) in slices {
                    let line =
                        if side == 0 { slice.row_mut(r).transpose_mut() } else { slice.col_mut(r) };
                    line.iter_mut().for_each(|g| *g /= factor);
                }
            }
        }
    }

    /// Multiplies a profile by `factor`, at the expense of the weights.
    pub(super) fn rescale_profile(&mut self, side: usize, r: usize, factor: f64) {
        if factor.is_normal() {
            scale(self.sources.profiles[side].coefficients.0.col_as_slice_mut(r), factor);
            self.rescale_links(side, r, factor);
        }
    }

    fn rescale_loadings(&mut self, n: usize, r: usize, factor: f64) {
        if factor.is_normal() {
            scale(self.sources.loadings[n].0.col_as_slice_mut(r), factor);
            self.rescale_links(1, r, factor);
        }
    }

    /// Gives the spline coefficients and the loadings unit columns, unless the weights are fixed.
    pub(super) fn normalize(&mut self) {
        let ranks = if self.form.pure { [0; 2] } else { self.sources.ranks() };
        for (side, r) in
            (0..self.windows.len()).flat_map(|side| (0..ranks[side]).map(move |r| (side, r)))
        {
            self.rescale_profile(
                side,
                r,
                norm(self.sources.profiles[side].coefficients.0.col_as_slice(r)).recip(),
            );
        }
        for (n, r) in
            (0..self.sources.loadings.len()).flat_map(|n| (0..ranks[1]).map(move |r| (n, r)))
        {
            self.rescale_loadings(n, r, norm(self.sources.loadings[n].0.col_as_slice(r)).recip());
        }
    }

    /// Puts the sources in canonical form, as [`Shifted`](super::Shifted) describes it.
    pub(super) fn canonicalize(&mut self) -> Result<(), FitError> {
        self.normalize();
        self.unmix()?;
        (0..self.windows.len()).for_each(|side| self.set_origins(side));
        if self.form.pure {
            self.level_baselines();
        } else {
            self.fix_scales_and_signs();
        }
        (0..self.windows.len()).try_for_each(|side| self.sort(side))?;
        self.turn_to_principal_axes()
    }

    /// Sources that move together can be mixed at will, so they are put on principal axes as in PCA.
    fn unmix(&mut self) -> Result<(), FitError> {
        let (form, sources) = (&self.form, &mut self.sources);
        let rank = sources.ranks()[0];
        let unconstrained = form.profile_rules[0].is_free()
            && !form.positive_weights
            && !form.pure
            && form.still == 0;
        if form.synchronous
            && unconstrained
            && sources.loadings.is_empty()
            && sources.profiles.len() == 1
            && rank <= sources.weights.0.nrows().min(sources.profiles[0].cells())
        {
            let identity = Array::from_fn(&[rank; 2], |i| f64::from(i[0] == i[1]))?;
            let both = vec![
                Some(sources.weights.0.clone()),
                Some(sources.profiles[0].coefficients.0.clone()),
            ];
            let model = TuckerModel::new(identity, both)?.canonical(&[Freedom::Mix; 2])?;
            if let [(_, weights), (_, splines)] = model.factors().collect::<Vec<_>>()[..] {
                sources.weights = product(weights, model.core().unfold(Mode::A)?.as_ref())?.into();
                sources.profiles[0].coefficients = splines.into();
            }
        }
        Ok(())
    }

    /// The origin is the mean shift of the slabs that hold the source, if the bound then holds about it.
    fn set_origins(&mut self, side: usize) {
        let (presence, bound) = (self.presence(side), self.form.bound);
        let profiles = &mut self.sources.profiles[side];
        let (directions, size) = (profiles.window.len(), profiles.placement_size());
        for (at, origin) in profiles.origins.iter_mut().enumerate() {
            let (r, shifts) = (
                at / directions,
                profiles.placements.0.row(at / directions * size + at % directions),
            );
            let holds = |&j: &usize| {
                self.form.synchronous || presence[(j, r)] * presence.nrows() as f64 > 1e-4
            };
            let (sum, count) = (0..shifts.ncols())
                .filter(holds)
                .fold((0.0, 0.0), |(sum, count), j| (sum + shifts[j], count + 1.0));
            let mean: f64 = sum / count;
            let (low, high) = shifts
                .iter()
                .fold((bound, -bound), |(low, high), &shift| (shift.min(low), shift.max(high)));
            // If the shifts are whole steps apart, the data show the profile at those steps alone.
            let nearest = shifts
                .iter()
                .copied()
                .min_by(|a, b| (a - mean).abs().total_cmp(&(b - mean).abs()))
                .unwrap_or(mean);
            let stepped = (0..shifts.ncols())
                .filter(holds)
                .all(|j| (shifts[j] - nearest - (shifts[j] - nearest).round()).abs() < 0.01);
            let center = if stepped { nearest + (mean - nearest).round() } else { mean };
            *origin = center.max(high - bound).min(low + bound);
        }
    }

    /// With fixed weights, constants that sum to zero can be added to the profiles.
    fn level_baselines(&mut self) {
        let profiles = &mut self.sources.profiles[0];
        let lowest = |matrix: &Mat<f64>| {
            matrix
                .col_iter()
                .map(|column| column.iter().copied().fold(f64::INFINITY, f64::min))
                .collect::<Vec<_>>()
        };
        let floors = if self.form.profile_rules[0].non_negative {
            lowest(&profiles.coefficients.0)
        } else {
            lowest(&profiles.unshifted())
        };
        let mean = floors.iter().sum::<f64>() / floors.len() as f64;
        for (r, floor) in floors.into_iter().enumerate() {
            profiles
                .coefficients
                .0
                .col_as_slice_mut(r)
                .iter_mut()
                .for_each(|x| *x = *x - floor + mean);
        }
    }

    /// The weights carry the sizes and, unless they must be positive, the signs. Then the first profile that
    /// may be reflected carries those.
    fn fix_scales_and_signs(&mut self) {
        let (ranks, form) = (self.sources.ranks(), self.form.clone());
        let windows: Vec<_> =
            self.sources.profiles.iter().map(|profiles| profiles.unshifted()).collect();
        for (side, window) in windows.iter().enumerate() {
            for r in 0..ranks[side] {
                let sign = if form.profile_rules[side].has_sign() {
                    1.0
                } else {
                    leading_sign(window.col_as_slice(r))
                };
                self.rescale_profile(side, r, sign / norm(window.col_as_slice(r)));
            }
        }
        let reflecting: Vec<_> =
            (0..form.loading_rules.len()).filter(|&n| !form.loading_rules[n].has_sign()).collect();
        for r in 0..ranks[1] {
            reflecting.iter().for_each(|&n| {
                self.rescale_loadings(
                    n,
                    r,
                    leading_sign(self.sources.loadings[n].0.col_as_slice(r)),
                )
            });
            if form.positive_weights && self.sources.weights.0.col(r).sum() < 0.0 {
                match (
                    form.profile_rules.iter().position(|rules| !rules.has_sign()),
                    reflecting.first(),
                ) {
                    (Some(side), _) => self.rescale_profile(side, r, -1.0),
                    (None, carrier) => {
                        carrier.into_iter().for_each(|&n| self.rescale_loadings(n, r, -1.0))
                    }
                }
            }
        }
    }

    /// Orders the moving sources by falling size.
    fn sort(&mut self, side: usize) -> Result<(), FitError> {
        let diagonal = self.sources.mixing == Mixing::Diagonal;
        if diagonal && (side == 1 || self.form.loading_rules.iter().any(|rules| rules.has_places()))
        {
            return Ok(());
        }
        let windows = self.sources.profiles[side].unshifted();
        let size = |r: usize| {
            windows.col(r).norm_l2()
                * (0..self.count())
                    .map(|j| self.link(side, j).row(r).squared_norm_l2())
                    .sum::<f64>()
                    .sqrt()
        };
        let sizes: Vec<_> = (0..windows.ncols()).map(size).collect();
        let mut order: Vec<_> = (0..sizes.len()).collect();
        order[..self.moving(side)].sort_by(|&a, &b| sizes[b].total_cmp(&sizes[a]));
        self.reorder(side, &order);
        if diagonal && self.windows.len() == 2 {
            self.reorder_profiles(1, &order);
        }
        Ok(())
    }

    pub(super) fn reorder_profiles(&mut self, side: usize, order: &[usize]) {
        let profiles = &mut self.sources.profiles[side];
        let (size, directions, old) =
            (profiles.placement_size(), profiles.window.len(), profiles.clone());
        profiles.coefficients.0 = pick_columns(&old.coefficients.0, |r| order[r]);
        profiles.placements.0 = Mat::from_fn(order.len() * size, old.slabs(), |at, j| {
            old.placements.0[(order[at / size] * size + at % size, j)]
        });
        profiles.origins = (0..old.origins.len())
            .map(|at| old.origins[order[at / directions] * directions + at % directions])
            .collect();
    }

    fn reorder(&mut self, side: usize, order: &[usize]) {
        self.reorder_profiles(side, order);
        let (rows, sources) = (self.sources.ranks()[0], &mut self.sources);
        let from = |p: usize, r: usize| if side == 0 { (order[p], r) } else { (p, order[r]) };
        match &mut sources.mixing {
            Mixing::Diagonal => sources
                .loadings
                .iter_mut()
                .chain([&mut sources.weights])
                .for_each(|own| own.0 = pick_columns(&own.0, |r| order[r])),
            Mixing::Free => {
                let place = |(p, r): (usize, usize)| r * rows + p;
                sources.weights.0 =
                    pick_columns(&sources.weights.0, |at| place(from(at % rows, at / rows)));
            }
            Mixing::Core(slices) => slices.iter_mut().for_each(|own| {
                own.0 = Mat::from_fn(rows, own.0.ncols(), |p, r| own.0[from(p, r)])
            }),
        }
    }

    /// The unshifted modes of a Tucker model have the canonical form of any Tucker model.
    fn turn_to_principal_axes(&mut self) -> Result<(), FitError> {
        let ([rows, columns], sources) = (self.sources.ranks(), &mut self.sources);
        let (slices, weights): (Vec<_>, _) = match &sources.mixing {
            Mixing::Diagonal => return Ok(()),
            Mixing::Free => {
                ((0..sources.weights.0.nrows()).map(|j| sources.link(j)).collect(), None)
            }
            Mixing::Core(slices) => (
                slices.iter().map(|slice| slice.0.clone()).collect(),
                Some(sources.weights.0.clone()),
            ),
        };
        let core = Array::from_fn(&[rows, slices.len(), columns], |i| slices[i[1]][(i[0], i[2])])?;
        let freedom = [
            Freedom::Nothing,
            Freedom::Mix,
            self.form.loading_rules.first().map_or(Freedom::Nothing, |rules| rules.freedom()),
        ];
        let model = TuckerModel::new(
            core,
            vec![None, weights, sources.loadings.first().map(|own| own.0.clone())],
        )?
        .canonical(&freedom)?;
        sources.loadings = model.factor(Mode::C).map(Matrix::from).into_iter().collect();
        let slices = (0..slices.len())
            .map(|q| model.core().slice(Mode::B, q)?.unfold(Mode::A))
            .collect::<Result<Vec<_>, _>>()?;
        match model.factor(Mode::B) {
            Some(weights) => {
                (sources.weights, sources.mixing) =
                    (weights.into(), Mixing::Core(slices.into_iter().map(Matrix).collect()))
            }
            None => {
                sources.weights.0 = Mat::from_fn(slices.len(), rows * columns, |j, at| {
                    slices[j][(at % rows, at / rows)]
                })
            }
        }
        Ok(())
    }
}

fn pick_columns(matrix: &Mat<f64>, from: impl Fn(usize) -> usize) -> Mat<f64> {
    Mat::from_fn(matrix.nrows(), matrix.ncols(), |i, r| matrix[(i, from(r))])
}
