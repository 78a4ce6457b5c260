//! A surface over two modes, in bands of colour.

use std::ops::Range;

use maud::{Markup, html};

use super::frame::Frame;
use super::scale::{Levels, Scale};
use super::{blend, ramp};

const BANDS: usize = 21;

/// The most cells along a side. Beyond it, a cell shows the value of greatest size among its levels.
const MAX_SIDE: usize = 90;

/// Returns runs of levels, each with the positions of its two edges.
fn bins(levels: &Levels) -> Vec<(Range<usize>, [f64; 2])> {
    let (at, count) = (&levels.positions, levels.positions.len());
    let edge = |level: usize| match level {
        _ if count == 1 => at[0] + level as f64 - 0.5,
        0 => 1.5 * at[0] - 0.5 * at[1],
        _ if level == count => 1.5 * at[count - 1] - 0.5 * at[count - 2],
        _ => at[level - 1].midpoint(at[level]),
    };
    let step = count.div_ceil(MAX_SIDE);
    (0..count)
        .step_by(step)
        .map(|first| first..count.min(first + step))
        .map(|run| (run.clone(), [edge(run.start), edge(run.end)]))
        .collect()
}

/// `value` takes a level of `across` and one of `up`. Missing cells are grey.
pub(crate) fn heatmap(
    caption: &str,
    across: &Levels,
    up: &Levels,
    value: impl Fn(usize, usize) -> f64,
) -> Markup {
    let (columns, rows) = (bins(across), bins(up));
    let larger = |kept: f64, x: f64| if kept.is_nan() || x.abs() > kept.abs() { x } else { kept };
    let cell = |column: &Range<usize>, row: &Range<usize>| {
        column
            .clone()
            .flat_map(|i| row.clone().map(move |j| (i, j)))
            .map(|(i, j)| value(i, j))
            .fold(f64::NAN, larger)
    };
    let cells: Vec<Vec<_>> = rows
        .iter()
        .map(|(row, _)| columns.iter().map(|(column, _)| cell(column, row)).collect())
        .collect();
    let size = cells.iter().flatten().fold(1e-290, |size: f64, x| size.max(x.abs())).min(1e307);
    let signed = cells.iter().flatten().any(|&x| x < -0.1 * size);
    let key = Scale::between("", [if signed { -size } else { 0.0 }, size]);
    let colour = |band: usize| {
        let share = band as f64 / (BANDS - 1) as f64;
        if signed {
            blend(
                &[[5, 48, 97], [103, 169, 207], [250, 250, 250], [241, 163, 64], [127, 59, 8]],
                share,
            )
        } else {
            ramp(share)
        }
    };
    let band = |x: f64| {
        if x.is_nan() { BANDS } else { ((key.share(x) * BANDS as f64) as usize).min(BANDS - 1) }
    };

    let [x, y] = [(across, &columns), (up, &rows)].map(|(levels, bins)| Scale {
        ends: Scale::new("", bins.iter().flat_map(|(_, edges)| *edges), 0.0).ends,
        ..levels.scale(0.0)
    });
    let mut frame = Frame::new(x, y, 230.0);
    frame.right -= 60.0;
    let mut paths = vec![String::new(); BANDS + 1];
    for ((_, [low, high]), values) in rows.iter().zip(&cells) {
        let bands: Vec<_> =
            values.iter().zip(&columns).map(|(&x, (_, edges))| (band(x), edges)).collect();
        for run in bands.chunk_by(|a, b| a.0 == b.0) {
            let [[x1, y1], [x2, y2]] =
                [frame.place(run[0].1[0], *low), frame.place(run[run.len() - 1].1[1], *high)]
                    .map(|corner| corner.map(f64::round));
            paths[run[0].0].push_str(&format!("M{x1} {y1}H{x2}V{y2}H{x1}"));
        }
    }
    let height_at = |share: f64| (frame.bottom + share * (frame.top - frame.bottom)).round();
    let marks = html! {
        g.series shape-rendering="crispEdges" {
            @for (band, path) in paths.iter().enumerate() {
                path d=(path) fill=(if band < BANDS { colour(band) } else { "#c4c4c4".to_owned() }) {}
            }
            @for band in 0..BANDS {
                @let [low, high] = [band, band + 1].map(|edge| height_at(edge as f64 / BANDS as f64));
                rect x=(frame.right + 10.0) y=(high) width="12" height=(low - high) fill=(colour(band)) {}
            }
        }
        @for (at, label) in &key.ticks { text x=(frame.right + 26.0) y=(height_at(key.share(*at))) dy="4" { (label) } }
    };
    frame.draw(caption, &marks)
}
