//! Order statistics that pass over missing values.

/// Returns the quantile at `share`, with the `i`-th of `n` values at `i / (n + 1)`. It is NaN if there are none.
pub(crate) fn quantile(values: impl IntoIterator<Item = f64>, share: f64) -> f64 {
    let mut sorted: Vec<_> = values.into_iter().filter(|x| !x.is_nan()).collect();
    sorted.sort_unstable_by(f64::total_cmp);
    let Some(last) = sorted.len().checked_sub(1) else { return f64::NAN };
    let place = (share * (last + 2) as f64 - 1.0).clamp(0.0, last as f64);
    let (low, high) = (sorted[place.floor() as usize], sorted[place.ceil() as usize]);
    low + place.fract() * (high - low)
}

/// Returns the size above which a root mean square is out of line with `values`: three robust standard deviations above
/// their median, on the scale where such values are nearly normal (Wilson and Hilferty 1931), and at least `factor`
/// times the median.
pub(crate) fn upper_limit(values: &[f64], factor: f64) -> f64 {
    let roots = || values.iter().map(|x| x.powf(2.0 / 3.0));
    let median = quantile(roots(), 0.5);
    let spread = 1.4826 * quantile(roots().map(|x| (x - median).abs()), 0.5);
    (median + 3.0 * spread).powf(1.5).max(factor * median.powf(1.5))
}
