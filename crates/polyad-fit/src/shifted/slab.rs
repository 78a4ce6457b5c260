//! One slab's own parameters: its weights, solved exactly, and its placements, by Gauss-Newton steps.
//!
//! Let `Ū` and `V̄` hold the slab's windows and then their derivatives. Every parameter changes the slab by
//! `Ū D V̄ᵀ` for a small sparse `D`, its *direction*. So all equations come from `ŪᵀŪ`, `V̄ᵀV̄` and `ŪᵀX V̄`, and
//! the models differ only in the directions that they list.

use polyad_array::shift::Sources;
use polyad_linalg::kernel::multiply;
use polyad_linalg::{Bounds, Mat, NormalSolver, product};

use super::descent::Descent;
use crate::FitError;

/// The longest step of a placement, in levels.
const TRUSTED: f64 = 1.5;

/// The entries `(row, column, value)` of a direction.
type Direction = Vec<(usize, usize, f64)>;

/// A slab's placements, of one side after the other, its weights, and what they explain.
#[derive(Clone, Default)]
pub(super) struct Local {
    pub(super) placements: Vec<f64>,
    weights: Vec<f64>,
    pub(super) explained: f64,
}

/// One number of the placements.
#[derive(Clone, Copy)]
struct Slot {
    side: usize,
    source: usize,
    index: usize,
    /// Where it lies in [`Local::placements`].
    place: usize,
    limit: f64,
}

/// Works on one slab after another, while all that they share stays put.
pub(super) struct SlabSolver<'a> {
    descent: &'a Descent<'a>,
    /// The slots that each free parameter moves.
    parameters: Vec<Vec<Slot>>,
    /// Those of the weights, and then those of the free parameters.
    directions: Vec<Direction>,
    roughness: Vec<Vec<f64>>,
    /// With shared columns, the cells times them.
    contracted: Option<Mat<f64>>,
    /// `Ū` and `V̄`, and their Gram matrices.
    bases: [Mat<f64>; 2],
    grams: [Mat<f64>; 2],
    /// `ŪᵀX V̄`.
    seen: Mat<f64>,
    solvers: [NormalSolver; 2],
    normal: Vec<f64>,
    rhs: Vec<f64>,
    scratch: Vec<f64>,
}

impl<'a> SlabSolver<'a> {
    pub(super) fn new(descent: &'a Descent<'a>) -> Result<Self, FitError> {
        let (sources, form) = (&descent.sources, &descent.form);
        let (shared, shared_gram) = descent.columns()?;
        let (mut bases, mut grams) = ([Mat::new(), Mat::new()], [Mat::new(), shared_gram]);
        let (mut parameters, mut first) = (Vec::new(), 0);
        for (side, profiles) in sources.profiles.iter().enumerate() {
            let (size, width) =
                (profiles.placement_size(), profiles.rank() * (1 + profiles.placement_size()));
            (bases[side], grams[side]) =
                (Mat::zeros(profiles.cells(), width), Mat::zeros(width, width));
            let free = if form.whole_shifts {
                0
            } else if form.warping {
                size
            } else {
                profiles.window.len()
            };
            for (index, limit) in descent.limits(side).into_iter().enumerate().take(free) {
                let slots = (0..descent.moving(side)).map(|source| Slot {
                    side,
                    source,
                    index,
                    place: first + source * size + index,
                    limit,
                });
                if form.synchronous {
                    parameters.push(slots.collect())
                } else {
                    parameters.extend(slots.map(|slot| vec![slot]))
                }
            }
            first += profiles.rank() * size;
        }
        let count = sources.weights.0.ncols();
        let mut directions: Vec<_> = (0..count).map(|index| sources.entries_of(index)).collect();
        directions.resize(count + parameters.len(), Vec::new());
        Ok(Self {
            descent,
            roughness: (0..sources.profiles.len()).map(|side| descent.roughness(side)).collect(),
            contracted: (sources.profiles.len() == 1)
                .then(|| product(descent.cells(), shared.as_ref()))
                .transpose()?,
            seen: Mat::zeros(grams[0].nrows(), grams[1].nrows()),
            solvers: [NormalSolver::new(count), NormalSolver::new(directions.len())],
            parameters,
            directions,
            bases,
            grams,
            normal: Vec::new(),
            rhs: Vec::new(),
            scratch: Vec::new(),
        })
    }

