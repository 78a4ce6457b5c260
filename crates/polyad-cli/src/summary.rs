//! Words and tables for the terminal.

use comfy_table::{CellAlignment, Row, Table, presets};
use polyad::analysis::{Analysis, Verdict};
use polyad::report::words;
pub(crate) use polyad::report::words::{loss, printable, shape_with_names};

/// The most optima that are listed.
const OPTIMA_SHOWN: usize = 5;

pub(crate) fn describe(analysis: &Analysis) -> String {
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

pub(crate) fn verdict_words(verdict: &Verdict) -> String {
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
pub(crate) fn tables_and_findings(tables: Vec<Vec<Vec<String>>>, findings: &[String]) -> String {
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
