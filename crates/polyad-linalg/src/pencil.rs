//! Two square matrices at once (Tendeiro 2010, section 1.6).

use std::f64::consts::PI;

use faer::linalg::solvers::Solve;
use faer::{Col, Mat, MatRef, c64};

use crate::error::{LinalgError, require_shapes};
use crate::products::{product, unit_columns};
use crate::spectrum::{ROUNDING, Svd, condition_number, symmetric_eigen};
use crate::subspace::exact_inverse;

const NAME: &str = "the eigenvalues of a pencil";

/// Rounding splits a double eigenvalue by about 1e-8. Eigenvalues this close count as one.
const SAME: f64 = 1e-6;

/// The eigenvalues and vectors of two matrices: `B k = λ A k`.
///
/// So that no eigenvalue is infinite, `A` and `B` are not the given matrices but [`mixed`](Self::mixed)
/// ones, of which the first is invertible.
#[derive(Clone, Debug)]
pub struct Pencil {
    /// Column `l` holds the amounts of the two given matrices in mixed matrix `l`.
    pub mixing: Mat<f64>,
    /// The mixed matrices.
    pub mixed: [Mat<f64>; 2],
    /// The real eigenvalues in ascending order, with their vectors.
    pub real: Vec<(f64, Col<f64>)>,
    /// One of each pair of complex eigenvalues, with its vector.
    pub complex: Vec<(c64, Col<c64>)>,
    /// Whether both matrices are symmetric.
    pub symmetric: bool,
}

/// Invertible `S` and `T` such that `SᵀAT` and `SᵀBT` are both block diagonal: a 1x1 block per real
/// eigenvalue, and then a 2x2 block per complex pair.
#[derive(Clone, Debug)]
pub struct BlockDiagonal {
    /// `S`.
    pub left: Mat<f64>,
    /// `T`, which for symmetric matrices is `S`.
    pub right: Mat<f64>,
    /// The number of 2x2 blocks. If it is 0, both matrices become diagonal.
    pub complex_pairs: usize,
}

impl Pencil {
    /// Finds a full set of eigenvectors.
    ///
    /// # Errors
    ///
    /// [`LinalgError::Singular`] if every mixture of the matrices is singular, and
    /// [`LinalgError::Defective`] if an eigenvalue has too few vectors. Also if the matrices are not square,
    /// finite and of one size.
    pub fn new(a: MatRef<'_, f64>, b: MatRef<'_, f64>) -> Result<Self, LinalgError> {
        let n = a.nrows();
        require_shapes(
            n > 0 && a.shape() == (n, n) && b.shape() == (n, n),
            NAME,
            a.shape(),
            b.shape(),
        )?;
        let (mixing, mixed) = invertible_mixture(a, b)?;
        let quotient = mixed[0].partial_piv_lu().solve(&mixed[1]);
        let eigen = quotient.eigen().map_err(|_| LinalgError::NoConvergence(NAME))?;
        let is_symmetric =
            |x: MatRef<'_, f64>| (x - x.transpose()).norm_max() <= ROUNDING * x.norm_max();
        let symmetric = is_symmetric(a) && is_symmetric(b);
        let mut pencil = Self { mixing, mixed, real: Vec::new(), complex: Vec::new(), symmetric };
        for (&value, vector) in eigen.S().column_vector().iter().zip(eigen.U().col_iter()) {
            if value.im.abs() <= SAME * (1.0 + value.re.abs()) {
                pencil.real.push((value.re, Col::from_fn(n, |i| vector[i].re)));
            } else if value.im > 0.0 {
                pencil.complex.push((value, vector.to_owned()));
            }
        }
        pencil.real.sort_by(|a, b| a.0.total_cmp(&b.0));
        pencil.separate_repeated()?;
        pencil.part_repeated_pairs();
        if condition_number(pencil.vectors().as_ref())? > 1e9 {
            return Err(LinalgError::Defective);
        }
        Ok(pencil)
    }

    /// Returns whether two complex eigenvalues count as one.
    pub fn are_same(first: c64, second: c64) -> bool {
        (first - second).norm() <= SAME * (1.0 + first.norm())
    }

