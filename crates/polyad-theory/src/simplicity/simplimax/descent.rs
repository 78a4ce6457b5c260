//! One start of SIMPLIMAX.
//!
//! The array is `H` times a basis with unit columns `aᵢ` in each moving mode. A step adds `t aⱼ` to `aᵢ` and
//! normalises, for every ordered pair. To first order that adds `-t hᵢ` to slab `j` and `t (aᵢᵀaⱼ) hᵢ` to slab `i`.

use polyad_array::random::normal_matrix;
use polyad_array::{Array, Mat, Mode};
use polyad_linalg::{
    condition_number, exact_inverse, gram, orthonormal_basis, solve_positive, unit_columns,
};
use polyad_search::{Damped, Landscape, Observation, Random, Run, Trial, damp};

use super::{SUCCESS, target::Mask};
use crate::TheoryError;

/// Along a diverging approach to an impossible target, the error falls only as the condition grows. At a true
/// solution their product is rounding error, and far below this.
const SUSPECT: f64 = 1e-8;

pub(super) struct Rotations<'a> {
    array: &'a Array,
    modes: &'a [Mode],
    /// Per moving mode, where its parameters begin. Symmetric modes share theirs.
    firsts: Vec<usize>,
    parameters: usize,
    mask: &'a Mask,
}

pub(super) struct Rotation {
    pub(super) bases: Vec<Mat<f64>>,
    pub(super) array: Array,
    zeros: Vec<usize>,
    loss: f64,
}

impl<'a> Rotations<'a> {
    pub(super) fn new(
        array: &'a Array,
        modes: &'a [Mode],
        pair: Option<[Mode; 2]>,
        mask: &'a Mask,
    ) -> Self {
        let (mut firsts, mut parameters) = (Vec::new(), 0);
        for &mode in modes {
            let twin = pair
                .filter(|pair| pair[1] == mode)
                .and_then(|pair| modes.iter().position(|&other| other == pair[0]));
            firsts.push(twin.map_or(parameters, |twin| firsts[twin]));
            let levels = array.shape()[mode.index()];
            parameters += if twin.is_some() { 0 } else { levels * (levels - 1) };
        }
        Self { array, modes, firsts, parameters, mask }
    }

    /// Returns the place of `t[i,j]` of a mode with `levels`.
    fn place(first: usize, levels: usize, i: usize, j: usize) -> usize {
        first + i * (levels - 1) + j - usize::from(j > i)
    }

    fn at(&self, bases: Vec<Mat<f64>>) -> Result<Rotation, TheoryError> {
        let inverses = bases
            .iter()
            .map(|basis| exact_inverse(basis.as_ref()))
            .collect::<Result<Vec<_>, _>>()?;
        let by: Vec<_> = self.modes.iter().copied().zip(inverses.iter().map(Mat::as_ref)).collect();
        let array = self.array.transform(&by)?.into_owned();
        let zeros = self.mask.zeros(&array);
        Ok(Rotation {
            loss: zeros.iter().map(|&offset| array.values()[offset].powi(2)).sum(),
            bases,
            array,
            zeros,
        })
    }

    /// Returns the transposed Jacobian of the entries that should be zero.
    fn jacobian(&self, at: &Rotation) -> Mat<f64> {
        let (h, strides) = (at.array.values(), at.array.strides());
        let mut jacobian = Mat::zeros(self.parameters, at.zeros.len());
        for ((mode, basis), &first) in self.modes.iter().zip(&at.bases).zip(&self.firsts) {
            let (cosines, levels, stride) =
                (gram(basis.as_ref()), basis.nrows(), strides[mode.index()]);
            for (row, &offset) in at.zeros.iter().enumerate() {
                let (own, column) = (offset / stride % levels, jacobian.col_as_slice_mut(row));
                for other in (0..levels).filter(|&other| other != own) {
                    column[Self::place(first, levels, other, own)] -=
                        h[offset - own * stride + other * stride];
                    column[Self::place(first, levels, own, other)] +=
                        cosines[(own, other)] * h[offset];
                }
            }
        }
        jacobian
    }
}

