//! Values against the levels of a mode, as curves or as dots.

use maud::{Markup, html};

use super::COLOURS;
use super::frame::{Frame, LETTER, short};
use super::scale::{Levels, Scale};

/// The most points of one plot. Beyond it, each run of levels is drawn by its least and greatest value.
const MAX_POINTS: usize = 6000;

/// The most levels that get a labelled row each.
const MAX_ROWS: usize = 40;

/// Outlines around the origin that tell series apart without colour.
const MARKERS: [&str; 7] = [
    "m-4 0a4 4 0 1 0 8 0a4 4 0 1 0-8 0",
    "m-3.5-3.5h7v7h-7z",
    "m0-5l4.5 8h-9z",
    "m0-5l5 5-5 5-5-5z",
    "m0 5l4.5-8h-9z",
    "m-1.5-5h3v3.5h3.5v3h-3.5v3.5h-3v-3.5h-3.5v-3h3.5z",
    "m5 0l-8 4.5v-9z",
];

pub(crate) struct Series {
    /// Its entry in the legend, if it has one.
    pub(crate) name: Option<String>,
    pub(crate) colour: String,
    pub(crate) values: Vec<f64>,
    /// The ends of an interval per level, or none.
    pub(crate) band: Vec<[f64; 2]>,
}

impl Series {
    pub(crate) fn numbered(index: usize, name: Option<String>, values: Vec<f64>) -> Self {
        Self { name, colour: COLOURS[index % COLOURS.len()].to_owned(), values, band: Vec::new() }
    }

    /// Returns the levels to draw that have an interval, with its ends.
    fn intervals(&self, most: usize) -> impl DoubleEndedIterator<Item = (usize, [f64; 2])> + Clone {
        let ends = |level: usize| {
            Some((level, *self.band.get(level).filter(|ends| ends.iter().all(|x| x.is_finite()))?))
        };
        self.thinned(most).into_iter().filter_map(ends)
    }

    /// Returns the levels to draw, in order. A run without a number keeps one gap.
    fn thinned(&self, most: usize) -> Vec<usize> {
        let levels: Vec<_> = (0..self.values.len()).collect();
        let extremes = |run: &[usize]| {
            let seen = || run.iter().copied().filter(|&level| self.values[level].is_finite());
            let order = |a: &usize, b: &usize| self.values[*a].total_cmp(&self.values[*b]);
            let (low, high) =
                (seen().min_by(order).unwrap_or(run[0]), seen().max_by(order).unwrap_or(run[0]));
            [low.min(high), low.max(high)]
        };
        if levels.len() <= most {
            levels
        } else {
            levels.chunks((2 * levels.len()).div_ceil(most)).flat_map(extremes).collect()
        }
    }
}

fn value_scale(title: &str, series: &[Series]) -> Scale {
    Scale::new(
        title,
        series
            .iter()
            .flat_map(|series| series.values.iter().chain(series.band.as_flattened()).copied())
            .chain([0.0]),
        0.07,
    )
}

fn legend(frame: &Frame, series: &[Series], symbol: impl Fn(usize) -> &'static str) -> Markup {
    let named: Vec<_> = series
        .iter()
        .enumerate()
        .filter_map(|(index, series)| Some((index, series.name.as_ref()?, &series.colour)))
        .collect();
    let room = ((frame.right - frame.left) / named.len().max(1) as f64).min(120.0).floor();
    html! {
        @for (slot, (index, name, colour)) in named.into_iter().enumerate() {
            @let x = frame.left + 8.0 + room * slot as f64;
            @let fits = ((room - 20.0) / LETTER) as usize;
            path d={ "M" (x) " 12" (symbol(index)) } fill=(colour) {}
            text x=(x + 10.0) y="16" { (short(if name.len() > fits { name.trim_start_matches("component ") } else { name }, fits.max(3))) }
        }
    }
}

