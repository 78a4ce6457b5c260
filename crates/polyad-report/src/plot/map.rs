//! Points in a plane.

use maud::{Markup, html};

use super::COLOURS;
use super::frame::{Frame, LETTER, short};
use super::scale::Scale;
use super::series::marker;

const HEIGHT: f64 = 330.0;

/// Beyond this many points, only those of later groups are labelled, and the first group is thinned.
const MAX_LABELS: usize = 200;
const MAX_POINTS: usize = 5000;

pub(crate) struct Point<'a> {
    pub(crate) at: [f64; 2],
    pub(crate) label: &'a str,
    /// It sets the colour and the marker.
    pub(crate) group: usize,
}

fn dot([x, y]: [f64; 2], group: usize) -> Markup {
    html! { path d={ "M" (x) " " (y) (marker(group)) } fill=(COLOURS[group % COLOURS.len()]) opacity="0.8" {} }
}

fn frame_around(titles: [&str; 2], points: &[Point<'_>], also: [f64; 2]) -> Frame {
    let scale = |side: usize| {
        Scale::new(
            titles[side],
            points.iter().map(|point| point.at[side]).chain([0.0, also[side]]),
            0.12,
        )
    };
    Frame::new(scale(0), scale(1), HEIGHT)
}

/// Labelled points, with a dashed line at each limit that is a number.
pub(crate) fn against_limits(
    caption: &str,
    titles: [&str; 2],
    points: &[Point<'_>],
    limits: [f64; 2],
) -> Markup {
    let frame = frame_around(titles, points, limits);
    let [x, y] = frame.place(limits[0], limits[1]);
    let lines = [
        (x, format!("M{x} {}V{}", frame.top, frame.bottom)),
        (y, format!("M{} {y}H{}", frame.left, frame.right)),
    ];
    let marks = html! {
        @for (_, line) in lines.iter().filter(|(at, _)| at.is_finite()) { path d=(line) stroke="#aab2bb" stroke-dasharray="5 4" {} }
        (labelled(&frame, points))
    };
    frame.draw(caption, &marks)
}

/// Labelled points, with distances true in every direction.
pub(crate) fn map(caption: &str, titles: [&str; 2], points: &[Point<'_>]) -> Markup {
    let mut frame = frame_around(titles, points, [0.0; 2]);
    let sides = [frame.right - frame.left, HEIGHT];
    let unit = [&frame.x, &frame.y]
        .iter()
        .zip(sides)
        .map(|(scale, side)| (scale.ends[1] - scale.ends[0]) / side)
        .fold(0.0, f64::max);
    for (scale, side) in [&mut frame.x, &mut frame.y].into_iter().zip(sides) {
        let middle = scale.ends[0].midpoint(scale.ends[1]);
        *scale = Scale::between(&scale.title, [-0.5, 0.5].map(|half| middle + half * unit * side));
    }
    frame.draw(caption, &labelled(&frame, points))
}

/// Later groups get their labels first. A label that finds no free place shows on hovering.
fn labelled(frame: &Frame, points: &[Point<'_>]) -> Markup {
    let (is_crowded, step) = (points.len() > MAX_LABELS, points.len().div_ceil(MAX_POINTS));
    let is_drawn = |&(index, point): &(usize, &Point<'_>)| {
        point.at.iter().all(|x| x.is_finite()) && (point.group > 0 || index % step == 0)
    };
    let mut points: Vec<_> =
        points.iter().enumerate().filter(is_drawn).map(|(_, point)| point).collect();
    points.sort_by_key(|point| std::cmp::Reverse(point.group));
    let places: Vec<_> = points.iter().map(|point| frame.place(point.at[0], point.at[1])).collect();
    let mut taken: Vec<_> =
        places.iter().map(|&[x, y]| [x - 3.0, y - 3.0, x + 3.0, y + 3.0]).collect();
    let mut free_corner = |[x, y]: [f64; 2], label: &str| {
        let width = 0.9 * LETTER * label.chars().count() as f64;
        let corners = [
            (6.0, 4.0),
            (-6.0 - width, 4.0),
            (-width / 2.0, -7.0),
            (-width / 2.0, 15.0),
            (5.0, -6.0),
            (5.0, 14.0),
            (-5.0 - width, -6.0),
            (-5.0 - width, 14.0),
        ];
        let is_free = |own: &[f64; 4]| {
            own[0] > frame.left
                && own[2] < frame.right + 20.0
                && taken.iter().all(|other| {
                    own[2] < other[0] || other[2] < own[0] || own[3] < other[1] || other[3] < own[1]
                })
        };
        let found = corners
            .map(|(dx, dy)| [x + dx, y + dy - 9.0, x + dx + width, y + dy + 1.0])
            .into_iter()
            .find(is_free)?;
        taken.push(found);
        Some([found[0].round(), (found[3] - 1.0).round()])
    };
    html! {
        @for (index, (&place, point)) in places.iter().zip(points).enumerate() {
            @let label = short(point.label, 22);
            g.series { title { (label) } (dot(place, point.group)) }
            @if index < MAX_LABELS && (!is_crowded || point.group > 0) {
                @if let Some([x, y]) = free_corner(place, &label) { text x=(x) y=(y) font-size="11" { (label) } }
            }
        }
    }
}

/// Reproduced percentages against published ones.
pub(crate) fn agreement(shares: &[[f64; 2]]) -> Markup {
    let [x, y] =
        ["published, %", "reproduced, %"].map(|title| Scale::between(title, [-3.0, 103.0]));
    let frame = Frame::new(x, y, HEIGHT);
    let [[x1, y1], [x2, y2]] = [0.0, 100.0].map(|at| frame.place(at, at));
    let marks = html! {
        line x1=(x1) y1=(y1) x2=(x2) y2=(y2) stroke="#aab2bb" {}
        g.series { @for [published, reproduced] in shares { (dot(frame.place(*published, *reproduced), 0)) } }
    };
    frame.draw("Reproduced against published", &marks)
}
