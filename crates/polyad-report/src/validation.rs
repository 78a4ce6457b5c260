//! A validation, in tables and as a page.

use maud::{Markup, html};
use polyad_analysis::{AnalysisError, Model, Spread, Validation};
use polyad_array::Table;

use crate::fit::JOINT;
use crate::fit::loadings::{columns_within, joint_plots, points};
use crate::page::{page, provenance, section, table};
use crate::plot::against_limits;
use crate::words::{figure, printable};

const OUTLIERS_SHOWN: usize = 20;

const INFLUENCE: &str =
    "A sample to the right pulls the model towards itself, and one at the top is missed by it.";
const JACKKNIFE: &str = "What happens without each sample: how far the loadings move, and how well it is then predicted.";

/// Returns the outliers, the agreement of halves and the sizes of the errors: those tables that have rows, header first.
pub fn tables(validation: &Validation) -> Vec<Vec<Vec<String>>> {
    let with_header = |header: &[&str], rows: Vec<Vec<String>>| {
        (!rows.is_empty())
            .then(|| [vec![header.iter().map(ToString::to_string).collect()], rows].concat())
    };
    let outliers = validation.influence.outliers.iter().take(OUTLIERS_SHOWN).map(|own| {
        let label =
            own.level.label.as_deref().map_or_else(|| (own.level.index + 1).to_string(), printable);
        vec![label, format!("{:.3}", own.leverage), figure(own.residual)]
    });
    let halves = validation.split_half.iter().flat_map(|own| &own.agreements);
    let halves = halves.map(|own| {
        vec![own.name.clone(), format!("{:.4}", own.median), format!("{:.4}", own.least)]
    });
    let spreads = |heading: &str, spreads: &[Spread]| {
        let row = |own: &Spread| {
            let size = |x: &f64| {
                if own.name.starts_with("shifts") {
                    format!("{x:.3}")
                } else {
                    format!("{:.2} %", 100.0 * x)
                }
            };
            std::iter::once(own.name.clone()).chain(own.by_component.iter().map(size)).collect()
        };
        let numbers =
            (1..=spreads.iter().map(|own| own.by_component.len()).max()?).map(|r| r.to_string());
        Some(
            std::iter::once(std::iter::once(heading.to_owned()).chain(numbers).collect())
                .chain(spreads.iter().map(row))
                .collect(),
        )
    };
    let all = [
        with_header(&["outlier", "leverage", "residual"], outliers.collect()),
        with_header(&["split-half", "median", "least"], halves.collect()),
        validation.jackknife.as_ref().and_then(|own| spreads("standard error", &own.errors)),
        validation.bootstrap.as_ref().and_then(|own| spreads("interval, ±", &own.half_widths)),
    ];
    all.into_iter().flatten().collect()
}

/// Returns the page of a validation of `model`. `command` is the command line that made it, if one did.
///
/// # Errors
///
/// If the parts of the model do not agree.
pub fn to_page(
    validation: &Validation,
    model: &Model,
    command: Option<&str>,
) -> Result<String, AnalysisError> {
    let named = |name: &str| validation.tables.iter().find(|table| table.name() == name);
    let influence = &validation.influence;
    let of_samples = |caption: &str, table: &Table, limits: [f64; 2]| {
        let mut points = points(table, 0);
        influence.outliers.iter().for_each(|own| points[own.level.index].group = 1);
        against_limits(caption, [0, 1].map(|j| table.column_labels()[j].as_str()), &points, limits)
    };
    let limits = [
        Some(influence.leverage_limit).filter(|&limit| limit < 1.0).unwrap_or(f64::NAN),
        influence.residual_limit,
    ];
    let influence_plot = named(&format!("influence_{}", validation.samples))
        .map(|own| of_samples("Influence plot", own, limits));
    let left_out =
        named("jackknife").map(|own| of_samples("Each sample left out", own, [f64::NAN; 2]));
    let interval = |own: &Spread| -> Option<Vec<Markup>> {
        let [estimate, lower, upper] =
            ["estimate", "lower", "upper"].map(|end| named(&format!("{}_{end}", own.name)));
        let (caption, quantity) = if own.name.starts_with("shifts") {
            ("Shifts".to_owned(), "shift, in levels")
        } else {
            (format!("Mode {}", own.name), "loading")
        };
        Some(columns_within(&caption, quantity, estimate?, Some([lower?, upper?])))
    };
    let intervals: Vec<_> = validation
        .bootstrap
        .iter()
        .flat_map(|own| &own.half_widths)
        .filter_map(interval)
        .flatten()
        .collect();
    let level = validation
        .bootstrap
        .as_ref()
        .map(|own| format!("Each holds {:.0} % of {} refits.", 100.0 * own.level, own.refits));
    let is_doubtful = !influence.outliers.is_empty()
        || validation.split_half.as_ref().is_some_and(|own| !own.replicated);
    let body = html! {
        div.verdict.doubtful[is_doubtful] { @for finding in &validation.findings { p { (finding) } } }
        div.row { @for rows in tables(validation) { (table(&rows, 1)) } }
        (section("Influence", INFLUENCE, influence_plot.as_slice()))
        (section("Jack-knife", JACKKNIFE, left_out.as_slice()))
        (section("Intervals", &level.unwrap_or_default(), &intervals))
        (section("Joint plots", JOINT, &joint_plots(model)?))
        (provenance(command, validation.seed))
    };
    Ok(page(&format!("Validation of {} of rank {}", validation.model, validation.rank), &body))
}
