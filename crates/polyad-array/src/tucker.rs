//! The Tucker form: a core, multiplied by a loading matrix in some of its modes.

use polyad_linalg::kernel::norm;
use polyad_linalg::{Mat, MatRef, inverse, leading_vectors, orthonormal_basis, product};
use serde::{Deserialize, Serialize};

use crate::loadings::{check_loadings, leading_sign, missing_as_zero};
use crate::{Array, ArrayError, Freedom, Matrix, Mode, Order, cell_count};

/// A core and a loading matrix per reduced mode:
///
/// ```text
/// x̂[i,j,k] = Σ g[p,q,r] a[i,p] b[j,q] c[k,r]
/// ```
///
/// A mode without loadings is left whole, and the core has all its levels: one such mode of three makes
/// the Tucker2 model, and two the Tucker1. A level whose loadings are all NaN is missing.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Parts")]
pub struct TuckerModel {
    core: Array,
    loadings: Vec<Option<Matrix>>,
}

#[derive(Deserialize)]
struct Parts {
    core: Array,
    loadings: Vec<Option<Matrix>>,
}

impl TryFrom<Parts> for TuckerModel {
    type Error = ArrayError;

    fn try_from(Parts { core, loadings }: Parts) -> Result<Self, ArrayError> {
        Self::new(core, loadings.into_iter().map(|factor| factor.map(|matrix| matrix.0)).collect())
    }
}

impl TuckerModel {
    /// Builds a model from its core and, per mode, its loadings or `None`.
    ///
    /// # Errors
    ///
    /// If the loadings do not match the core, or a value is infinite.
    pub fn new(core: Array, loadings: Vec<Option<Mat<f64>>>) -> Result<Self, ArrayError> {
        ArrayError::require_shape(
            "the number of loading matrices",
            &[core.modes()],
            &[loadings.len()],
        )?;
        core.magnitude()?;
        let core =
            if core.order() == Order::C { core } else { core.in_order(Order::C).into_owned() };
        let model = Self {
            core,
            loadings: loadings.into_iter().map(|factor| factor.map(Matrix)).collect(),
        };
        for (mode, factor) in model.factors() {
            let what = format_args!("the number of columns of mode {mode}");
            ArrayError::require_shape(
                what,
                &[model.core.shape()[mode.index()]],
                &[factor.ncols()],
            )?;
            check_loadings(mode, factor)?;
        }
        cell_count(&model.shape())?;
        Ok(model)
    }

    /// Returns the core, in C order.
    pub fn core(&self) -> &Array {
        &self.core
    }

