//! The global search for each slab's shifts.
//!
//! Up to three sources are tried jointly at all points of a grid, with their weights solved exactly and the
//! other sources subtracted. The winner is only a proposal: it replaces the slab's placements if, after a
//! step of each, it explains more under the model itself.

use polyad_array::random::uniform;
use polyad_array::shift::Mixing;
use polyad_linalg::kernel::{Triples, add_scaled, multiply};
use polyad_linalg::{Mat, orthonormal_basis, product};
use polyad_search::Random;

use super::descent::Descent;
use super::slab::{Local, SlabSolver};
use crate::FitError;

/// The most grid points per source when one, two or three are tried jointly. A wider range of shifts gets
/// a coarser grid, which a search of each source alone then refines.
const GRID_POINTS: [usize; 3] = [441, 64, 21];

/// One source's trial shifts, and its windows there.
struct Atoms {
    source: usize,
    shifts: Vec<Vec<f64>>,
    windows: Mat<f64>,
}

impl Descent<'_> {
    /// Searches and steps every slab, trying `jointly` sources at a time. Where that is not all of them, a
    /// slab can be trapped, so it is also searched from this many random placements.
    pub(super) fn scan(
        &mut self,
        jointly: usize,
        restarts: usize,
        random: &mut Random,
    ) -> Result<(), FitError> {
        self.refresh()?;
        let mut solver = SlabSolver::new(self)?;
        let mut locals: Vec<_> = (0..self.count())
            .map(|j| solver.improve(j, solver.current(j)))
            .collect::<Result<_, _>>()?;
        let steps = if restarts > 0 { 3 } else { 1 };
        self.scan_once(&mut solver, &mut locals, jointly, steps, random)?;
        let size = self.sources.profiles[0].placement_size();
        for _ in 0..restarts {
            let mut rivals = locals.clone();
            for (j, rival) in rivals.iter_mut().enumerate() {
                let shifts = rival.placements.iter_mut().step_by(size).take(self.moving(0));
                shifts.for_each(|shift| {
                    *shift = (0.7 * self.form.bound * uniform(random, -1.0, 1.0)).trunc()
                });
                *rival = solver.improve_by(steps, j, std::mem::take(rival))?;
            }
            self.scan_once(&mut solver, &mut rivals, jointly, steps, random)?;
            for (j, (local, rival)) in locals.iter_mut().zip(rivals).enumerate() {
                challenge(&mut solver, j, local, rival, steps)?;
            }
        }
        locals.iter().enumerate().for_each(|(j, local)| local.store(j, &mut self.sources));
        Ok(())
    }

    fn scan_once(
        &self,
        solver: &mut SlabSolver<'_>,
        locals: &mut [Local],
        jointly: usize,
        steps: usize,
        random: &mut Random,
    ) -> Result<(), FitError> {
        let mut first = 0;
        for (side, profiles) in self.sources.profiles.iter().enumerate() {
            let size = profiles.placement_size();
            for set in self.sets(side, jointly, random) {
                let atoms: Vec<_> =
                    set.iter().map(|&r| self.atoms(side, r, set.len(), random)).collect();
                let winners = self.winners(side, &atoms, locals)?;
                for (j, (local, winner)) in locals.iter_mut().zip(winners).enumerate() {
                    let mut proposal = local.clone();
                    for (atoms, &at) in atoms.iter().zip(winner.iter().flatten()) {
                        proposal.placements[first + atoms.source * size..][..profiles.window.len()]
                            .copy_from_slice(&atoms.shifts[at]);
                    }
                    challenge(solver, j, local, proposal, steps)?;
                }
            }
            if self.form.synchronous {
                self.scan_together(solver, side, first, locals, random)?;
            }
            first += profiles.rank() * size;
        }
        Ok(())
    }

    /// Returns the sets of sources to try, in turn.
    fn sets(&self, side: usize, jointly: usize, random: &mut Random) -> Vec<Vec<usize>> {
        let profiles = &self.sources.profiles[side];
        let (rank, size) = (profiles.rank(), jointly.min(profiles.rank()));
        if self.form.synchronous || self.moving(side) == 0 {
            return Vec::new();
        }
        let mut draw = |first: usize| {
            let mut keyed: Vec<_> = (0..rank)
                .map(|r| (if r == first { -1.0 } else { uniform(random, 0.0, 1.0) }, r))
                .collect();
            keyed.sort_by(|a, b| a.0.total_cmp(&b.0));
            keyed.iter().take(size).map(|&(_, r)| r).collect()
        };
        let mut sets: Vec<_> = (0..if size == rank { 1 } else { rank }).map(&mut draw).collect();
        if self.grid_step(side, size) > self.grid_step(side, 1) {
            sets.extend((0..self.moving(side)).map(|r| vec![r]));
        }
        sets
    }

    fn grid_step(&self, side: usize, jointly: usize) -> usize {
        let per_direction = (GRID_POINTS[jointly - 1] as f64)
            .powf(1.0 / self.sources.profiles[side].window.len() as f64);
        ((2.0 * self.form.bound.floor() + 1.0) / per_direction.round()).ceil() as usize
    }

    fn atoms(&self, side: usize, source: usize, jointly: usize, random: &mut Random) -> Atoms {
        let (profiles, step) = (&self.sources.profiles[side], self.grid_step(side, jointly));
        let reach = if source < self.moving(side) { self.form.bound as isize } else { 0 };
        let mut shifts = vec![Vec::new()];
        for _ in &profiles.window {
            let first = (uniform(random, 0.0, step as f64) as isize - reach).min(reach);
            let along = |head: &Vec<f64>| {
                (first..=reach)
                    .step_by(step)
                    .map(|shift| [&head[..], &[shift as f64]].concat())
                    .collect::<Vec<_>>()
            };
            shifts = shifts.iter().flat_map(along).collect();
        }
        let (mut windows, mut placement) =
            (Mat::zeros(profiles.cells(), shifts.len()), vec![0.0; profiles.placement_size()]);
        for (at, shift) in shifts.iter().enumerate() {
            placement[..shift.len()].copy_from_slice(shift);
            profiles.sample(
                source,
                &placement,
                None,
                windows.col_as_slice_mut(at),
                &mut Vec::new(),
            );
        }
        Atoms { source, shifts, windows }
    }

    /// Returns, per slab, the best atom of each source.
    ///
    /// The inner products of the atoms must be the same for all slabs. They are, where each source has one
    /// weight and shared columns. Any other model is searched as if its weights were all free, in an
    /// orthonormal basis of the slab's columns.
    fn winners(
        &self,
        side: usize,
        atoms: &[Atoms],
        locals: &[Local],
    ) -> Result<Vec<Option<Vec<usize>>>, FitError> {
        let mut sources = self.sources.clone();
        locals.iter().enumerate().for_each(|(j, local)| local.store(j, &mut sources));
        let (profiles, count, (shared, shared_gram)) =
            (&sources.profiles[side], self.count(), self.columns()?);
        let single = sources.mixing == Mixing::Diagonal && sources.profiles.len() == 1;
        let shared_probes =
            if single { shared.clone() } else { orthonormal_basis(shared.as_ref())? };
        let (cells, mut targets) = (profiles.cells(), Mat::new());
        let absent: Vec<_> =
            (0..profiles.rank()).filter(|&r| atoms.iter().all(|own| own.source != r)).collect();
        for j in 0..count {
            let own = (sources.profiles.len() == 2).then(|| sources.profiles[1 - side].of_slab(j));
            let own_probes = own.as_ref().map(|own| orthonormal_basis(own.as_ref())).transpose()?;
            let probes = own_probes.as_ref().unwrap_or(&shared_probes);
            targets.resize_with(cells * count, probes.ncols(), |_, _| 0.0);
            multiply(targets.subrows_mut(j * cells, cells), self.slab(side, j), probes.as_ref());
            if !absent.is_empty() {
                let (windows, link) = (profiles.of_slab(j), sources.link(j));
                let overlap =
                    product(own.as_ref().unwrap_or(&shared).transpose(), probes.as_ref())?;
                let amounts = product(
                    if side == 0 { link.as_ref() } else { link.transpose() },
                    overlap.as_ref(),
                )?;
                for (&r, c) in absent.iter().flat_map(|r| (0..probes.ncols()).map(move |c| (r, c)))
                {
                    add_scaled(
                        &mut targets.col_as_slice_mut(c)[j * cells..][..cells],
                        -amounts[(r, c)],
                        windows.col_as_slice(r),
                    );
                }
            }
        }

        let channels = if single { 1 } else { targets.ncols() };
        let set = |slot: usize| (slot + atoms.len()).checked_sub(3).map(|at| &atoms[at]);
        let size = |slot: usize| set(slot).map_or(1, |own| own.shifts.len());
        let across =
            |a: &Atoms, b: &Atoms| if single { shared_gram[(a.source, b.source)] } else { 1.0 };
        let squares = |slot: usize| {
            let of = |own: &Atoms| {
                own.windows
                    .col_iter()
                    .map(|atom| atom.squared_norm_l2() * across(own, own) * (1.0 + self.ridge))
                    .collect()
            };
            set(slot).map_or(vec![0.0], of)
        };
        let crossed = |[a, b]: [usize; 2]| match (set(a), set(b)) {
            (Some(a), Some(b)) => a.windows.transpose() * &b.windows * across(a, b),
            _ => Mat::zeros(size(a), size(b)),
        };
        let rhs = |slot: usize| {
            let mut rhs = Mat::zeros(count * channels, size(slot));
            for (own, channel) in
                set(slot).iter().flat_map(|own| (0..channels).map(move |channel| (own, channel)))
            {
                let target = targets.col_as_slice(if single { own.source } else { channel });
                let slabs = polyad_linalg::MatRef::from_row_major_slice(target, count, cells);
                multiply(rhs.subrows_mut(channel * count, count), slabs, own.windows.as_ref());
            }
            rhs
        };
        let triples = Triples {
            squares: [0, 1, 2].map(squares),
            crossed: [[1, 0], [2, 0], [2, 1]].map(crossed),
            rhs: [0, 1, 2].map(rhs),
            channels,
            positive: single && self.form.positive_weights,
        };
        Ok(triples
            .best()
            .into_iter()
            .map(|winner| Some(winner?[3 - atoms.len()..].to_vec()))
            .collect())
    }

    /// With one shift for all sources the grid is small, and each point is judged by the model itself.
    fn scan_together(
        &self,
        solver: &mut SlabSolver<'_>,
        side: usize,
        first: usize,
        locals: &mut [Local],
        random: &mut Random,
    ) -> Result<(), FitError> {
        let (size, grid) =
            (self.sources.profiles[side].placement_size(), self.atoms(side, 0, 2, random).shifts);
        for (j, local) in locals.iter_mut().enumerate() {
            let (mut trial, mut best) = (local.clone(), local.clone());
            for shift in &grid {
                (0..self.moving(side)).for_each(|r| {
                    trial.placements[first + r * size..][..shift.len()].copy_from_slice(shift)
                });
                solver.weigh(j, &mut trial, false)?;
                if trial.explained > best.explained {
                    best.clone_from(&trial);
                }
            }
            *local = best;
        }
        Ok(())
    }
}

fn challenge(
    solver: &mut SlabSolver<'_>,
    j: usize,
    local: &mut Local,
    proposal: Local,
    steps: usize,
) -> Result<(), FitError> {
    if proposal.placements.iter().zip(&local.placements).any(|(new, old)| (new - old).abs() > 0.75)
    {
        let proposal = solver.improve_by(steps, j, proposal)?;
        if proposal.explained > local.explained {
            *local = proposal;
        }
    }
    Ok(())
}