pub(crate) fn curves(caption: &str, levels: &Levels, quantity: &str, series: &[Series]) -> Markup {
    let frame = Frame::new(levels.scale(0.0), value_scale(quantity, series), 230.0);
    let place =
        |series: &Series, level: usize| frame.place(levels.positions[level], series.values[level]);
    let path = |one: &Series| {
        let kept = one.thinned((MAX_POINTS / series.len()).min(1500));
        let runs =
            kept.split(|&level| !one.values[level].is_finite()).filter(|run| !run.is_empty());
        let points = |run: &[usize]| {
            run.iter()
                .map(|&level| place(one, level))
                .map(|[x, y]| format!("{x} {y}"))
                .collect::<Vec<_>>()
                .join(" ")
        };
        runs.map(|run| format!("M{}h0", points(run))).collect::<String>()
    };
    let peak = |one: &Series| {
        (0..one.values.len())
            .filter(|&level| one.values[level].is_finite())
            .max_by(|&a, &b| one.values[a].abs().total_cmp(&one.values[b].abs()))
    };
    let band = |one: &Series| {
        let ends = one.intervals(500);
        let outline = ends
            .clone()
            .map(|(level, [low, _])| (level, low))
            .chain(ends.rev().map(|(level, [_, high])| (level, high)));
        outline
            .map(|(level, value)| frame.place(levels.positions[level], value))
            .map(|[x, y]| format!("{x},{y} "))
            .collect::<String>()
    };
    let marks = html! {
        @for one in series {
            @if !one.band.is_empty() { polygon points=(band(one)) fill=(one.colour) opacity="0.25" {} }
            path.series d=(path(one)) fill="none" stroke=(one.colour)
                stroke-width=(if series.len() > COLOURS.len() { 1.0 } else { 2.0 })
                stroke-linejoin="round" stroke-linecap="round" {}
        }
        // A marker on each peak ties the curve to the legend on a grey print.
        @for (index, one) in series.iter().enumerate().filter(|(_, one)| one.name.is_some()) {
            @if let Some([x, y]) = peak(one).map(|level| place(one, level)) {
                path d={ "M" (x) " " (y) (marker(index)) } fill=(one.colour) {}
            }
        }
        (legend(&frame, series, marker))
    };
    frame.draw(caption, &marks)
}

pub(super) fn marker(index: usize) -> &'static str {
    MARKERS[index % MARKERS.len()]
}

/// Few levels get a labelled row each; many lie from left to right.
pub(crate) fn dots(caption: &str, levels: &Levels, quantity: &str, series: &[Series]) -> Markup {
    let (count, values) = (levels.labels.len(), value_scale(quantity, series));
    let in_rows = count <= MAX_ROWS;
    let frame = if in_rows {
        let ticks = levels
            .labels
            .iter()
            .zip(1..)
            .map(|(label, row)| (f64::from(row), short(label, 22)))
            .collect();
        Frame::new(
            values,
            Scale { title: levels.title.clone(), ends: [count as f64 + 0.6, 0.4], ticks },
            (17.0 * count as f64).max(230.0),
        )
    } else {
        Frame::new(levels.scale(0.02), values, 230.0)
    };
    let crowded = count * series.len() > 600;
    let place = |index: usize, level: usize, value: f64| {
        // Series of one row stand a little apart, so that equal values hide nothing.
        let apart = 0.4 * ((index as f64 + 0.5) / series.len() as f64 - 0.5);
        if in_rows {
            frame.place(value, level as f64 + 1.0 + apart)
        } else {
            frame.place(levels.positions[level], value)
        }
    };
    let whiskers = |index: usize, one: &Series| {
        let ends = one
            .intervals(MAX_POINTS / series.len())
            .map(|(level, ends)| ends.map(|end| place(index, level, end)));
        ends.map(|[[x1, y1], [x2, y2]]| format!("M{x1} {y1}L{x2} {y2}")).collect::<String>()
    };
    let path = |index: usize, one: &Series| {
        let dot = |level: usize| {
            let [x, y] = place(index, level, one.values[level]);
            format!("M{x} {y}{}", if crowded { "h0" } else { marker(index) })
        };
        one.thinned(2 * MAX_POINTS / series.len())
            .into_iter()
            .filter(|&level| one.values[level].is_finite())
            .map(dot)
            .collect::<String>()
    };
    let marks = html! {
        @for (index, one) in series.iter().enumerate() {
            @if !one.band.is_empty() { path d=(whiskers(index, one)) stroke=(one.colour) stroke-width="1.2" {} }
            path.series d=(path(index, one)) fill=(one.colour) stroke=[crowded.then_some(&one.colour)]
                stroke-width="2.5" stroke-linecap="round" opacity="0.85" {}
        }
        (legend(&frame, series, |index| marker(if crowded { 0 } else { index })))
    };
    frame.draw(caption, &marks)
}
