//! A proposed form of a three-way array, not yet checked.

use polyad_array::{Array, Mat, Mode};
use polyad_linalg::Svd;

use super::simple::{Method, Simple, weight_of};
use crate::TheoryError;
use crate::complete::{Concise, unpermuted};

pub(super) struct Form {
    pub(super) method: Method,
    pub(super) array: Array,
    /// `S`, `T` and `U`.
    pub(super) by: [Mat<f64>; 3],
    /// Whether the array is of a kind for which the lightest closed form is proven minimal.
    pub(super) minimal: bool,
}

impl Form {
    pub(super) fn weight(&self) -> usize {
        weight_of(&self.array)
    }

    /// Turns the form of `array.permute(order)` into that of `array`.
    pub(super) fn unpermuted(self, order: [Mode; 3]) -> Result<Self, TheoryError> {
        let array = self.array.permute(&unpermuted(order, [Mode::A, Mode::B, Mode::C]))?;
        Ok(Self { array, by: unpermuted(order, self.by), ..self })
    }

    /// Turns the form of a concise core into that of its array. The dependent slices become zero, and come last.
    pub(super) fn embedded(mut self, concise: &Concise) -> Result<Self, TheoryError> {
        // Every slab of a concise array has a nonzero entry.
        self.minimal |= concise.core.shape().iter().max() == Some(&self.weight());
        for (own, basis) in self
            .by
            .iter_mut()
            .zip(&concise.bases)
            .filter(|(_, basis)| basis.ncols() < basis.nrows())
        {
            let mut whole = Svd::full(basis.as_ref())?.u;
            whole.subcols_mut(0, basis.ncols()).copy_from(basis * &*own);
            *own = whole;
        }
        for (own, sizes) in self.by.iter_mut().zip(&concise.sizes) {
            own.row_iter_mut().zip(sizes).for_each(|(mut row, &size)| row /= size);
        }
        let shape = concise.bases.each_ref().map(Mat::nrows);
        Ok(Self { array: Array::from_fn(&shape, |i| self.array.get(i).unwrap_or(0.0))?, ..self })
    }

    pub(super) fn checked(
        self,
        original: &Array,
        symmetric: Option<[Mode; 2]>,
    ) -> Result<Option<Simple>, TheoryError> {
        let simple = Simple::checked(
            self.method,
            original,
            self.array,
            Mode::all(3).zip(self.by).collect(),
            symmetric,
        )?;
        Ok(simple.map(|simple| Simple { minimal: self.minimal, ..simple }))
    }
}
