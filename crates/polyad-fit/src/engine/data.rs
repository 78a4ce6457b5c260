//! An array that has been checked and made ready for fitting.

use std::ops::Range;

use polyad_array::{Array, ArrayError, ArrayView, Level, Mode};
use polyad_linalg::kernel::{dot, fold_pairs, sum_of_squares, widened};

use super::Patterns;
use crate::FitError;
use crate::constraint::Rules;

/// With a sum of squares in this range, no product in a fit overflows or underflows.
const SAFE_TOTAL: Range<f64> = 1e-40..1e40;

/// The data of a fit. A complete array of ordinary size is borrowed as it is, after one pass.
pub(crate) struct Data<'a> {
    /// The cells divided by `unit`, with NaN wherever a cell does not count.
    pub(crate) cells: ArrayView<'a>,
    /// The caller's weights divided by `weight_unit`.
    pub(crate) weights: Option<Array>,
    /// Present unless every cell counts equally.
    pub(crate) uneven: Option<Uneven>,
    /// The levels that have no observed cell.
    pub(crate) unobserved: Vec<Level>,
    /// The weighted sum of squares of `cells`.
    pub(crate) total: f64,
    pub(crate) unit: f64,
    weight_unit: f64,
}

/// The two arrays that the normal equations of a weighted fit are contracted from.
pub(crate) struct Uneven {
    /// Weight times value, and zero where missing.
    pub(crate) weighted_cells: Array,
    /// The weights, and zero where missing.
    pub(crate) patterns: Patterns,
    pub(crate) mean_weight: f64,
    /// Per mode and level, the number of cells that count.
    counts: Vec<Vec<usize>>,
}

impl<'a> Data<'a> {
    /// A loss below this share of the total is rounding error.
    pub(crate) const EXACT: f64 = 1e-22;

    /// Wraps a complete array that a fit has computed itself, and whose loss it does not need.
    pub(crate) fn intermediate(cells: ArrayView<'a>) -> Self {
        let (unit, weight_unit) = (1.0, 1.0);
        Self {
            cells,
            weights: None,
            uneven: None,
            unobserved: Vec::new(),
            total: 0.0,
            unit,
            weight_unit,
        }
    }

    pub(crate) fn new(
        array: &'a ArrayView<'_>,
        weights: Option<&ArrayView<'_>>,
    ) -> Result<Self, FitError> {
        let mut data =
            Self { total: sum_of_squares(array.values()), ..Self::intermediate(array.view()) };
        if let Some(weights) = weights {
            data.adopt_weights(weights)?;
        }
        if data.total.is_nan() || weights.is_some() {
            data.weigh()?;
        }
        if !SAFE_TOTAL.contains(&data.total) {
            data.rescale()?;
        }
        data.unobserved = data.levels_with(0..1);
        Ok(data)
    }

    fn adopt_weights(&mut self, weights: &ArrayView<'_>) -> Result<(), FitError> {
        self.cells.mask(weights)?;
        let weights = weights.in_order(self.cells.order());
        self.weight_unit = weights.largest_weight()?.max(f64::MIN_POSITIVE);
        self.weights = Some(weights.map(|weight| weight / self.weight_unit));
        Ok(())
    }

    fn weigh(&mut self) -> Result<(), FitError> {
        let mut weights = self.cells.map(|x| f64::from(!x.is_nan()));
        let mut weighted_cells = self.cells.map(|x| if x.is_nan() { 0.0 } else { x });
        self.total = match &self.weights {
            None => sum_of_squares(weighted_cells.values()),
            Some(given) => {
                let observed = weighted_cells.clone();
                for array in [&mut weights, &mut weighted_cells] {
                    array.values_mut().iter_mut().zip(given.values()).for_each(|(x, w)| *x *= w);
                }
                dot(observed.values(), weighted_cells.values())
            }
        };
        let mean_weight = weights.values().iter().sum::<f64>() / weights.values().len() as f64;
        if mean_weight == 0.0 {
            return Err(FitError::AllMissing);
        }
        let patterns = Patterns::new(weights)?;
        self.uneven = Some(Uneven {
            weighted_cells,
            counts: patterns.observed_counts()?,
            patterns,
            mean_weight,
        });
        Ok(())
    }