    pub(super) fn current(&self, j: usize) -> Local {
        let sources = &self.descent.sources;
        let placements = sources
            .profiles
            .iter()
            .flat_map(|own| own.placements.0.col_as_slice(j))
            .copied()
            .collect();
        Local {
            placements,
            weights: sources.weights.0.row(j).iter().copied().collect(),
            explained: 0.0,
        }
    }

    fn measure(
        &mut self,
        j: usize,
        mut placements: &[f64],
        derivatives: bool,
    ) -> Result<(), FitError> {
        let mut widths = self.descent.sources.ranks();
        for (side, profiles) in self.descent.sources.profiles.iter().enumerate() {
            let (rank, size) = (profiles.rank(), profiles.placement_size());
            let own = placements.split_off(..rank * size).unwrap_or_default();
            let blocks = if derivatives { 1 + size } else { 1 };
            for (block, r) in (0..blocks).flat_map(|block| (0..rank).map(move |r| (block, r))) {
                let out = self.bases[side].col_as_slice_mut(block * rank + r);
                profiles.sample(
                    r,
                    &own[r * size..][..size],
                    block.checked_sub(1),
                    out,
                    &mut self.scratch,
                );
            }
            widths[side] = rank * blocks;
            let (basis, gram) = (self.bases[side].subcols(0, widths[side]), &mut self.grams[side]);
            multiply(
                gram.submatrix_mut(0, 0, widths[side], widths[side]),
                basis.transpose(),
                basis,
            );
            for r in 0..rank {
                for (a, b) in (0..blocks).flat_map(|a| (0..blocks).map(move |b| (a, b))) {
                    gram[(a * rank + r, b * rank + r)] *= 1.0 + self.descent.ridge;
                }
                gram[(r, r)] += self.roughness[side][r];
            }
        }
        let (left, out) = (
            self.bases[0].subcols(0, widths[0]),
            self.seen.submatrix_mut(0, 0, widths[0], widths[1]),
        );
        match &self.contracted {
            Some(contracted) => {
                multiply(out, left.transpose(), contracted.subrows(j * left.nrows(), left.nrows()))
            }
            None => multiply(
                out,
                left.transpose(),
                product(self.descent.slab(0, j), self.bases[1].subcols(0, widths[1]))?.as_ref(),
            ),
        }
        Ok(())
    }

    /// Forms the normal equations of the first `count` directions.
    fn form_equations(&mut self, count: usize) {
        let [left, right] = &self.grams;
        self.normal.resize(count * count, 0.0);
        self.rhs.clear();
        for (a, first) in self.directions[..count].iter().enumerate() {
            self.rhs.push(
                first.iter().map(|&(row, column, value)| value * self.seen[(row, column)]).sum(),
            );
            for (b, second) in self.directions[..=a].iter().enumerate() {
                let with = |&(p, r, x): &(usize, usize, f64)| {
                    second
                        .iter()
                        .map(|&(q, s, y)| x * y * left[(p, q)] * right[(r, s)])
                        .sum::<f64>()
                };
                let entry = first.iter().map(with).sum();
                (self.normal[a * count + b], self.normal[b * count + a]) = (entry, entry);
            }
        }
    }

    /// Solves for the weights at the placements of `local`, and notes what they explain.
    pub(super) fn weigh(
        &mut self,
        j: usize,
        local: &mut Local,
        derivatives: bool,
    ) -> Result<(), FitError> {
        let (form, count) = (&self.descent.form, local.weights.len());
        self.measure(j, &local.placements, derivatives)?;
        self.form_equations(count);
        if !form.pure {
            let bounds = Bounds { non_negative: form.positive_weights, zeros: None };
            self.solvers[0].solve_each(|_| &self.normal, bounds, &self.rhs, &mut local.weights)?;
        }
        let row = |a: usize| {
            self.normal[a * count..].iter().zip(&local.weights).map(|(g, w)| g * w).sum::<f64>()
        };
        local.explained = (0..count).map(|a| local.weights[a] * (2.0 * self.rhs[a] - row(a))).sum();
        Ok(())
    }

