//! Words and tables for the terminal.

use comfy_table::{CellAlignment, Row, Table, presets};
use polyad::analysis::{Analysis, Comparison, Prediction, Selection, Validation, Verdict};
pub(crate) use polyad::report::words::{loss, printable, shape_with_names};
use polyad::report::{comparison, prediction, selection, validation, words};

/// The most optima that are listed.
const OPTIMA_SHOWN: usize = 5;

/// Returns what `fit` prints.
pub fn of_fit(analysis: &Analysis) -> String {
    let report = &analysis.report;
    let mut facts = words::facts(analysis);
    facts.push(("time", format!("{:.3} s", report.seconds.fit)));
    let mut parts = vec![fact_list(&facts), laid_out(words::shares(analysis))];
    if report.fit.optima.len() > 1 {
        let (rows, more) = words::optima(report, OPTIMA_SHOWN);
        parts.push(laid_out(rows) + &more.map_or(String::new(), |more| format!("\n{more}")));
    }
    parts.push(verdict_words(&report.verdict));
    parts.join("\n\n")
}

/// Returns what `select` prints.
pub fn of_selection(found: &Selection) -> String {
    let (table, reasons) = (laid_out(selection::evidence(found)), found.reasons.join("\n"));
    format!("{table}\n\n{}\n{reasons}", selection::recommendation(found))
}

/// Returns what `validate` prints.
pub fn of_validation(found: &Validation) -> String {
    tables_and_findings(validation::tables(found), &found.findings)
}

/// Returns what `predict` prints.
pub fn of_prediction(found: &Prediction) -> String {
    tables_and_findings(prediction::tables(found), &prediction::findings(found))
}

/// Returns what `compare` prints.
pub fn of_comparison(found: &Comparison) -> String {
    tables_and_findings(vec![comparison::pairs(found)], &[comparison::SCALE.to_owned()])
}

/// Returns the summary of a verdict, and its notes.
pub fn verdict_words(verdict: &Verdict) -> String {
    [std::slice::from_ref(&verdict.summary), &verdict.notes].concat().join("\n\n")
}

pub(crate) fn fact_list(facts: &[(&str, String)]) -> String {
    let lines: Vec<_> = facts.iter().map(|(name, fact)| format!("{name:<12} {fact}")).collect();
    lines.join("\n")
}

/// Lays out rows under a header, with the first column to the left and the others to the right.
pub(crate) fn table<const N: usize>(
    header: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> String {
    laid_out(std::iter::once(header.map(String::from)).chain(rows))
}

/// Sets tables one below the other, and then some sentences.
fn tables_and_findings(tables: Vec<Vec<Vec<String>>>, findings: &[String]) -> String {
    tables.into_iter().map(laid_out).chain([findings.join("\n")]).collect::<Vec<_>>().join("\n\n")
}

pub(crate) fn laid_out(rows: impl IntoIterator<Item = impl Into<Row>>) -> String {
    let mut table = Table::new();
    table.load_style(presets::NOTHING).add_rows(rows);
    for (index, column) in table.column_iter_mut().enumerate() {
        column.set_padding((0, 3));
        column.set_cell_alignment(if index == 0 {
            CellAlignment::Left
        } else {
            CellAlignment::Right
        });
    }
    table.trim_fmt()
}
