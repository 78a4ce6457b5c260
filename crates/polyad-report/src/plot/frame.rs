//! The axes, grid and caption around the marks of a plot.

use maud::{Markup, html};

use super::scale::Scale;
use crate::words::printable;

pub(super) const WIDTH: f64 = 520.0;
pub(super) const INK: &str = "#47505a";
/// The usual width of a character.
pub(super) const LETTER: f64 = 6.8;

pub(super) struct Frame {
    pub(super) x: Scale,
    pub(super) y: Scale,
    pub(super) left: f64,
    pub(super) right: f64,
    pub(super) top: f64,
    pub(super) bottom: f64,
}

impl Frame {
    pub(super) fn new(x: Scale, y: Scale, height: f64) -> Self {
        let longest = y.ticks.iter().map(|(_, label)| label.chars().count()).max().unwrap_or(0);
        Self {
            x,
            y,
            left: 30.0 + LETTER * longest.max(4) as f64,
            right: WIDTH - 20.0,
            top: 28.0,
            bottom: 28.0 + height,
        }
    }

    /// Returns a point's place, to a tenth of a pixel.
    pub(super) fn place(&self, x: f64, y: f64) -> [f64; 2] {
        let along = |scale: &Scale, value, from: f64, to: f64| {
            ((from + scale.share(value) * (to - from)) * 10.0).round() / 10.0
        };
        [along(&self.x, x, self.left, self.right), along(&self.y, y, self.bottom, self.top)]
    }

    pub(super) fn draw(&self, caption: &str, marks: &Markup) -> Markup {
        let &Self { left, right, top, bottom, .. } = self;
        let grid = |at: f64| if at == 0.0 { "#aab2bb" } else { "#e9ecef" };
        html! {
            figure {
                figcaption { (printable(caption)) }
                svg xmlns="http://www.w3.org/2000/svg" viewBox={ "0 0 " (WIDTH) " " (bottom + 44.0) }
                    role="img" font-family="sans-serif" font-size="12" fill=(INK) {
                    title { (printable(caption)) }
                    rect width="100%" height="100%" fill="#fff" {}
                    @for (at, label) in &self.x.ticks {
                        @let [x, _] = self.place(*at, 0.0);
                        path d={ "M" (x) " " (top) "V" (bottom + 4.0) } stroke=(grid(*at)) {}
                        text x=(x) y=(bottom + 17.0) text-anchor="middle" { (label) }
                    }
                    @for (at, label) in &self.y.ticks {
                        @let [_, y] = self.place(0.0, *at);
                        path d={ "M" (left - 4.0) " " (y) "H" (right) } stroke=(grid(*at)) {}
                        text x=(left - 7.0) y=(y) dy="4" text-anchor="end" { (label) }
                    }
                    (marks)
                    path d={ "M" (left) " " (top) "V" (bottom) "H" (right) } stroke=(INK) fill="none" {}
                    text x=((left + right) / 2.0) y=(bottom + 37.0) text-anchor="middle" { (short(&self.x.title, 60)) }
                    text transform={ "translate(12 " ((top + bottom) / 2.0) ") rotate(-90)" } text-anchor="middle" { (short(&self.y.title, 36)) }
                }
            }
        }
    }
}

/// Cuts a label in the middle, since names of samples often differ only at an end.
pub(super) fn short(label: &str, most: usize) -> String {
    let letters: Vec<_> = printable(label).chars().collect();
    if letters.len() <= most {
        return letters.iter().collect();
    }
    letters[..most / 2]
        .iter()
        .chain(&['…'])
        .chain(&letters[letters.len() - (most - 1) / 2..])
        .collect()
}
