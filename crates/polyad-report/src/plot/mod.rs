//! Plots as SVG. Each carries its own style, so that it can be saved alone, and has a bounded size.

mod frame;
mod heatmap;
mod map;
mod scale;
mod series;

pub(crate) use heatmap::heatmap;
pub(crate) use map::{Point, against_limits, agreement, map};
pub(crate) use scale::Levels;
pub(crate) use series::{Series, curves, dots};

/// The colours of Okabe and Ito (2008) without yellow, which stay apart in colour-blind eyes.
pub(crate) const COLOURS: [&str; 7] =
    ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000"];

/// Returns the colour at `share` of a ramp that darkens steadily, and so survives printing in grey.
pub(crate) fn ramp(share: f64) -> String {
    blend(&[[247, 250, 240], [161, 218, 180], [65, 182, 196], [34, 94, 168], [8, 29, 88]], share)
}

fn blend(stops: &[[u8; 3]], share: f64) -> String {
    let place = share.clamp(0.0, 1.0) * (stops.len() - 1) as f64;
    let stop = (place as usize).min(stops.len() - 2);
    let mix = |channel: usize| {
        let (from, to) = (f64::from(stops[stop][channel]), f64::from(stops[stop + 1][channel]));
        (from + (to - from) * (place - stop as f64)).round() as u8
    };
    format!("#{:02x}{:02x}{:02x}", mix(0), mix(1), mix(2))
}
