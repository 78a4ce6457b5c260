//! Fixing the order, sign and scale that a CP model leaves open.

use polyad_linalg::kernel::norm;

use crate::loadings::leading_sign;
use crate::{ArrayError, CpModel, Freedom, Mode};

impl CpModel {
    /// Returns the same model in canonical form, given the freedom of each mode:
    ///
    /// - The first mode that may be scaled carries the sizes. The others have unit columns.
    /// - The first mode that may be reflected carries the signs. In the others, the largest entry of
    ///   each column is positive.
    /// - Components are in order of falling size, unless a mode ties them to their places.
    /// - An empty component is zero in every mode that may be changed.
    ///
    /// # Errors
    ///
    /// If `freedom` does not have an entry per mode.
    pub fn canonical(&self, freedom: &[Freedom]) -> Result<Self, ArrayError> {
        self.canonical_from(Mode::A, freedom)
    }

    /// Like [`canonical`](Self::canonical), with `first` counted as the first mode.
    ///
    /// # Errors
    ///
    /// If `freedom` does not have an entry per mode.
    pub fn canonical_from(&self, first: Mode, freedom: &[Freedom]) -> Result<Self, ArrayError> {
        ArrayError::require_shape("the number of freedoms", &[self.shape.len()], &[freedom.len()])?;
        let weights = self.weights();
        let mut order: Vec<_> = (0..self.rank).map(Some).collect();
        if freedom.iter().all(|freedom| freedom.reorders()) {
            let weight = |r: &Option<usize>| r.map_or(0.0, |r| weights[r]);
            order.sort_by(|a, b| weight(b).total_cmp(&weight(a)));
        }
        let ordered = self.select(&order)?;
        let mut model = ordered.with_missing_as_zero();
        let allowed = |test: fn(Freedom) -> bool| {
            let mut modes: Vec<_> =
                self.modes().filter(|mode| test(freedom[mode.index()])).collect();
            modes.sort_by_key(|&mode| mode != first);
            modes
        };
        model.gather_into_first(&allowed(|freedom| freedom != Freedom::Nothing), norm);
        model.gather_into_first(&allowed(Freedom::reflects), leading_sign);
        let pairs = model.parameters.iter_mut().zip(&ordered.parameters);
        pairs.filter(|(_, old)| old.is_nan()).for_each(|(new, old)| *new = *old);
        Ok(model)
    }

    /// Divides each column of all `modes` but the first by its `measure`, and makes up for it in the first.
    fn gather_into_first(&mut self, modes: &[Mode], measure: fn(&[f64]) -> f64) {
        let Some((&first, others)) = modes.split_first() else { return };
        let mut gathered: Vec<_> = self.columns(first).map(|c| f64::from(norm(c) > 0.0)).collect();
        for &mode in others {
            gathered
                .iter_mut()
                .zip(self.columns(mode))
                .for_each(|(g, column)| *g *= measure(column));
        }
        for &mode in modes {
            for (column, &gathered) in self.columns_mut(mode).zip(&gathered) {
                let own = measure(column);
                for x in column {
                    // Adding zero turns -0 into 0.
                    *x = 0.0
                        + if mode == first || gathered == 0.0 { *x * gathered } else { *x / own };
                }
            }
        }
    }
}
