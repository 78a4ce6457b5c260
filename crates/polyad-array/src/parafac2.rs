//! The PARAFAC2 form: CP with profiles of its own in every slab.

use polyad_linalg::{Mat, MatRef, gram, product, unit_columns};
use serde::{Deserialize, Serialize};

use crate::loadings::check_loadings;
use crate::{Array, ArrayError, Matrix, Mode, cell_count, missing_as_zero};

/// The parts that the three modes play in a model whose profiles vary from slab to slab.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Roles {
    /// The mode along which the profiles run, such as time.
    pub varying: Mode,
    /// The mode whose levels have their own profiles, such as samples.
    pub slabs: Mode,
}

impl Default for Roles {
    fn default() -> Self {
        Self { varying: Mode::A, slabs: Mode::B }
    }
}

impl Roles {
    /// Returns the varying mode, the mode of the slabs, and the third, which all slabs share.
    ///
    /// # Errors
    ///
    /// If the two modes are not two of A, B and C.
    pub fn modes(self) -> Result<[Mode; 3], ArrayError> {
        let Self { varying, slabs } = self;
        let places = varying.within(3)? + slabs.within(3)?;
        if varying == slabs {
            return Err(ArrayError::InvalidSetting(format!(
                "mode {slabs} cannot be both the shift mode and the one to shift by; name another for the latter"
            )));
        }
        Ok([varying, slabs, Mode::new(3 - places)])
    }
}

/// Slab `k` is `Bₖ diag(cₖ) Vᵀ`, with profiles `Bₖ` of its own, its row `cₖ` of the amounts, and shared
/// loadings `V`. A fit makes `BₖᵀBₖ` the same for all slabs.
///
/// All profiles have the same number of rows. Those that a slab lacks are NaN.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Parts")]
pub struct Parafac2Model {
    roles: Roles,
    profiles: Vec<Matrix>,
    amounts: Matrix,
    loadings: Matrix,
}

#[derive(Deserialize)]
struct Parts {
    roles: Roles,
    profiles: Vec<Matrix>,
    amounts: Matrix,
    loadings: Matrix,
}

impl TryFrom<Parts> for Parafac2Model {
    type Error = ArrayError;

    fn try_from(parts: Parts) -> Result<Self, ArrayError> {
        let profiles = parts.profiles.into_iter().map(|matrix| matrix.0).collect();
        Self::new(parts.roles, profiles, parts.amounts.0, parts.loadings.0)
    }
}

impl Parafac2Model {
    /// Builds a model from the profiles of each slab, the amounts and the shared loadings.
    ///
    /// # Errors
    ///
    /// If the sizes disagree, or a row is neither finite nor all missing.
    pub fn new(
        roles: Roles,
        profiles: Vec<Mat<f64>>,
        amounts: Mat<f64>,
        loadings: Mat<f64>,
    ) -> Result<Self, ArrayError> {
        let ([varying, slabs, shared], rank) = (roles.modes()?, loadings.ncols());
        let length = profiles.first().map_or(0, Mat::nrows);
        cell_count(&[length, profiles.len(), loadings.nrows()])?;
        ArrayError::require_shape(
            "the amounts",
            &[profiles.len(), rank],
            &[amounts.nrows(), amounts.ncols()],
        )?;
        for own in &profiles {
            ArrayError::require_shape(
                "each slab's profiles",
                &[length, rank],
                &[own.nrows(), own.ncols()],
            )?;
            check_loadings(varying, own.as_ref())?;
        }
        check_loadings(slabs, amounts.as_ref())?;
        check_loadings(shared, loadings.as_ref())?;
        let profiles = profiles.into_iter().map(Matrix).collect();
        Ok(Self { roles, profiles, amounts: amounts.into(), loadings: loadings.into() })
    }

    /// Returns which mode plays which part.
    pub fn roles(&self) -> Roles {
        self.roles
    }

    /// Returns the profiles `Bₖ` of each slab.
    pub fn profiles(&self) -> impl ExactSizeIterator<Item = MatRef<'_, f64>> {
        self.profiles.iter().map(|matrix| matrix.0.as_ref())
    }

    /// Returns how much of each component each slab holds.
    pub fn amounts(&self) -> MatRef<'_, f64> {
        self.amounts.0.as_ref()
    }

    /// Returns the loadings of the mode that all slabs share.
    pub fn loadings(&self) -> MatRef<'_, f64> {
        self.loadings.0.as_ref()
    }

    /// Returns the cosines between the profiles, averaged over the slabs, and the root mean square by which those
    /// of a slab differ from them. Slabs count by their amounts.
    pub fn cross_product(&self) -> (Mat<f64>, f64) {
        let cosines = |own| gram(unit_columns(missing_as_zero(own).as_ref()).as_ref());
        let (own, known): (Vec<_>, _) =
            (self.profiles().map(cosines).collect(), missing_as_zero(self.amounts()));
        let (relative, rank) = (&known / known.norm_max().max(f64::MIN_POSITIVE), known.ncols());
        let (mut common, mut spread, mut total) =
            (Mat::identity(rank, rank), 0.0, f64::MIN_POSITIVE);
        for (r, s) in (0..rank).flat_map(|r| (0..r).map(move |s| (r, s))) {
            let weights = (0..own.len()).map(|k| (relative[(k, r)] * relative[(k, s)]).powi(2));
            let slabs = || weights.clone().zip(own.iter().map(|own| own[(r, s)]));
            let weight = weights.clone().sum::<f64>().max(f64::MIN_POSITIVE);
            let mean = slabs().map(|(weight, cosine)| weight * cosine).sum::<f64>() / weight;
            spread += slabs().map(|(weight, cosine)| weight * (cosine - mean).powi(2)).sum::<f64>();
            (common[(r, s)], common[(s, r)], total) = (mean, mean, total + weight);
        }
        (common, (spread / total).sqrt())
    }

    /// Returns the shape of the model's array.
    pub fn shape(&self) -> Vec<usize> {
        let mut shape = vec![self.loadings().nrows(); 3];
        shape[self.roles.varying.index()] = self.profiles[0].0.nrows();
        shape[self.roles.slabs.index()] = self.profiles.len();
        shape
    }

    /// Returns the model's array, in C order.
    ///
    /// # Errors
    ///
    /// If there is no memory for it.
    pub fn to_array(&self) -> Result<Array, ArrayError> {
        let [varying, slabs, shared] = self.roles.modes()?.map(Mode::index);
        let mut array = Array::zeros(&self.shape(), crate::Order::C)?;
        let strides = array.strides();
        let cells = array.values_mut();
        for (k, own) in self.profiles().enumerate() {
            let scaled =
                Mat::from_fn(own.nrows(), own.ncols(), |i, r| own[(i, r)] * self.amounts()[(k, r)]);
            let slab = product(scaled.as_ref(), self.loadings().transpose())?;
            for (i, j) in (0..slab.nrows()).flat_map(|i| (0..slab.ncols()).map(move |j| (i, j))) {
                cells[i * strides[varying] + k * strides[slabs] + j * strides[shared]] =
                    slab[(i, j)];
            }
        }
        Ok(array)
    }
}
