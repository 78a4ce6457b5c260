//! The CP form: a sum of outer products.

mod align;
mod cancellation;
mod canonical;
mod halves;
mod mttkrp;
mod pairs;

use std::ops::Range;

use polyad_linalg::kernel::{dot, multiply, norm};
use polyad_linalg::{Mat, MatMut, MatRef, cosines, hadamard};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

pub use self::align::{Alignment, best_partners};
pub use self::cancellation::{CancellingGroup, cancelling_groups};
use self::halves::Halves;
pub use self::mttkrp::Mttkrp;
pub use self::pairs::PairSlices;
use crate::loadings::check_loadings;
use crate::{Array, ArrayError, ArrayView, Matrix, Mode, Order, cell_count};

/// A loading matrix per mode, each with a column per component:
///
/// ```text
/// x̂[i,j,k,…] = Σᵣ a[i,r] b[j,r] c[k,r] …
/// ```
///
/// The loadings carry the sizes of the components; [`weights`](Self::weights) extracts them. They lie in
/// one vector, mode after mode and column after column, so an optimiser can treat them as a point.
///
/// A level whose loadings are all NaN is missing, as when the data had no cell for it. So is its slab of
/// the model's array; sizes and congruences leave it out.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Vec<Matrix>", into = "Vec<Matrix>")]
pub struct CpModel {
    shape: Vec<usize>,
    rank: usize,
    parameters: Vec<f64>,
}

impl CpModel {
    /// Builds a model from a loading matrix per mode.
    ///
    /// # Errors
    ///
    /// If a matrix is empty, the numbers of columns differ, or a loading is not finite.
    pub fn new(factors: &[Mat<f64>]) -> Result<Self, ArrayError> {
        let shape: Vec<_> = factors.iter().map(Mat::nrows).collect();
        let mut model = Self::zeros(&shape, factors.first().map_or(0, Mat::ncols))?;
        for (mode, factor) in Mode::all(shape.len()).zip(factors) {
            model.set_factor(mode, factor.as_ref())?;
        }
        Ok(model)
    }

    /// Returns the model whose loadings are all zero.
    ///
    /// # Errors
    ///
    /// If the shape is invalid, the rank is 0, or there is no memory for the loadings.
    pub fn zeros(shape: &[usize], rank: usize) -> Result<Self, ArrayError> {
        cell_count(shape)?;
        if rank == 0 {
            return Err(ArrayError::InvalidSetting("a model needs at least one component".into()));
        }
        let parameters = Array::zeros(&[shape.iter().sum(), rank], Order::C)?.into_values();
        Ok(Self { shape: shape.to_vec(), rank, parameters })
    }

    /// Returns the shape of the model's array.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// Returns the modes.
    pub fn modes(&self) -> impl DoubleEndedIterator<Item = Mode> + Clone + use<> {
        Mode::all(self.shape.len())
    }

    /// Returns the number of components.
    pub fn rank(&self) -> usize {
        self.rank
    }

    /// Returns all loadings as one vector.
    pub fn parameters(&self) -> &[f64] {
        &self.parameters
    }

    /// Returns all loadings as one vector, for changing.
    pub fn parameters_mut(&mut self) -> &mut [f64] {
        &mut self.parameters
    }

    /// Returns where the loadings of `mode` lie in [`parameters`](Self::parameters).
    pub fn span(&self, mode: Mode) -> Range<usize> {
        let before: usize = self.shape.iter().take(mode.index()).sum();
        before * self.rank..(before + self.levels(mode)) * self.rank
    }

    fn levels(&self, mode: Mode) -> usize {
        self.shape.get(mode.index()).copied().unwrap_or(0)
    }

