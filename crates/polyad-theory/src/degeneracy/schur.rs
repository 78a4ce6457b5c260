//! The generalized Schur solution of an array with two slices.

use polyad_array::random::normal_matrix;
use polyad_array::{ArrayView, CpModel, Mat, MatMut, MatRef, Mode};
use polyad_linalg::{
    LinalgError, Pencil, ReborrowMut, exact_inverse, orthonormal_basis, vectorize,
};
use polyad_search::{
    Alternating, Landscape, Observation, Random, Run, Search, Stopping, accelerate,
};

use super::connected;
use crate::TheoryError;
use crate::complete::{normalized, slices};

/// Ratios of the diagonals count as equal within this angle. They settle to about the root of the tolerance.
const SAME_RATIO: f64 = 1e-3;

/// The best `Xₖ ≈ Q Rₖ Zᵀ`, with orthonormal `Q` and `Z` and upper triangular `Rₖ`.
///
/// These arrays are the closure of those of CP. So the solution always exists, and its loss is the infimum of
/// CP's, whether or not CP reaches it.
///
/// # References
///
/// Stegeman & De Lathauwer (2009), *SIAM J. Matrix Anal. Appl.* 30(4), 1614–1638.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Schur {
    /// The modes of `Q`, of `Z` and of the two slices.
    pub modes: [Mode; 3],
    /// `Q`.
    pub left: Mat<f64>,
    /// `Z`.
    pub right: Mat<f64>,
    /// `R₁` and `R₂`.
    pub triangles: [Mat<f64>; 2],
    /// The residual sum of squares.
    pub loss: f64,
    /// The percentage of the array's sum of squares that it explains.
    pub explained_percent: f64,
    /// The groups of columns that CP can only approach, by as many diverging components. They share a ratio of
    /// the two diagonals.
    pub diverging: Vec<Vec<usize>>,
    /// The equal CP model, if there is one.
    pub cp: Option<CpModel>,
}

impl Schur {
    /// Fits `rank` columns from 20 or more starts. The slices are along the last mode of length 2.
    ///
    /// # Errors
    ///
    /// If the array is not complete with three modes, none has length 2, or `rank` is 0 or above another's length.
    pub fn fit(array: &ArrayView<'_>, rank: usize) -> Result<Self, TheoryError> {
        let (unit, length) = normalized(array)?;
        let levels = |mode: Mode| array.shape()[mode.index()];
        let orders = [[0, 1, 2], [0, 2, 1], [1, 2, 0]].map(|order| order.map(Mode::new));
        let suits = |&[a, b, c]: &[Mode; 3]| {
            levels(c) == 2 && (1..=levels(a).min(levels(b))).contains(&rank)
        };
        let modes = orders.into_iter().find(suits).ok_or_else(|| {
            TheoryError::InvalidSetting(
                "the Schur solution needs two slices, and a rank from 1 to their shorter side"
                    .into(),
            )
        })?;
        let problem = Triangularisation { slices: &slices(&unit, modes[2])?, rank };
        let stopping = Stopping { absolute: 1e-30, ..Stopping::relative(1e-14) };
        let best = Search { automatic_starts: 20..=100, stopping, ..Search::default() }
            .run(&problem)?
            .best;
        let [left, right] = problem.parts(&best.point).map(|part| part.to_owned());
        let triangles = problem.triangles(left.as_ref(), right.as_ref());
        let mut schur = Self {
            modes,
            left,
            right,
            triangles: triangles.clone().map(|triangle| triangle * length),
            loss: best.loss * length * length,
            explained_percent: 100.0 * (1.0 - best.loss),
            diverging: Vec::new(),
            cp: None,
        };
        let angle = |r: usize| triangles[1][(r, r)].atan2(triangles[0][(r, r)]);
        let repeated = connected(rank, |r, s| (angle(r) - angle(s)).sin().abs() < SAME_RATIO);
        schur.cp = schur
            .to_cp(&triangles, if repeated.is_empty() { f64::INFINITY } else { 1e2 })
            .ok()
            .flatten();
        schur.diverging = if schur.cp.is_some() { Vec::new() } else { repeated };
        Ok(schur)
    }

    /// Diagonalises the triangles. A repeated ratio allows that only if its eigenvectors stay well apart.
    fn to_cp(
        &self,
        triangles: &[Mat<f64>; 2],
        worst_condition: f64,
    ) -> Result<Option<CpModel>, TheoryError> {
        let form = Pencil::new(triangles[0].as_ref(), triangles[1].as_ref())?.block_diagonal()?;
        if form.complex_pairs > 0
            || polyad_linalg::condition_number(form.right.as_ref())? > worst_condition
        {
            return Ok(None);
        }
        let diagonals = self
            .triangles
            .each_ref()
            .map(|triangle| form.left.transpose() * triangle * &form.right);
        let mut factors = [Mat::new(), Mat::new(), Mat::new()];
        factors[self.modes[0].index()] = &self.left * exact_inverse(form.left.transpose())?;
        factors[self.modes[1].index()] = &self.right * exact_inverse(form.right.transpose())?;
        factors[self.modes[2].index()] =
            Mat::from_fn(2, self.left.ncols(), |k, r| diagonals[k][(r, r)]);
        Ok(Some(CpModel::new(&factors)?))
    }
}