struct Descent<'r> {
    problem: &'r Rotations<'r>,
    current: Rotation,
    trial: Option<Rotation>,
    normal: Mat<f64>,
    downhill: Mat<f64>,
}

impl Descent<'_> {
    fn step(&self, ridge: f64) -> Result<(Rotation, f64), TheoryError> {
        let mut damped = self.normal.clone();
        damped.diagonal_mut().column_vector_mut().iter_mut().for_each(|x| *x += ridge);
        let t = solve_positive(damped.as_ref(), self.downhill.as_ref())?;
        let turn = |(basis, &first): (&Mat<f64>, &usize)| {
            let n = basis.nrows();
            unit_columns(
                (basis
                    * Mat::from_fn(n, n, |j, i| {
                        if i == j { 1.0 } else { t[(Rotations::place(first, n, i, j), 0)] }
                    }))
                .as_ref(),
            )
        };
        let gain = (t.transpose() * &self.downhill)[(0, 0)] + ridge * t.squared_norm_l2();
        Ok((
            self.problem.at(self
                .current
                .bases
                .iter()
                .zip(&self.problem.firsts)
                .map(turn)
                .collect())?,
            gain,
        ))
    }
}

impl Damped for Descent<'_> {
    type Error = TheoryError;

    fn linearize(&mut self) -> Result<(), TheoryError> {
        let (jacobian, Rotation { array, zeros, .. }) =
            (self.problem.jacobian(&self.current), &self.current);
        self.downhill =
            &jacobian * Mat::from_fn(zeros.len(), 1, |row, _| -array.values()[zeros[row]]);
        self.normal = gram(jacobian.transpose());
        Ok(())
    }

    /// The damping is in proportion to the loss, so that convergence to exact zeros stays quadratic although some
    /// transformations leave the array as it is.
    fn try_step(&mut self, damping: f64) -> Result<Trial, TheoryError> {
        let (trial, gain) =
            self.step(100.0 * damping * self.current.loss + 1e-15 * (1.0 + damping)).ok().unzip();
        self.trial = trial;
        let loss = self.trial.as_ref().map_or(f64::INFINITY, |trial| trial.loss);
        Ok(Trial {
            observation: Observation::of(loss),
            predicted_gain: gain.unwrap_or(self.current.loss),
        })
    }

    fn accept(&mut self) {
        if let Some(trial) = self.trial.take() {
            self.current = trial;
        }
    }
}

impl Landscape for Rotations<'_> {
    type Point = Rotation;
    type Error = TheoryError;

    fn explore(
        &self,
        _: usize,
        random: &mut Random,
        run: &mut Run<'_>,
    ) -> Result<Rotation, TheoryError> {
        let mut bases: Vec<Mat<f64>> = Vec::new();
        for (mode, first) in self.modes.iter().zip(&self.firsts) {
            let levels = self.array.shape()[mode.index()];
            let twin = self
                .firsts
                .iter()
                .zip(&bases)
                .find(|(other, basis)| *other == first && basis.nrows() == levels);
            let basis = twin.map_or_else(
                || orthonormal_basis(normal_matrix(random, levels, levels).as_ref()),
                |(_, basis)| Ok(basis.clone()),
            );
            bases.push(basis?);
        }
        self.refine(self.at(bases)?, run)
    }

    fn refine(&self, start: Rotation, run: &mut Run<'_>) -> Result<Rotation, TheoryError> {
        run.advance(Observation::of(start.loss));
        let mut descent = Descent {
            problem: self,
            current: start,
            trial: None,
            normal: Mat::new(),
            downhill: Mat::new(),
        };
        damp(&mut descent, run, usize::MAX)?;
        let end = descent.current;
        if end.loss < SUCCESS {
            let conditions = end.bases.iter().map(|basis| condition_number(basis.as_ref()));
            if end.loss.sqrt().max(f64::EPSILON) * conditions.product::<Result<f64, _>>()? > SUSPECT
            {
                run.correct_loss(10.0 * SUCCESS);
            }
        }
        Ok(end)
    }

    fn resolution(&self) -> f64 {
        1e-24
    }
}
