//! A scan of ranks, in words and as a page.

use maud::html;
use polyad_analysis::{Candidate, Selection};

use crate::page::{page, provenance, section, table};
use crate::plot::{Levels, Series, dots};

/// Returns the recommendation, in a sentence.
pub fn recommendation(selection: &Selection) -> String {
    let caution = if selection.mixed { ", though the evidence is mixed" } else { "" };
    format!("Rank {} is recommended{caution}.", selection.recommended_rank)
}

/// Returns the evidence on each rank, header first.
pub fn evidence(selection: &Selection) -> Vec<[String; 7]> {
    // Below zero, only the sign of these figures means anything.
    let figure = |value: Option<f64>, decimals: usize, unit: &str| match value {
        Some(value) if value < 0.0 => "< 0".to_owned(),
        Some(value) => format!("{value:.decimals$}{unit}"),
        None => "-".to_owned(),
    };
    let row = |own: &Candidate| {
        [
            own.rank.to_string(),
            figure(Some(own.explained_percent), 3, " %"),
            figure(own.held_out_percent, 3, " %"),
            figure(own.core_consistency, 0, ""),
            figure(own.split_half, 3, ""),
            format!("{} of {}", own.starts[0], own.starts[1]),
            if own.degenerate { "yes" } else { "no" }.to_owned(),
        ]
    };
    let header = ["rank", "explained", "held out", "core", "split-half", "starts", "degenerate"];
    std::iter::once(header.map(String::from)).chain(selection.candidates.iter().map(row)).collect()
}

/// Returns the page of a scan from `seed`. `command` is the command line that made it, if one did.
pub fn to_page(selection: &Selection, seed: u64, command: Option<&str>) -> String {
    type Figure = (&'static str, fn(&Candidate) -> Option<f64>);
    let ranks: Vec<_> = selection.candidates.iter().map(|own| own.rank.to_string()).collect();
    let plot = |caption: &str, figures: [Figure; 2]| {
        let series = figures.into_iter().enumerate().map(|(index, (name, figure))| {
            let values = selection
                .candidates
                .iter()
                .map(|own| figure(own).map_or(f64::NAN, |value| value.clamp(0.0, 100.0)));
            Series::numbered(index, Some(name.to_owned()), values.collect())
        });
        let series: Vec<_> =
            series.filter(|one| one.values.iter().any(|value| value.is_finite())).collect();
        (!series.is_empty()).then(|| dots(caption, &Levels::new("rank", &ranks), "%", &series))
    };
    let plots = [
        plot(
            "Left unexplained",
            [
                ("fitted", |own| Some(100.0 - own.explained_percent)),
                ("held out", |own| Some(100.0 - own.held_out_percent?)),
            ],
        ),
        plot(
            "Soundness",
            [
                ("core", |own| own.core_consistency),
                ("split-half", |own| Some(100.0 * own.split_half?)),
            ],
        ),
    ];
    let body = html! {
        div.verdict.doubtful[selection.mixed] {
            p { b { (recommendation(selection)) } }
            p { (selection.reasons.join(" ")) }
        }
        div.row { (table(&evidence(selection), 1)) }
        (section("By rank", "Values are drawn between 0 and 100.", &plots.into_iter().flatten().collect::<Vec<_>>()))
        (provenance(command, seed))
    };
    page(&format!("The rank of {}", selection.model), &body)
}