    /// Returns the loadings of `mode`. They have no rows if the model has no such mode.
    pub fn factor(&self, mode: Mode) -> MatRef<'_, f64> {
        let values = &self.parameters[self.span(mode)];
        MatRef::from_column_major_slice(values, self.levels(mode), self.rank)
    }

    /// Returns the loadings of `mode` for changing.
    pub fn factor_mut(&mut self, mode: Mode) -> MatMut<'_, f64> {
        let (span, levels) = (self.span(mode), self.levels(mode));
        MatMut::from_column_major_slice_mut(&mut self.parameters[span], levels, self.rank)
    }

    /// Replaces the loadings of `mode`.
    ///
    /// # Errors
    ///
    /// If there is no such mode, or `factor` has another size or a value that is not finite.
    pub fn set_factor(&mut self, mode: Mode, factor: MatRef<'_, f64>) -> Result<(), ArrayError> {
        let expected = [self.shape[mode.within(self.shape.len())?], self.rank];
        let what = format_args!("the loadings of mode {mode}");
        ArrayError::require_shape(what, &expected, &[factor.nrows(), factor.ncols()])?;
        check_loadings(mode, factor)?;
        self.factor_mut(mode).copy_from(factor);
        Ok(())
    }

    /// Returns the columns of the loadings of `mode`.
    pub fn columns(&self, mode: Mode) -> impl ExactSizeIterator<Item = &[f64]> + Clone {
        self.parameters[self.span(mode)].chunks_exact(self.levels(mode).max(1))
    }

    /// Returns the columns of the loadings of `mode`, for changing.
    pub fn columns_mut(&mut self, mode: Mode) -> impl ExactSizeIterator<Item = &mut [f64]> {
        let (span, levels) = (self.span(mode), self.levels(mode));
        self.parameters[span].chunks_exact_mut(levels.max(1))
    }

    /// Returns the model with zeros in place of the loadings of missing levels.
    #[must_use]
    pub fn with_missing_as_zero(&self) -> Self {
        let parameters =
            self.parameters.iter().map(|&x| if x.is_nan() { 0.0 } else { x }).collect();
        Self { parameters, shape: self.shape.clone(), rank: self.rank }
    }

    /// Returns the size of each component: the product of the lengths of its columns.
    pub fn weights(&self) -> Vec<f64> {
        let (model, mut weights) = (self.with_missing_as_zero(), vec![1.0; self.rank]);
        for mode in self.modes() {
            weights.iter_mut().zip(model.columns(mode)).for_each(|(w, column)| *w *= norm(column));
        }
        weights
    }

    /// Returns the model of the given components, in that order. `None` stands for an empty component.
    ///
    /// # Errors
    ///
    /// If the list is empty or names a component that the model lacks.
    pub fn select(&self, components: &[Option<usize>]) -> Result<Self, ArrayError> {
        let mut selected = Self::zeros(&self.shape, components.len())?;
        for mode in self.modes() {
            for (to, component) in selected.columns_mut(mode).zip(components) {
                let Some(r) = *component else { continue };
                let lacking = || ArrayError::InvalidSetting(format!("no component has index {r}"));
                to.copy_from_slice(self.columns(mode).nth(r).ok_or_else(lacking)?);
            }
        }
        Ok(selected)
    }

    /// Returns the cosine between each component of this model and each of `other`, as arrays: the
    /// product over the modes of the cosines of their loadings. Of a three-way model with itself, these
    /// are the triple cosines.
    ///
    /// # Errors
    ///
    /// If the shapes differ or a loading is not finite.
    pub fn congruences(&self, other: &Self) -> Result<Mat<f64>, ArrayError> {
        ArrayError::require_shape("the other model", &self.shape, &other.shape)?;
        let (first, second) = (self.with_missing_as_zero(), other.with_missing_as_zero());
        self.modes().try_fold(Mat::ones(self.rank, other.rank), |product, mode| {
            check_loadings(mode, self.factor(mode))?;
            check_loadings(mode, other.factor(mode))?;
            let cosines = cosines(first.factor(mode), second.factor(mode))?;
            Ok(hadamard(product.as_ref(), cosines.as_ref())?)
        })
    }

    /// Returns the inner products between the components, over that of the largest with itself.
    ///
    /// # Errors
    ///
    /// If a loading is not finite.
    pub fn relative_inner_products(&self) -> Result<Mat<f64>, ArrayError> {
        let (cosines, weights) = (self.congruences(self)?, self.weights());
        let unit = weights.iter().copied().fold(f64::MIN_POSITIVE, f64::max);
        Ok(Mat::from_fn(self.rank, self.rank, |r, s| {
            cosines[(r, s)] * (weights[r] / unit) * (weights[s] / unit)
        }))
    }

    /// Returns the model's array, in C order.
    ///
    /// # Errors
    ///
    /// If there is no memory for it.
    pub fn to_array(&self) -> Result<Array, ArrayError> {
        let mut array = Array::zeros(&self.shape, Order::C)?;
        let [rows, columns] = Halves::new(&self.shape, Order::C).khatri_rao(self);
        let out =
            MatMut::from_column_major_slice_mut(array.values_mut(), rows.nrows(), columns.nrows());
        multiply(out, rows.as_ref(), columns.transpose());
        Ok(array)
    }

    /// Returns `Σ w (x - x̂)²` over the cells that are observed and have weight. It forms each residual, a
    /// block at a time, so it stays accurate near an exact fit and needs little memory.
    ///
    /// # Errors
    ///
    /// If `data` or `weights` has another shape than the model.
    pub fn loss(
        &self,
        data: &ArrayView<'_>,
        weights: Option<&ArrayView<'_>>,
    ) -> Result<f64, ArrayError> {
        const BLOCK_CELLS: usize = 1 << 15;
        ArrayError::require_shape("the data", &self.shape, data.shape())?;
        ArrayError::require_shape("the weights", &self.shape, weights.unwrap_or(data).shape())?;
        let weights = weights.map(|weights| weights.in_order(data.order()));
        let [rows, columns] = Halves::new(&self.shape, data.order()).khatri_rao(self);
        let height = rows.nrows();
        let block = height * BLOCK_CELLS.div_ceil(height);
        let block_loss = |residuals: &mut Vec<f64>, (index, cells): (usize, &[f64])| {
            let (first, width) = (index * block, cells.len() / height);
            residuals.resize(cells.len(), 0.0);
            let fitted = MatMut::from_column_major_slice_mut(residuals, height, width);
            multiply(fitted, rows.as_ref(), columns.subrows(first / height, width).transpose());
            for (residual, x) in residuals.iter_mut().zip(cells) {
                *residual = if x.is_nan() { 0.0 } else { x - *residual };
            }
            if let Some(weights) = &weights {
                for (residual, &w) in residuals.iter_mut().zip(&weights.values()[first..]) {
                    *residual = if w > 0.0 { *residual * w.sqrt() } else { 0.0 };
                }
            }
            dot(residuals, residuals)
        };
        let blocks = data.values().par_chunks(block).enumerate().with_min_len(4);
        Ok(blocks.map_init(Vec::new, block_loss).collect::<Vec<_>>().iter().sum())
    }
}

impl From<CpModel> for Vec<Matrix> {
    fn from(model: CpModel) -> Self {
        model.modes().map(|mode| model.factor(mode).into()).collect()
    }
}

impl TryFrom<Vec<Matrix>> for CpModel {
    type Error = ArrayError;

    fn try_from(factors: Vec<Matrix>) -> Result<Self, ArrayError> {
        Self::new(&factors.into_iter().map(|factor| factor.0).collect::<Vec<_>>())
    }
}