/// A point is `Q` and then `Z`, column by column.
#[derive(Clone, Copy)]
struct Triangularisation<'a> {
    slices: &'a [Mat<f64>],
    rank: usize,
}

impl Triangularisation<'_> {
    fn parts<'p>(&self, point: &'p [f64]) -> [MatRef<'p, f64>; 2] {
        let (left, right) = point.split_at(self.slices[0].nrows() * self.rank);
        [left, right]
            .map(|part| MatRef::from_column_major_slice(part, part.len() / self.rank, self.rank))
    }

    fn triangles(&self, left: MatRef<'_, f64>, right: MatRef<'_, f64>) -> [Mat<f64>; 2] {
        let upper = |square: Mat<f64>| {
            Mat::from_fn(self.rank, self.rank, |i, j| if i <= j { square[(i, j)] } else { 0.0 })
        };
        [0, 1].map(|k| upper(left.transpose() * &self.slices[k] * right))
    }

    /// Extends `own` by the directions that the slices map `other` to. No rotation gains from any further one.
    fn widen(&self, own: MatRef<'_, f64>, images: [Mat<f64>; 2]) -> Result<Mat<f64>, LinalgError> {
        let blocks = [own, images[0].as_ref(), images[1].as_ref()];
        orthonormal_basis(
            Mat::from_fn(own.nrows(), 3 * self.rank, |i, j| {
                blocks[j / self.rank][(i, j % self.rank)]
            })
            .as_ref(),
        )
    }
}

/// Turns rows `gains` and `loses` of every matrix, so that row `gains` of the first two is largest on `columns`.
fn turn(
    matrices: &mut [MatMut<'_, f64>; 3],
    [gains, loses]: [usize; 2],
    columns: std::ops::Range<usize>,
) {
    let pairs = matrices[..2]
        .iter()
        .flat_map(|m| columns.clone().map(move |c| (m[(gains, c)], m[(loses, c)])));
    let (x, y) = pairs.fold((0.0, 0.0), |(x, y), (a, b)| (x + a * a - b * b, y + 2.0 * a * b));
    let (sin, cos) = (0.5 * f64::atan2(y, x)).sin_cos();
    for matrix in matrices {
        for mut column in matrix.rb_mut().col_iter_mut() {
            let (a, b) = (column[gains], column[loses]);
            (column[gains], column[loses]) = (cos * a + sin * b, cos * b - sin * a);
        }
    }
}

impl Alternating for Triangularisation<'_> {
    type Error = TheoryError;

    /// Takes the best plane rotation of every pair of rows and of columns.
    fn sweep(&mut self, point: &mut [f64]) -> Result<Observation, TheoryError> {
        let ([q, z], rank) = (self.parts(point), self.rank);
        let mut left = self.widen(q, [0, 1].map(|k| &self.slices[k] * z))?;
        let mut right = self.widen(z, [0, 1].map(|k| self.slices[k].transpose() * q))?;
        let [mut first, mut second] = [0, 1].map(|k| left.transpose() * &self.slices[k] * &right);
        for i in 0..rank {
            let mut rows = [first.as_mut(), second.as_mut(), left.as_mut().transpose_mut()];
            (i + 1..rows[0].nrows()).for_each(|j| turn(&mut rows, [i, j], i..j.min(rank)));
            let mut columns =
                [&mut first, &mut second, &mut right].map(|matrix| matrix.as_mut().transpose_mut());
            (i + 1..rank).for_each(|j| turn(&mut columns, [j, i], i + 1..j + 1));
            (rank..columns[0].nrows()).for_each(|j| turn(&mut columns, [i, j], 0..i + 1));
        }
        let (q, z) = (left.subcols(0, rank), right.subcols(0, rank));
        point.copy_from_slice(&[vectorize(q), vectorize(z)].concat());
        let residual = |(slice, triangle): (&Mat<f64>, Mat<f64>)| {
            (slice - q * triangle * z.transpose()).squared_norm_l2()
        };
        Ok(Observation::of(self.slices.iter().zip(self.triangles(q, z)).map(residual).sum()))
    }
}

impl Landscape for Triangularisation<'_> {
    type Point = Vec<f64>;
    type Error = TheoryError;

    fn explore(
        &self,
        _: usize,
        random: &mut Random,
        run: &mut Run<'_>,
    ) -> Result<Vec<f64>, TheoryError> {
        let (rows, columns) = self.slices[0].shape();
        self.refine(vectorize(normal_matrix(random, rows + columns, self.rank).as_ref()), run)
    }

    fn refine(&self, mut point: Vec<f64>, run: &mut Run<'_>) -> Result<Vec<f64>, TheoryError> {
        accelerate(&mut { *self }, &mut point, run, usize::MAX)?;
        Ok(point)
    }

    fn resolution(&self) -> f64 {
        1e-14
    }
}
