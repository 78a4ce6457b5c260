//! Plain alternating least squares for very many starts on a very small array.

mod lanes;

use polyad_array::random::normal;
use polyad_array::{ArrayError, ArrayView, CpModel, Order};
use polyad_search::{Outcome, Random, Stopping};

use crate::FitError;
use crate::settings::check_modes;

/// The textbook algorithm of [`Cp::plain_als`](crate::Cp::plain_als), with a start in each SIMD lane. A lane whose
/// start has ended takes the next, and no sweep allocates. It suits arrays of up to some hundreds of cells.
///
/// Every lane does the same correctly rounded operations in the same order, whatever the width of the vectors. So a
/// start gives the same bits on any processor.
#[derive(Clone, Copy, Debug)]
pub struct TinyCp {
    stopping: Stopping,
}

impl TinyCp {
    /// The most components.
    pub const MAX_RANK: usize = 12;

    /// Returns the algorithm with a stopping rule. It does not watch for divergence.
    pub const fn new(stopping: Stopping) -> Self {
        Self { stopping }
    }

    /// Returns random loadings with orthonormal columns, or orthonormal rows where a mode is shorter than the rank.
    /// They too have the same bits on any processor.
    ///
    /// # Errors
    ///
    /// If the shape is invalid or the rank is 0.
    pub fn orthonormal_start(
        random: &mut Random,
        shape: &[usize],
        rank: usize,
    ) -> Result<CpModel, FitError> {
        let mut model = CpModel::zeros(shape, rank)?;
        for mode in model.modes() {
            let factor = model.factor_mut(mode);
            let mut tall = if factor.nrows() < rank { factor.transpose_mut() } else { factor };
            let mut done: Vec<Vec<f64>> = Vec::new();
            for j in 0..tall.ncols() {
                let mut column: Vec<_> = (0..tall.nrows()).map(|_| normal(random)).collect();
                for known in &done {
                    let overlap: f64 = known.iter().zip(&column).map(|(a, b)| a * b).sum();
                    column.iter_mut().zip(known).for_each(|(x, known)| *x -= overlap * known);
                }
                let length = column.iter().map(|x| x * x).sum::<f64>().sqrt();
                column.iter_mut().for_each(|x| *x /= length);
                column.iter().enumerate().for_each(|(i, &x)| tall[(i, j)] = x);
                done.push(column);
            }
        }
        Ok(model)
    }

    /// Runs each start to its end, on one thread. The models are not in canonical form.
    ///
    /// # Errors
    ///
    /// If the array does not have three modes or has a missing cell, its sum of squares is not between 1e-100 and
    /// 1e100, the starts differ from it in shape or from each other in rank, or the rank is above [`Self::MAX_RANK`].
    pub fn run(
        &self,
        array: &ArrayView<'_>,
        starts: &[CpModel],
    ) -> Result<Vec<Outcome<CpModel>>, FitError> {
        self.stopping.check()?;
        check_modes("the tiny kernel", array.modes(), 3..=3)?;
        let (cells, rank) = (array.in_order(Order::C), starts.first().map_or(1, CpModel::rank));
        let total: f64 = cells.values().iter().map(|x| x * x).sum();
        for start in starts {
            ArrayError::require_shape("a start", array.shape(), start.shape())?;
            ArrayError::require_shape("the rank of a start", &[rank], &[start.rank()])?;
        }
        if rank > Self::MAX_RANK
            || !(1e-100..1e100).contains(&total)
            || starts.iter().flat_map(CpModel::parameters).any(|x| !x.is_finite())
        {
            let why = format!(
                "the tiny kernel takes complete data of ordinary size, and up to {} components",
                Self::MAX_RANK
            );
            return Err(FitError::InvalidSetting(why));
        }
        // An exact fit ends in rounding error, which no relative rule sees settle.
        let stopping =
            Stopping { absolute: self.stopping.absolute.max(1e-30 * total), ..self.stopping };
        Ok(lanes::run(pulp::Arch::new(), &cells, starts, stopping))
    }
}
