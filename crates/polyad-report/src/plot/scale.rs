//! From values to places on the page, with the ticks that label them.

use polyad_array::Axis;

/// The levels of a mode as an axis: at their own values if these rise or fall, or else counted from 1.
pub(crate) struct Levels {
    pub(crate) title: String,
    pub(crate) labels: Vec<String>,
    pub(crate) positions: Vec<f64>,
    pub(crate) numeric: bool,
}

impl Levels {
    pub(crate) fn new(title: &str, labels: &[String]) -> Self {
        let axis = Axis::new(title, labels);
        let values = axis.values().filter(|_| axis.is_monotone());
        let numeric = values.is_some();
        let positions =
            values.unwrap_or_else(|| (1..=labels.len()).map(|level| level as f64).collect());
        let title = if title.len() == 1 && title.as_bytes()[0].is_ascii_uppercase() {
            format!("mode {title}")
        } else {
            title.to_owned()
        };
        Self { title, labels: labels.to_vec(), positions, numeric }
    }

    pub(super) fn scale(&self, margin: f64) -> Scale {
        let mut scale = Scale::new(&self.title, self.positions.iter().copied(), margin);
        if !self.numeric || self.labels.len() < 5 {
            let longest =
                self.labels.iter().map(|label| label.chars().count().min(12)).max().unwrap_or(0);
            let every = self.labels.len().div_ceil(56 / (longest + 2).max(4)).max(1);
            scale.ticks = self
                .positions
                .iter()
                .zip(&self.labels)
                .step_by(every)
                .map(|(&at, label)| (at, super::frame::short(label, 12)))
                .collect();
        }
        scale
    }
}

pub(super) struct Scale {
    pub(super) title: String,
    pub(super) ends: [f64; 2],
    pub(super) ticks: Vec<(f64, String)>,
}

impl Scale {
    /// Spans the finite values, with `margin` of their range to spare at each end.
    pub(super) fn new(title: &str, values: impl Iterator<Item = f64>, margin: f64) -> Self {
        let (low, high) = values
            .filter(|x| x.is_finite())
            .fold((f64::INFINITY, f64::NEG_INFINITY), |(low, high), x| (low.min(x), high.max(x)));
        let (low, high) = if low > high { (0.0, 1.0) } else { (low.max(-1e307), high.min(1e307)) };
        let size = low.abs().max(high.abs());
        let spare = if high - low > 1e-12 * size.max(1e-290) {
            margin * (high - low)
        } else if size > 1e-290 {
            0.5 * size
        } else {
            1.0
        };
        Self::between(title, [low - spare, high + spare])
    }

    pub(super) fn between(title: &str, ends @ [low, high]: [f64; 2]) -> Self {
        let rough = (high - low) / 7.0;
        let power = 10_f64.powf(rough.log10().floor());
        let step = [1.0, 2.0, 5.0]
            .map(|times| times * power)
            .into_iter()
            .find(|&step| step >= rough)
            .unwrap_or(10.0 * power);
        let first = (low / step).ceil();
        let places =
            (0..9).map(|count| (first + f64::from(count)) * step).take_while(|&at| at <= high);
        Self {
            title: title.to_owned(),
            ends,
            ticks: places.map(|at| (at, tick_label(at, step))).collect(),
        }
    }

    /// Returns how far along a value lies, from 0 to 1.
    pub(super) fn share(&self, value: f64) -> f64 {
        (value - self.ends[0]) / (self.ends[1] - self.ends[0])
    }
}

fn tick_label(value: f64, step: f64) -> String {
    let last = (step.log10() + 1e-9).floor();
    if value == 0.0 {
        "0".to_owned()
    } else if last >= -4.0 && value.abs() < 1e6 && last < 5.0 {
        format!("{value:.*}", (-last).max(0.0) as usize)
    } else {
        format!("{value:.*e}", ((value.abs().log10() + 1e-9).floor() - last).max(0.0) as usize)
    }
}

#[cfg(test)]
mod tests {
    use super::Scale;

    #[test]
    fn ticks_are_distinct_and_say_where_they_stand() {
        for values in [
            [0.0, 1.0],
            [250.0, 450.0],
            [-3e-9, 2e-8],
            [1e300, 3e300],
            [5.0, 5.0],
            [0.0, 0.0],
            [1000.0, 1000.001],
        ] {
            let scale = Scale::new("", values.into_iter(), 0.05);
            assert!(scale.ticks.len() >= 2, "{values:?}");
            for (at, label) in &scale.ticks {
                assert!(
                    (scale.share(label.parse().unwrap()) - scale.share(*at)).abs() < 1e-6,
                    "{label} at {at}"
                );
            }
        }
    }
}