    fn rescale(&mut self) -> Result<(), FitError> {
        self.unit = self.cells.magnitude()?;
        if self.unit == 0.0 {
            return Err(FitError::AllZero);
        }
        self.cells = self.cells.map(|x| x / self.unit);
        self.total = sum_of_squares(self.cells.values());
        if self.uneven.is_some() { self.weigh() } else { Ok(()) }
    }

    /// Returns the array that right-hand sides are contracted from.
    pub(crate) fn weighted_cells(&self) -> &ArrayView<'a> {
        self.uneven.as_ref().map_or(&self.cells, |uneven| &uneven.weighted_cells)
    }

    /// Returns the sum of squares that the array would have if it were complete and unweighted.
    pub(crate) fn nominal_total(&self) -> f64 {
        self.total / self.uneven.as_ref().map_or(1.0, |uneven| uneven.mean_weight)
    }

    pub(crate) fn observed_cells(&self) -> usize {
        self.uneven
            .as_ref()
            .map_or(self.cells.values().len(), |uneven| uneven.counts[0].iter().sum())
    }

    /// Converts a loss to the caller's units.
    pub(crate) fn original_loss(&self, loss: f64) -> f64 {
        loss * self.unit * self.weight_unit * self.unit
    }

    pub(crate) fn is_exact_fit(&self, loss: f64) -> bool {
        loss <= Self::EXACT * self.total
    }

    /// Where cells are missing, returns the levels that have such a number of observed ones.
    pub(crate) fn levels_with(&self, cells: Range<usize>) -> Vec<Level> {
        let modes =
            self.uneven.iter().flat_map(|uneven| Mode::all(Mode::LIMIT).zip(&uneven.counts));
        let levels = modes.flat_map(|(mode, counts)| {
            counts.iter().enumerate().map(move |(i, count)| (mode, i, count))
        });
        levels
            .filter(|(.., count)| cells.contains(count))
            .map(|(mode, i, _)| Level::new(mode, i))
            .collect()
    }

    /// Returns the levels whose loadings neither the data nor the rules determine.
    pub(crate) fn undetermined(&self, rules: &[Rules]) -> Vec<Level> {
        self.unobserved
            .iter()
            .filter(|level| !rules[level.mode.index()].fills_gaps())
            .cloned()
            .collect()
    }

    /// Checks that fixed loadings are missing only at levels without an observed cell.
    pub(crate) fn check_fixed(&self, rules: &[Rules]) -> Result<(), FitError> {
        for (mode, rules) in Mode::all(rules.len()).zip(rules) {
            let rows = rules.fixed.iter().flat_map(|fixed| fixed.row_iter().enumerate());
            let mut missing =
                rows.filter(|(_, row)| row[0].is_nan()).map(|(i, _)| Level::new(mode, i));
            if let Some(level) = missing.find(|level| !self.unobserved.contains(level)) {
                return Err(ArrayError::LoadingNotFinite(level).into());
            }
        }
        Ok(())
    }

    /// Returns the weighted sum over the observed cells of `of(cell, value)²`, where `values` is laid out like
    /// the cells.
    pub(crate) fn weighted_square(&self, values: &[f64], of: impl Fn(f64, f64) -> f64) -> f64 {
        let (cells, square) =
            (
                self.cells.values(),
                |x: f64, value: f64| if x.is_nan() { 0.0 } else { of(x, value).powi(2) },
            );
        match &self.weights {
            None => fold_pairs(cells, values, square, |a, b| a + b),
            Some(weights) => cells
                .iter()
                .zip(values)
                .zip(weights.values())
                .map(|((&x, &value), w)| w * square(x, value))
                .sum(),
        }
    }

    pub(crate) fn loss_of(&self, fitted: &ArrayView<'_>) -> f64 {
        self.weighted_square(fitted.in_order(self.cells.order()).values(), |x, fitted| x - fitted)
    }

    /// Moves `fitted`, which is laid out like the cells, towards each cell by its weight. Fitting the
    /// result with equal weights lowers the weighted loss (Kiers 1997).
    pub(crate) fn complete(&self, fitted: &mut [f64]) {
        let pairs = fitted.iter_mut().zip(self.cells.values());
        let step = |(fitted, x): (&mut f64, &f64), weight: f64| {
            *fitted += if x.is_nan() { 0.0 } else { weight * (x - *fitted) }
        };
        widened(|| match &self.weights {
            None => pairs.for_each(|pair| step(pair, 1.0)),
            Some(weights) => {
                pairs.zip(weights.values()).for_each(|(pair, &weight)| step(pair, weight))
            }
        });
    }
}
