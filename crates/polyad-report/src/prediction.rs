//! A prediction, in tables and as a page.

use maud::html;
use polyad_analysis::{Calibration, Prediction};

use crate::fit::loadings::columns;
use crate::page::{page, provenance, section, table};
use crate::plot::{Point, against_limits, map};
use crate::words::{figure, printable};

/// The most samples, and columns of figures, that are listed. The files hold all.
const ROWS: usize = 40;
const COLUMNS: usize = 8;

/// Returns the samples with their concentrations or else their scores, and any calibrations, header first.
pub fn tables(prediction: &Prediction) -> Vec<Vec<Vec<String>>> {
    let figures = prediction
        .tables
        .iter()
        .rfind(|table| ["scores", "concentrations"].contains(&table.name()));
    let mut tables = Vec::from_iter(figures.map(|figures| {
        let names = [figures.row_title()]
            .into_iter()
            .chain(figures.column_labels().iter().take(COLUMNS).map(String::as_str));
        let mut rows =
            vec![names.chain(["explained", "flagged"]).map(printable).collect::<Vec<_>>()];
        for (own, values) in prediction.samples.iter().zip(figures.values().row_iter()).take(ROWS) {
            let fit = [
                format!("{:.2} %", own.explained_percent).replace("NaN %", "-"),
                if own.flagged { "yes" } else { "no" }.to_owned(),
            ];
            rows.push(
                [printable(&own.label)]
                    .into_iter()
                    .chain(values.iter().take(COLUMNS).copied().map(figure))
                    .chain(fit)
                    .collect(),
            );
        }
        rows.extend(
            prediction
                .samples
                .len()
                .checked_sub(ROWS + 1)
                .map(|more| vec![format!("and {} more", more + 1)]),
        );
        rows
    }));
    let line = |own: &Calibration| {
        let component = own.component.map_or("all".to_owned(), |r| (r + 1).to_string());
        vec![printable(&own.analyte), component, own.standards.len().to_string(), figure(own.error)]
    };
    let header = ["analyte", "component", "standards", "their error"].map(String::from).to_vec();
    let lines = &prediction.calibrations;
    tables.extend(
        (!lines.is_empty())
            .then(|| std::iter::once(header).chain(lines.iter().map(line)).collect()),
    );
    tables
}

/// Returns the notes on a prediction, or that all is well.
pub fn findings(prediction: &Prediction) -> Vec<String> {
    let all_fit =
        prediction.residual_limit.is_some() && prediction.samples.iter().all(|own| !own.flagged);
    all_fit
        .then(|| "The model fits every sample.".to_owned())
        .into_iter()
        .chain(prediction.notes.iter().cloned())
        .collect()
}

/// Returns the page of a prediction. `command` is the command line that made it, if one did.
pub fn to_page(prediction: &Prediction, seed: u64, command: Option<&str>) -> String {
    let points = prediction.samples.iter().map(|own| Point {
        at: [own.leverage, own.residual],
        label: &own.label,
        group: own.flagged.into(),
    });
    let fit = against_limits(
        "New samples",
        ["leverage", "residual"],
        &points.collect::<Vec<_>>(),
        [f64::NAN, prediction.residual_limit.unwrap_or(f64::NAN)],
    );
    let drawn = prediction
        .tables
        .iter()
        .filter(|table| ["scores", "shifts", "concentrations"].contains(&table.name()));
    let figures: Vec<_> = drawn
        .flat_map(|table| columns(&format!("The {}", table.name()), table.name(), table))
        .collect();
    let line = |own: &Calibration| {
        let standards: Vec<_> =
            own.standards.iter().map(|&at| Point { at, label: "", group: 0 }).collect();
        map(&format!("Standards of {}", own.analyte), ["known", "found"], &standards)
    };
    let body = html! {
        div.verdict.doubtful[!prediction.notes.is_empty()] { @for finding in findings(prediction) { p { (finding) } } }
        div.row { @for rows in tables(prediction) { (table(&rows, 1)) } }
        (section("Fit", "Above the line, a sample fits worse than those of the model did. Past a leverage of 1, it lies outside their range.", &[fit]))
        (section("Samples", "", &figures))
        (section("Calibration", "", &prediction.calibrations.iter().take(ROWS).map(line).collect::<Vec<_>>()))
        (provenance(command, seed))
    };
    page(&format!("New samples under {} of rank {}", prediction.model, prediction.rank), &body)
}
