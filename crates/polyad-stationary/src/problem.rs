//! An objective that has been checked: its data in safe units, and where its loadings may lie.

use std::ops::Range;

use polyad_array::{Array, ArrayError, ArrayView, Constraint, CpModel, Level, Matrix, Mode};
use polyad_linalg::kernel::{dot, norm, scale, sum_of_squares};
use polyad_linalg::{Mat, column_space, polar_factor, vectorize};

use crate::{Objective, StationaryError};

/// The contractions may hold this many numbers, or eight times the array's.
const MOST_VALUES: f64 = (1 << 26) as f64;

/// A mode with this many levels is worth eliminating before the last, since it holds most variables.
const LONG_MODE: usize = 1024;

/// Where one mode's loadings may lie.
#[derive(Clone, Default)]
pub(crate) struct Domain {
    pub(crate) non_negative: bool,
    pub(crate) orthonormal: bool,
    pub(crate) fixed: bool,
    /// The entries that are always zero, column by column.
    pub(crate) zeros: Vec<bool>,
    /// An orthonormal basis.
    pub(crate) subspace: Option<Mat<f64>>,
    unobserved: Vec<bool>,
}

/// With missing cells or weights: the weights, zero where missing, and the cells times them.
pub(crate) struct Uneven {
    weights: Array,
    /// The weights with one level in each mode along which they do not vary, as scatter does not along samples.
    pub(crate) pattern: Array,
    pub(crate) weighted_cells: Array,
}

pub(crate) struct Problem<'a> {
    pub(crate) objective: &'a Objective<'a>,
    /// The data divided by `unit`.
    cells: ArrayView<'a>,
    pub(crate) uneven: Option<Uneven>,
    pub(crate) unit: f64,
    /// What a loss is multiplied by to be in the caller's units.
    pub(crate) loss_unit: f64,
    /// The weighted sum of squares of `cells`.
    pub(crate) total: f64,
    pub(crate) domains: Vec<Domain>,
    pub(crate) eliminated: Mode,
    /// The modes that the eliminated loss depends on, with their places in a vector of variables.
    pub(crate) variables: Vec<(Mode, Range<usize>)>,
}

impl<'a> Problem<'a> {
    pub(crate) fn new(objective: &'a Objective<'a>, rank: usize) -> Result<Self, StationaryError> {
        let (data, shape) = (&objective.data, objective.data.shape());
        let domains = domains(objective, rank)?;
        let is_tied = |mode: &Mode| objective.tied.is_some_and(|pair| pair.contains(mode));
        let eliminable = |mode: &Mode| {
            let domain = &domains[mode.index()];
            !(is_tied(mode) || domain.orthonormal || domain.fixed || domain.subspace.is_some())
        };
        let longest = Mode::all(shape.len())
            .filter(eliminable)
            .max_by_key(|mode| shape[mode.index()] / LONG_MODE);
        let eliminated = longest.ok_or_else(|| {
            StationaryError::OutOfReach(
                "the mode to eliminate must be free, non-negative or partly zero".into(),
            )
        })?;
        let mut problem = Self {
            objective,
            cells: data.view(),
            uneven: None,
            unit: 1.0,
            loss_unit: 1.0,
            total: sum_of_squares(data.values()),
            domains,
            eliminated,
            variables: Vec::new(),
        };
        let uneven = problem.total.is_nan() || objective.weights.is_some();
        require_room(shape, if uneven { rank * (rank + 3) / 2 } else { rank })?;
        if uneven || !(1e-40..1e40).contains(&problem.total) {
            problem.rescale(uneven)?;
        }
        for mode in Mode::all(shape.len()) {
            let follows = objective.tied.is_some_and(|pair| pair[1] == mode);
            if mode != eliminated && !follows && !problem.domains[mode.index()].fixed {
                let first = problem.dimension();
                problem.variables.push((mode, first..first + shape[mode.index()] * rank));
            }
        }
        Ok(problem)
    }

    fn rescale(&mut self, uneven: bool) -> Result<(), StationaryError> {
        let given = self.objective.weights.as_ref();
        given.map_or(Ok(()), |weights| self.cells.mask(weights))?;
        let weight_unit = given.map_or(Ok(1.0), ArrayView::largest_weight)?;
        self.unit = Some(self.cells.magnitude()?)
            .filter(|&unit| unit > 0.0)
            .ok_or(StationaryError::NoData)?;
        self.loss_unit = self.unit * weight_unit * self.unit;
        let mut weights = self.cells.map(|x| f64::from(!x.is_nan()));
        self.cells = self.cells.map(|x| if x.is_nan() { 0.0 } else { x / self.unit });
        if let Some(given) = given.map(|given| given.in_order(weights.order())) {
            weights
                .values_mut()
                .iter_mut()
                .zip(given.values())
                .for_each(|(w, given)| *w *= given / weight_unit);
        }
        let mut each = weights.values().iter();
        let weighted_cells = self.cells.map(|x| each.next().map_or(x, |w| w * x));
        self.total = dot(self.cells.values(), weighted_cells.values());
        if uneven {
            self.hold_unobserved(&weights)?;
            self.uneven = Some(Uneven {
                pattern: without_repeats(weights.clone())?,
                weights,
                weighted_cells,
            });
        }
        Ok(())
    }