    /// Gives each repeated real eigenvalue a basis of its space, in which symmetric matrices are diagonal.
    fn separate_repeated(&mut self) -> Result<(), LinalgError> {
        let [a, b] = &self.mixed;
        let same = |x: &(f64, _), y: &(f64, _)| y.0 - x.0 <= SAME * (1.0 + x.0.abs());
        for group in self.real.chunk_by_mut(same).filter(|group| group.len() > 1) {
            let value = group.iter().map(|(value, _)| value).sum::<f64>() / group.len() as f64;
            let (svd, kept) = (Svd::full((b - a * value).as_ref())?, a.nrows() - group.len());
            if svd.values[kept] > SAME * (b.norm_l2() + (1.0 + value.abs()) * a.norm_l2()) {
                return Err(LinalgError::Defective);
            }
            let mut space = svd.v.subcols(kept, group.len()).to_owned();
            if self.symmetric {
                space = &space * symmetric_eigen((space.transpose() * a * &space).as_ref())?.1;
            }
            group
                .iter_mut()
                .zip(space.col_iter())
                .for_each(|(own, k)| *own = (value, k.to_owned()));
        }
        Ok(())
    }

    /// In symmetric matrices, the vectors of one repeated complex eigenvalue do not part by themselves.
    fn part_repeated_pairs(&mut self) {
        for later in (0..self.complex.len()).filter(|_| self.symmetric) {
            for earlier in 0..later {
                let [(x, k), (y, l)] = [earlier, later].map(|at| &self.complex[at]);
                if Self::are_same(*x, *y) {
                    let a = self.mixed[0].as_ref();
                    self.complex[later].1 =
                        l - k * faer::Scale(bilinear(a, k, l) / bilinear(a, k, k));
                }
            }
        }
    }

    /// Returns the real eigenvectors, and then the real and imaginary part of each complex one, as unit columns.
    pub fn vectors(&self) -> Mat<f64> {
        let (n, real) = (self.mixed[0].nrows(), self.real.len());
        let entry = |i: usize, j: usize| match j.checked_sub(real) {
            None => self.real[j].1[i],
            Some(part) if part % 2 == 0 => self.complex[part / 2].1[i].re,
            Some(part) => self.complex[part / 2].1[i].im,
        };
        unit_columns(Mat::from_fn(n, real + 2 * self.complex.len(), entry).as_ref())
    }

    /// Returns the transformations to diagonal form or, with complex eigenvalues, to the block form of
    /// Uhlig (1973).
    ///
    /// # Errors
    ///
    /// If the eigenvectors are dependent.
    pub fn block_diagonal(&self) -> Result<BlockDiagonal, LinalgError> {
        let right = self.vectors();
        let left = if self.symmetric {
            right.clone()
        } else {
            exact_inverse(product(self.mixed[0].as_ref(), right.as_ref())?.transpose())?
        };
        Ok(BlockDiagonal { left, right, complex_pairs: self.complex.len() })
    }
}

/// Returns `kᵀ A l`, without conjugating either.
pub fn bilinear(a: MatRef<'_, f64>, k: &Col<c64>, l: &Col<c64>) -> c64 {
    let row = |(x, row): (&c64, faer::RowRef<'_, f64>)| {
        x * row.iter().zip(l.iter()).map(|(a, y)| y * a).sum::<c64>()
    };
    k.iter().zip(a.row_iter()).map(row).sum()
}

/// Turns the two matrices, at equal size, so that the first is as well conditioned as a few angles make it.
fn invertible_mixture(
    a: MatRef<'_, f64>,
    b: MatRef<'_, f64>,
) -> Result<(Mat<f64>, [Mat<f64>; 2]), LinalgError> {
    const ANGLES: usize = 7;
    let [x, y] = [a, b]
        .map(|matrix| Some(matrix.norm_l2().recip()).filter(|x| x.is_finite()).unwrap_or(1.0));
    let mut best = (f64::INFINITY, 0.0, 1.0);
    for (sin, cos) in (0..ANGLES).map(|step| (PI * step as f64 / ANGLES as f64).sin_cos()) {
        let condition = condition_number((a * (x * cos) + b * (y * sin)).as_ref())?;
        if condition < best.0 {
            best = (condition, sin, cos);
        }
    }
    let (condition, sin, cos) = best;
    if condition * ROUNDING > 1.0 {
        return Err(LinalgError::Singular);
    }
    let mixing = faer::mat![[x * cos, -x * sin], [y * sin, y * cos]];
    let mixed = [0, 1].map(|l| a * mixing[(0, l)] + b * mixing[(1, l)]);
    Ok((mixing, mixed))
}
