//! Regression under the constraint of a single peak.

use crate::error::{LinalgError, require_shapes, require_weights};

/// Returns the `x` that rises and then falls, and among those minimises `Σ w[i] (x[i] - target[i])²`.
///
/// One pass of pooling adjacent violators gives the error of the rising fit to every prefix, and one
/// the falling fit to every suffix, so all places of the peak are compared in linear time.
///
/// # Errors
///
/// If the lengths differ, a target is not finite, or a weight is not positive and finite.
///
/// # References
///
/// Bro & Sidiropoulos (1998), *J. Chemometrics* 12(4), 223–247.
pub fn unimodal_regression(
    target: &[f64],
    weights: &[f64],
    non_negative: bool,
) -> Result<Vec<f64>, LinalgError> {
    const NAME: &str = "unimodal regression";
    let n = target.len();
    require_shapes(weights.len() == n, NAME, (n, 1), (weights.len(), 1))?;
    require_weights(weights)?;
    if !target.iter().all(|x| x.is_finite()) {
        return Err(LinalgError::NotFinite(NAME));
    }
    let floor = if non_negative { 0.0 } else { f64::NEG_INFINITY };
    let points = target.iter().copied().zip(weights.iter().copied());
    let rising = RisingFits::new(points.clone(), floor);
    let falling = RisingFits::new(points.rev(), floor);
    let error_at = |split: usize| rising.error(split) + falling.error(n - split);
    let split = (0..=n).min_by(|&a, &b| error_at(a).total_cmp(&error_at(b))).unwrap_or(0);

    let mut fitted: Vec<f64> = rising.backwards(split).collect();
    fitted.reverse();
    fitted.extend(falling.backwards(n - split));
    Ok(fitted)
}

/// The last constant stretch of the rising fit to a prefix.
#[derive(Clone, Copy)]
struct Block {
    start: usize,
    mean: f64,
    weight: f64,
    /// Weighted sum of squares of the block's points about `mean`.
    spread: f64,
    /// Error of the fit to the whole prefix.
    error: f64,
}

/// The best rising fit to every prefix. That to `n` points ends in `last[n - 1]`, and before that
/// block it equals the fit to a shorter prefix.
struct RisingFits {
    last: Vec<Block>,
    floor: f64,
}

impl RisingFits {
    fn new(points: impl Iterator<Item = (f64, f64)>, floor: f64) -> Self {
        let mut fits = Self { last: Vec::with_capacity(points.size_hint().0), floor };
        for (start, (mean, weight)) in points.enumerate() {
            let mut block = Block { start, mean, weight, spread: 0.0, error: 0.0 };
            while let Some(before) = fits.ending(block.start).filter(|b| b.mean >= block.mean) {
                let weight = before.weight + block.weight;
                let (gap, share) = (block.mean - before.mean, block.weight / weight);
                block.spread += before.spread + gap * gap * share * before.weight;
                (block.start, block.mean, block.weight) =
                    (before.start, before.mean + gap * share, weight);
            }
            let lift = block.mean.max(floor) - block.mean;
            block.error = fits.error(block.start) + block.spread + block.weight * lift * lift;
            fits.last.push(block);
        }
        fits
    }

    fn ending(&self, length: usize) -> Option<Block> {
        length.checked_sub(1).map(|index| self.last[index])
    }

    fn error(&self, length: usize) -> f64 {
        self.ending(length).map_or(0.0, |block| block.error)
    }

    /// The fit to a prefix, from its last point to its first.
    fn backwards(&self, length: usize) -> impl Iterator<Item = f64> {
        let mut end = length;
        (0..length).rev().map(move |index| {
            if index < self.last[end - 1].start {
                end = index + 1;
            }
            self.last[end - 1].mean.max(self.floor)
        })
    }
}
