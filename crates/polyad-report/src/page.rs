//! The frame of a page, and the parts that all pages share.

use maud::{DOCTYPE, Markup, PreEscaped, html};

/// Lets the browser load nothing from elsewhere.
const POLICY: &str =
    "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'; img-src data:";

pub(crate) fn page(title: &str, body: &Markup) -> String {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta http-equiv="Content-Security-Policy" content=(POLICY);
                meta name="viewport" content="width=device-width, initial-scale=1";
                link rel="icon" href="data:,";
                title { (title) }
                style { (PreEscaped(include_str!("page.css"))) }
            }
            body {
                h1 { (title) }
                (body)
                script { (PreEscaped(include_str!("page.js"))) }
            }
        }
    };
    page.into_string()
}

/// A section with nothing in it is left out.
pub(crate) fn section(heading: &str, note: &str, parts: &[Markup]) -> Markup {
    html! {
        @if !parts.is_empty() {
            h2 { (heading) }
            @if !note.is_empty() { p.note { (note) } }
            div.row { @for part in parts { (part) } }
        }
    }
}

/// The first row is the header, and the first `text` columns are set to the left.
pub(crate) fn table(rows: &[impl AsRef<[String]>], text: usize) -> Markup {
    html! {
        table {
            @for (index, row) in rows.iter().enumerate() {
                tr {
                    @for (column, cell) in row.as_ref().iter().enumerate() {
                        @if index == 0 { th.text[column < text] { (cell) } } @else { td.text[column < text] { (cell) } }
                    }
                }
            }
        }
    }
}

pub(crate) fn provenance(command: Option<&str>, seed: u64) -> Markup {
    html! {
        h2 { "To reproduce" }
        @if let Some(command) = command { pre { (command) } }
        p { "Seed " (seed) ", polyad " (env!("CARGO_PKG_VERSION")) "." }
    }
}