    /// The loadings of a level without cells do not enter the loss, so they are no variables.
    fn hold_unobserved(&mut self, weights: &Array) -> Result<(), ArrayError> {
        for (mode, domain) in Mode::all(weights.modes()).zip(&mut self.domains) {
            let lanes = weights.lanes(mode)?;
            domain.unobserved.fill(true);
            for (run, level) in
                weights.values().chunks_exact(lanes.inner).zip((0..lanes.levels).cycle())
            {
                domain.unobserved[level] =
                    domain.unobserved[level] && run.iter().all(|&w| w == 0.0);
            }
        }
        if let Some([first, second]) = self.objective.tied.map(|pair| pair.map(Mode::index)) {
            let both = self.domains[first].unobserved.iter().zip(&self.domains[second].unobserved);
            let both: Vec<_> = both.map(|(a, b)| a & b).collect();
            (self.domains[first].unobserved, self.domains[second].unobserved) =
                (both.clone(), both);
        }
        for domain in self.domains.iter_mut().filter(|domain| domain.subspace.is_none()) {
            domain
                .zeros
                .iter_mut()
                .zip(domain.unobserved.iter().cycle())
                .for_each(|(zero, unseen)| *zero |= unseen);
        }
        Ok(())
    }

    /// Returns the number of variables.
    pub(crate) fn dimension(&self) -> usize {
        self.variables.last().map_or(0, |(_, span)| span.end)
    }

    pub(crate) fn weighted_cells(&self) -> &ArrayView<'a> {
        self.uneven.as_ref().map_or(&self.cells, |uneven| &uneven.weighted_cells)
    }

    pub(crate) fn loss(&self, model: &CpModel) -> Result<f64, ArrayError> {
        model.loss(&self.cells, self.uneven.as_ref().map(|uneven| &uneven.weights))
    }

    /// Converts a caller's model to unit columns that keep the constraints, with its sizes in the eliminated mode.
    pub(crate) fn adopt(&self, given: &CpModel) -> Result<CpModel, StationaryError> {
        ArrayError::require_shape(
            "the shape of the loadings' model",
            self.cells.shape(),
            given.shape(),
        )?;
        self.objective.require_feasible(given)?;
        let (mut model, sizes) = (given.with_missing_as_zero(), given.weights());
        for (mode, domain) in given.modes().zip(&self.domains) {
            let lacks =
                |&i: &usize| !given.factor(mode).row(i).is_all_finite() && !domain.unobserved[i];
            if let Some(level) = (0..domain.unobserved.len()).find(lacks) {
                return Err(ArrayError::LoadingNotFinite(Level::new(mode, level)).into());
            }
        }
        for (mode, domain) in given.modes().zip(&self.domains) {
            for column in model.columns_mut(mode).filter(|_| domain.subspace.is_none()) {
                column
                    .iter_mut()
                    .zip(&domain.unobserved)
                    .filter(|(_, unseen)| **unseen)
                    .for_each(|(x, _)| *x = 0.0);
            }
        }
        let sizes = if self.uneven.is_some() { model.weights() } else { sizes };
        given.modes().for_each(|mode| model.columns_mut(mode).for_each(normalize));
        if let Some([first, second]) = self.objective.tied {
            let signs: Vec<_> = model
                .columns(first)
                .zip(model.columns(second))
                .map(|(a, b)| dot(a, b).signum())
                .collect();
            for mode in [second, self.eliminated] {
                model.columns_mut(mode).zip(&signs).for_each(|(column, &sign)| scale(column, sign));
            }
        }
        let mut restored = self.restore(model)?;
        restored
            .columns_mut(self.eliminated)
            .zip(sizes)
            .for_each(|(column, size)| scale(column, size / self.unit));
        Ok(restored)
    }

    /// Returns the nearest loadings that keep the constraints.
    pub(crate) fn restore(&self, mut model: CpModel) -> Result<CpModel, StationaryError> {
        for (mode, domain) in model.modes().zip(&self.domains).filter(|(_, domain)| !domain.fixed) {
            let span = model.span(mode);
            for (x, &zero) in model.parameters_mut()[span].iter_mut().zip(&domain.zeros) {
                *x = if zero || (domain.non_negative && *x < 0.0) { 0.0 } else { *x };
            }
            if let Some(basis) = &domain.subspace {
                model.set_factor(
                    mode,
                    (basis * (basis.transpose() * model.factor(mode))).as_ref(),
                )?;
            }
            if mode != self.eliminated {
                model.columns_mut(mode).for_each(normalize);
            }
            if domain.orthonormal {
                model.set_factor(mode, polar_factor(model.factor(mode))?.as_ref())?;
            }
        }
        if let Some([first, second]) = self.objective.tied {
            let (from, to) = (model.span(first), model.span(second).start);
            model.parameters_mut().copy_within(from, to);
        }
        Ok(model)
    }

    /// Converts a model back to the caller's units.
    pub(crate) fn release(&self, mut model: CpModel) -> CpModel {
        model.columns_mut(self.eliminated).for_each(|column| scale(column, self.unit));
        model
    }
}

