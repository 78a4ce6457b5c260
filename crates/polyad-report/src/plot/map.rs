//! Points in a plane whose two axes share their unit.

use maud::{Markup, html};

use super::COLOURS;
use super::frame::{Frame, LETTER, short};
use super::scale::Scale;

const HEIGHT: f64 = 330.0;

fn dot([x, y]: [f64; 2]) -> Markup {
    html! { circle cx=(x) cy=(y) r="3.5" fill=(COLOURS[0]) opacity="0.8" {} }
}

/// Labelled points, with distances true in every direction. A label that finds no free place shows on hovering.
pub(crate) fn map(caption: &str, titles: [&str; 2], points: &[([f64; 2], &str)]) -> Markup {
    let [x, y] = [0, 1].map(|side| {
        Scale::new(titles[side], points.iter().map(|(point, _)| point[side]).chain([0.0]), 0.12)
    });
    let mut frame = Frame::new(x, y, HEIGHT);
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
    let places: Vec<_> = points.iter().map(|([x, y], _)| frame.place(*x, *y)).collect();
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
    let marks = html! {
        @for (&place, (_, label)) in places.iter().zip(points) {
            @let label = short(label, 22);
            g.series { title { (label) } (dot(place)) }
            @if let Some([x, y]) = free_corner(place, &label) { text x=(x) y=(y) font-size="11" { (label) } }
        }
    };
    frame.draw(caption, &marks)
}

/// Reproduced percentages against published ones.
pub(crate) fn agreement(shares: &[[f64; 2]]) -> Markup {
    let [x, y] =
        ["published, %", "reproduced, %"].map(|title| Scale::between(title, [-3.0, 103.0]));
    let frame = Frame::new(x, y, HEIGHT);
    let [[x1, y1], [x2, y2]] = [0.0, 100.0].map(|at| frame.place(at, at));
    let marks = html! {
        line x1=(x1) y1=(y1) x2=(x2) y2=(y2) stroke="#aab2bb" {}
        g.series { @for [published, reproduced] in shares { (dot(frame.place(*published, *reproduced))) } }
    };
    frame.draw("Reproduced against published", &marks)
}