    /// Returns the step of each free parameter, with the weights free to follow.
    fn newton_step(&mut self, local: &Local) -> Result<Vec<f64>, FitError> {
        let (count, ranks, form) =
            (local.weights.len(), self.descent.sources.ranks(), &self.descent.form);
        let (of_weights, of_parameters) = self.directions.split_at_mut(count);
        for (direction, slots) in of_parameters.iter_mut().zip(&self.parameters) {
            direction.clear();
            for (slot, (entries, weight)) in slots
                .iter()
                .flat_map(|slot| of_weights.iter().zip(&local.weights).map(move |own| (slot, own)))
            {
                let offset = ranks[slot.side] * (1 + slot.index);
                direction.extend(
                    entries
                        .iter()
                        .filter(|entry| [entry.0, entry.1][slot.side] == slot.source)
                        .map(|&(p, r, x)| {
                            if slot.side == 0 {
                                (p + offset, r, x * weight)
                            } else {
                                (p, r + offset, x * weight)
                            }
                        }),
                );
            }
        }
        let all = self.directions.len();
        self.form_equations(all);
        let mut held = vec![form.pure; all];
        for (a, is_held) in held.iter_mut().enumerate() {
            self.rhs[a] -=
                self.normal[a * all..].iter().zip(&local.weights).map(|(g, w)| g * w).sum::<f64>();
            let Some(slot) = a.checked_sub(count).map(|parameter| self.parameters[parameter][0])
            else {
                *is_held |= form.positive_weights && local.weights[a] == 0.0;
                continue;
            };
            // Alone, this keeps the step within the trusted length; near the minimum it vanishes.
            self.normal[a * all + a] += self.rhs[a].abs() / TRUSTED;
            *is_held = local.placements[slot.place] * self.rhs[a].signum() >= slot.limit;
        }
        let mut step = vec![0.0; all];
        self.solvers[1].solve_each(
            |_| &self.normal,
            Bounds { non_negative: false, zeros: Some(&held) },
            &self.rhs,
            &mut step,
        )?;
        Ok(step.split_off(count))
    }

    pub(super) fn improve_by(
        &mut self,
        steps: usize,
        j: usize,
        local: Local,
    ) -> Result<Local, FitError> {
        (0..steps).try_fold(local, |local, _| self.improve(j, local))
    }

    /// Solves for the weights, and takes a step of the placements if that, or a part of it, explains more.
    pub(super) fn improve(&mut self, j: usize, mut local: Local) -> Result<Local, FitError> {
        self.weigh(j, &mut local, !self.parameters.is_empty())?;
        if self.parameters.is_empty() {
            return Ok(local);
        }
        let (step, mut trial) = (self.newton_step(&local)?, local.clone());
        for length in [1.0, 0.25] {
            for (slots, step) in self.parameters.iter().zip(&step) {
                for &Slot { place, limit, .. } in slots {
                    trial.placements[place] = (local.placements[place]
                        + length * step.clamp(-TRUSTED, TRUSTED))
                    .clamp(-limit, limit);
                }
            }
            self.weigh(j, &mut trial, false)?;
            if trial.explained >= local.explained {
                return Ok(trial);
            }
        }
        Ok(local)
    }
}

impl Local {
    pub(super) fn store(&self, j: usize, sources: &mut Sources) {
        let mut rest = &self.placements[..];
        for profiles in &mut sources.profiles {
            let own = profiles.placements.0.col_as_slice_mut(j);
            own.copy_from_slice(rest.split_off(..own.len()).unwrap_or_default());
        }
        sources
            .weights
            .0
            .row_mut(j)
            .iter_mut()
            .zip(&self.weights)
            .for_each(|(to, from)| *to = *from);
    }
}

impl Descent<'_> {
    /// Improves every slab's own parameters, and returns what they explain, less the penalties. The
    /// windows are then out of date.
    pub(super) fn update_slabs(&mut self) -> Result<f64, FitError> {
        let mut solver = SlabSolver::new(self)?;
        let locals: Vec<_> = (0..self.count())
            .map(|j| solver.improve(j, solver.current(j)))
            .collect::<Result<_, _>>()?;
        locals.iter().enumerate().for_each(|(j, local)| local.store(j, &mut self.sources));
        Ok(locals.iter().map(|local| local.explained).sum())
    }
}