fn without_repeats(mut weights: Array) -> Result<Array, ArrayError> {
    for mode in weights.order().fastest_first(weights.modes()).rev().map(Mode::new) {
        let lanes = weights.lanes(mode)?;
        let repeats = |block: &[f64]| block[lanes.inner..] == block[..block.len() - lanes.inner];
        if weights.values().chunks_exact(lanes.block()).all(repeats) {
            weights = weights.select(mode, &[0])?;
        }
    }
    Ok(weights)
}

fn normalize(column: &mut [f64]) {
    let length = norm(column);
    column.iter_mut().filter(|_| length > 0.0).for_each(|x| *x /= length);
}

fn domains(objective: &Objective<'_>, rank: usize) -> Result<Vec<Domain>, StationaryError> {
    let (shape, out_of_reach) =
        (objective.data.shape(), |why: String| Err(StationaryError::OutOfReach(why)));
    if shape.len() < 3 {
        return out_of_reach(format!(
            "three or more modes are needed, and the array has {}",
            shape.len()
        ));
    }
    if let Some([first, second]) = objective.tied
        && (first == second
            || shape[first.within(shape.len())?] != shape[second.within(shape.len())?])
    {
        return out_of_reach(format!("modes {first} and {second} must be two modes of one length"));
    }
    let free = |&levels: &usize| Domain {
        zeros: vec![false; levels * rank],
        unobserved: vec![false; levels],
        ..Domain::default()
    };
    let mut domains: Vec<_> = shape.iter().map(free).collect();
    let concerned = |mode: Mode| {
        objective.tied.filter(|pair| pair.contains(&mode)).map_or(vec![mode], Vec::from)
    };
    for (mode, constraint) in &objective.constraints {
        let (levels, name) = (shape[mode.within(shape.len())?], constraint.name());
        let mut others =
            objective.constraints.iter().filter(|(other, _)| concerned(*mode).contains(other));
        if let Some((_, other)) = others.find(|(_, other)| !other.combines_with(constraint)) {
            return out_of_reach(format!("mode {mode} cannot be both {name} and {}", other.name()));
        }
        for twin in concerned(*mode) {
            let domain = &mut domains[twin.index()];
            match constraint {
                Constraint::NonNegative => domain.non_negative = true,
                Constraint::Orthogonal if rank <= levels => domain.orthonormal = true,
                Constraint::Orthogonal => {
                    return Err(StationaryError::Infeasible { mode: *mode, what: name.into() });
                }
                Constraint::Fixed(_) => domain.fixed = true,
                Constraint::Zeros(Matrix(pattern)) => {
                    ArrayError::require_shape(
                        "the pattern of zeros",
                        &[levels, rank],
                        &[pattern.nrows(), pattern.ncols()],
                    )?;
                    domain.zeros = vectorize(pattern.as_ref()).iter().map(|&x| x == 0.0).collect();
                }
                Constraint::Subspace(Matrix(span)) => {
                    ArrayError::require_shape(
                        "the length of the subspace's columns",
                        &[levels],
                        &[span.nrows()],
                    )?;
                    domain.subspace = Some(column_space(span.as_ref())?);
                }
                _ => return out_of_reach(format!("the curvature is not known for a {name} mode")),
            }
        }
    }
    Ok(domains)
}

/// Each pair of modes keeps `matrices` matrices, and each pass over the array leaves as many slabs.
fn require_room(shape: &[usize], matrices: usize) -> Result<(), StationaryError> {
    let mut lengths: Vec<_> = shape.iter().map(|&levels| levels as f64).collect();
    lengths.sort_by(|a, b| b.total_cmp(a));
    let cells: f64 = lengths.iter().product();
    let values = matrices as f64 * lengths[..3].iter().map(|levels| cells / levels).sum::<f64>();
    if values > MOST_VALUES.max(8.0 * cells) {
        let gigabytes = 8e-9 * values;
        return Err(StationaryError::OutOfReach(format!(
            "the second derivatives would take {gigabytes:.1} GB"
        )));
    }
    Ok(())
}
