//! A comparison, as a table and as a page.

use maud::html;
use polyad_analysis::{Comparison, Match};
use polyad_array::Table;

use crate::page::{page, provenance, section, table};
use crate::plot::{Levels, heatmap};
use crate::words::printable;

/// How to read a congruence.
pub const SCALE: &str = "From 0.95 on, two columns count as the same; from 0.85, as similar \
 (Lorenzo-Seva and ten Berge 2006).";

/// Returns the pairs with their congruence in each mode and in all, header first.
pub fn pairs(comparison: &Comparison) -> Vec<Vec<String>> {
    let modes: Vec<_> = comparison
        .tables
        .iter()
        .map(|table| table.name().trim_start_matches("congruence_"))
        .collect();
    let row = |own: &Match| {
        let in_mode = |mode: &&str| {
            own.by_mode.iter().find(|(name, _)| name == mode).map(|(_, value)| *value)
        };
        let figures = modes.iter().map(in_mode).chain([own.other.as_ref().map(|_| own.congruence)]);
        let figures =
            figures.map(|value| value.map_or("-".to_owned(), |value| format!("{value:.4}")));
        [own.own.clone(), printable(own.other.as_deref().unwrap_or("-"))]
            .into_iter()
            .chain(figures)
            .collect()
    };
    let levels = ["over levels".to_owned(), String::new()]
        .into_iter()
        .chain(comparison.levels.iter().map(usize::to_string))
        .collect();
    let header =
        ["model", "matches"].into_iter().chain(modes.iter().copied()).chain(["congruence"]);
    std::iter::once(header.map(String::from).collect())
        .chain(comparison.matches.iter().map(row))
        .chain([levels])
        .collect()
}

/// Returns the page of a comparison. `command` is the command line that made it, if one did.
pub fn to_page(comparison: &Comparison, seed: u64, command: Option<&str>) -> String {
    let plot = |own: &Table| {
        let [across, up] =
            [own.column_labels(), own.row_labels()].map(|labels| Levels::new("", labels));
        heatmap(&own.name().replace("congruence_", "Mode "), &across, &up, |j, i| {
            own.values()[(i, j)]
        })
    };
    let body = html! {
        div.row { (table(&pairs(comparison), 2)) }
        p { (SCALE) }
        (section("Every pair", "", &comparison.tables.iter().map(plot).collect::<Vec<_>>()))
        (provenance(command, seed))
    };
    page("Congruence", &body)
}
