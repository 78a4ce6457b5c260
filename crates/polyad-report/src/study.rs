//! The page of a simulation study.

use maud::html;

use crate::page::{page, provenance, section, table};
use crate::plot;

/// What a study found, beside what was published.
#[derive(Clone, Debug, Default)]
pub struct Study<'a> {
    /// Its name.
    pub name: &'a str,
    /// What it asks, in a line.
    pub about: &'a str,
    /// Each claim, and whether it holds.
    pub claims: Vec<(&'a str, bool)>,
    /// The comparison as text, header first. The first two columns name a row.
    pub rows: Vec<Vec<String>>,
    /// Published percentages with the reproduced ones.
    pub shares: Vec<[f64; 2]>,
    /// The command that reruns it.
    pub command: &'a str,
    /// The seed of its random streams.
    pub seed: u64,
}

impl Study<'_> {
    /// Returns the page.
    pub fn page(&self) -> String {
        let body = html! {
            p { (self.about) }
            div.verdict.doubtful[self.claims.iter().any(|(_, holds)| !holds)] {
                @for (claim, holds) in &self.claims {
                    p { b { @if *holds { "Holds: " } @else { "Fails: " } } (claim) }
                }
            }
            @if self.shares.len() > 1 {
                (section("Agreement", "A dot on the diagonal reproduces its published value.", &[plot::agreement(&self.shares)]))
            }
            (section("Results", "z is the difference in standard errors.", &[table(&self.rows, 2)]))
            (provenance(Some(self.command), self.seed))
        };
        page(&format!("Study {}", self.name), &body)
    }
}