    /// Returns the loadings of `mode`, unless it is left whole.
    pub fn factor(&self, mode: Mode) -> Option<MatRef<'_, f64>> {
        Some(self.loadings.get(mode.index())?.as_ref()?.0.as_ref())
    }

    /// Returns the reduced modes with their loadings.
    pub fn factors(&self) -> impl Iterator<Item = (Mode, MatRef<'_, f64>)> {
        Mode::all(self.loadings.len()).filter_map(|mode| Some((mode, self.factor(mode)?)))
    }

    /// Takes the model apart.
    pub fn into_parts(self) -> (Array, Vec<Option<Mat<f64>>>) {
        (self.core, self.loadings.into_iter().map(|factor| factor.map(|matrix| matrix.0)).collect())
    }

    /// Returns the shape of the model's array.
    pub fn shape(&self) -> Vec<usize> {
        let mut shape = self.core.shape().to_vec();
        self.factors().for_each(|(mode, factor)| shape[mode.index()] = factor.nrows());
        shape
    }

    /// Returns the model's array, in C order.
    ///
    /// # Errors
    ///
    /// If there is no memory for it.
    pub fn to_array(&self) -> Result<Array, ArrayError> {
        Ok(self.core.transform(&self.factors().collect::<Vec<_>>())?.into_owned())
    }

    /// Multiplies the loadings of `mode` by `by`, and the core by its inverse, which leaves the array as
    /// it is.
    ///
    /// # Errors
    ///
    /// If the mode has no loadings, or `by` is singular or of another size.
    pub fn transform(&mut self, mode: Mode, by: MatRef<'_, f64>) -> Result<(), ArrayError> {
        let factor = self.factor(mode).ok_or(ArrayError::NoLoadings(mode))?;
        let what = format_args!("the transformation of mode {mode}");
        ArrayError::require_shape(what, &[factor.ncols(); 2], &[by.nrows(), by.ncols()])?;
        let unusable =
            |why| ArrayError::InvalidSetting(format!("the transformation of mode {mode}: {why}"));
        self.replace(mode, product(factor, by)?, inverse(by).map_err(unusable)?.as_ref())
    }

    /// Sets new loadings, of which the old ones are `mixing` times.
    fn replace(
        &mut self,
        mode: Mode,
        factor: Mat<f64>,
        mixing: MatRef<'_, f64>,
    ) -> Result<(), ArrayError> {
        self.core = self.core.mode_product(mode, mixing)?;
        self.loadings[mode.index()] = Some(Matrix(factor));
        Ok(())
    }

    /// Returns the same model in canonical form, given the freedom of each mode. The core carries the
    /// sizes and signs.
    ///
    /// - Loadings that may be mixed are orthonormal, and the core's slabs along them are orthogonal.
    /// - Other loadings have unit columns, unless they must stay as they are.
    /// - Where allowed, the largest entry of each column is positive, and the core's slabs fall in size.
    ///
    /// # Errors
    ///
    /// If `freedom` does not have an entry per mode.
    pub fn canonical(&self, freedom: &[Freedom]) -> Result<Self, ArrayError> {
        ArrayError::require_shape(
            "the number of freedoms",
            &[self.loadings.len()],
            &[freedom.len()],
        )?;
        let mut model = self.clone();
        let movable =
            || self.factors().filter(|(mode, _)| freedom[mode.index()] != Freedom::Nothing);
        for (mode, factor) in movable() {
            model.normalize(mode, factor, freedom[mode.index()])?;
        }
        for (mode, _) in movable() {
            model.arrange(mode, freedom[mode.index()])?;
        }
        model.core = model.core.map(|g| g + 0.0);
        Ok(model)
    }

    fn normalize(
        &mut self,
        mode: Mode,
        factor: MatRef<'_, f64>,
        freedom: Freedom,
    ) -> Result<(), ArrayError> {
        let (known, (rows, rank)) = (missing_as_zero(factor), factor.shape());
        if freedom == Freedom::Mix && rank <= rows {
            let basis = orthonormal_basis(known.as_ref())?;
            let mixing = product(basis.transpose(), known.as_ref())?;
            let marked = Mat::from_fn(rows, rank, |i, r| {
                if factor[(i, r)].is_nan() { f64::NAN } else { basis[(i, r)] }
            });
            return self.replace(mode, marked, mixing.as_ref());
        }
        let lengths: Vec<_> = (0..rank).map(|r| norm(known.col_as_slice(r))).collect();
        let unit =
            Mat::from_fn(rows, rank, |i, r| factor[(i, r)] / lengths[r].max(f64::MIN_POSITIVE));
        self.replace(
            mode,
            unit,
            Mat::from_fn(rank, rank, |r, s| if r == s { lengths[r] } else { 0.0 }).as_ref(),
        )
    }

    /// Turns, reorders and reflects the columns of a mode, as far as its freedom goes.
    fn arrange(&mut self, mode: Mode, freedom: Freedom) -> Result<(), ArrayError> {
        let factor = self.factor(mode).ok_or(ArrayError::NoLoadings(mode))?.to_owned();
        let unit = self.core.magnitude()?.max(f64::MIN_POSITIVE);
        let slabs = missing_as_zero(self.core.map(|g| g / unit).unfold(mode)?.as_ref());
        let rank = slabs.nrows();
        let mut order: Vec<_> = (0..rank).collect();
        if freedom.reorders() {
            order.sort_by(|&r, &s| slabs.row(s).norm_l2().total_cmp(&slabs.row(r).norm_l2()));
        }
        let mut turn = if freedom == Freedom::Mix {
            leading_vectors(slabs.as_ref(), rank)?
        } else {
            Mat::from_fn(rank, rank, |r, s| f64::from(r == order[s]))
        };
        if freedom.reflects() {
            let turned = missing_as_zero(product(factor.as_ref(), turn.as_ref())?.as_ref());
            for r in 0..rank {
                polyad_linalg::kernel::scale(
                    turn.col_as_slice_mut(r),
                    leading_sign(turned.col_as_slice(r)),
                );
            }
        }
        self.replace(mode, product(factor.as_ref(), turn.as_ref())?, turn.transpose())
    }
}
