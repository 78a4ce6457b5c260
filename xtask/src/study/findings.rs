//! Reproduced values beside published ones, and the claims that they bear out or not.

use std::fmt;

use comfy_table::{Table, presets};
use polyad::theory::Frequency;
use serde::Serialize;

use super::records::Case;

/// Two results agree if they are within this many standard errors. Among 150 cells, chance passes it once in 14 runs.
pub(super) const AGREEMENT: f64 = 3.5;

/// A published share.
#[derive(Clone, Copy)]
pub(super) enum Published {
    /// So many out of so many trials.
    Count(usize, usize),
    /// A probability, known exactly or from far more trials.
    Probability(f64),
    Nothing,
}

#[derive(Serialize)]
pub(super) struct Row {
    case: String,
    quantity: String,
    published: Option<f64>,
    reproduced: f64,
    standard_error: Option<f64>,
    /// The difference in standard errors, counting that of a published count too.
    z: Option<f64>,
    #[serde(skip)]
    decimals: usize,
}

#[derive(Serialize)]
pub(super) struct Claim {
    pub(super) claim: String,
    pub(super) holds: bool,
}

#[derive(Default, Serialize)]
pub(super) struct Findings {
    pub(super) study: &'static str,
    pub(super) about: &'static str,
    pub(super) command: String,
    pub(super) rows: Vec<Row>,
    pub(super) claims: Vec<Claim>,
    /// The rows of `result.csv`, header first, where the study has a published layout of its own.
    #[serde(skip)]
    pub(super) layout: Vec<Vec<String>>,
}

impl Findings {
    /// Adds a frequency, as a percentage. Returns its `z`, which is 0 if nothing is published.
    pub(super) fn share(
        &mut self,
        case: &Case,
        quantity: &str,
        found: Frequency,
        published: Published,
    ) -> f64 {
        let (n, variance) = (found.trials as f64, |share: f64| share * (1.0 - share));
        let expected = match published {
            Published::Count(count, trials) => {
                let (count, trials) = (count as f64, trials as f64);
                Some((
                    count / trials,
                    variance((count + found.count as f64) / (trials + n))
                        * (1.0 / trials + 1.0 / n),
                ))
            }
            Published::Probability(probability) => Some((probability, variance(probability) / n)),
            Published::Nothing => None,
        };
        let z = expected.map(|(share, variance)| {
            if found.share == share { 0.0 } else { (found.share - share) / variance.sqrt() }
        });
        self.rows.push(Row {
            case: case.name.clone(),
            quantity: format!("{quantity}, %"),
            published: expected.map(|(share, _)| 100.0 * share),
            reproduced: 100.0 * found.share,
            standard_error: Some(100.0 * (variance(found.share) / n).sqrt()),
            z,
            decimals: 1,
        });
        z.unwrap_or(0.0)
    }

    /// Adds the mean of a quantity over the replicates, to be printed with so many decimals, and returns it.
    pub(super) fn mean(
        &mut self,
        case: &Case,
        quantity: &str,
        published: Option<f64>,
        decimals: usize,
    ) -> f64 {
        let values = case.values(quantity);
        let (n, mean) = (values.len() as f64, values.iter().sum::<f64>() / values.len() as f64);
        let standard_error = (n > 1.0).then(|| {
            (values.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / n / (n - 1.0)).sqrt()
        });
        let (case, quantity) = (case.name.clone(), quantity.to_owned());
        self.rows.push(Row {
            case,
            quantity,
            published,
            reproduced: mean,
            standard_error,
            z: None,
            decimals,
        });
        mean
    }

    pub(super) fn claim(&mut self, claim: impl ToString, holds: bool) {
        self.claims.push(Claim { claim: claim.to_string(), holds });
    }

    pub(super) fn all_hold(&self) -> bool {
        self.claims.iter().all(|claim| claim.holds)
    }

    pub(super) fn page(&self, seed: u64) -> String {
        let claims =
            self.claims.iter().map(|Claim { claim, holds }| (claim.as_str(), *holds)).collect();
        let shares = self
            .rows
            .iter()
            .filter_map(|row| row.z.and(row.published).map(|published| [published, row.reproduced]))
            .collect();
        polyad::report::Study {
            name: self.study,
            about: self.about,
            claims,
            rows: self.cells(),
            shares,
            command: &self.command,
            seed,
        }
        .page()
    }

    /// Returns the comparison as text, header first.
    pub(super) fn cells(&self) -> Vec<Vec<String>> {
        let header = ["case", "quantity", "published", "reproduced", "standard error", "z"]
            .map(String::from)
            .to_vec();
        // Adding zero keeps a rounded -0.001 from printing as -0.00.
        let number = |value: Option<f64>, decimals: usize| {
            let unit = 10_f64.powi(decimals as i32);
            value.map_or(String::new(), |value| {
                format!("{:.decimals$}", (value * unit).round() / unit + 0.0)
            })
        };
        let of_row = |row: &Row| {
            let numbers = [row.published, Some(row.reproduced), row.standard_error]
                .map(|value| number(value, row.decimals));
            [row.case.clone(), row.quantity.clone()]
                .into_iter()
                .chain(numbers)
                .chain([number(row.z, 1)])
                .collect()
        };
        std::iter::once(header).chain(self.rows.iter().map(of_row)).collect()
    }
}

impl fmt::Display for Findings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut table = Table::new();
        table.load_style(presets::NOTHING).add_rows(self.cells());
        table
            .column_iter_mut()
            .skip(2)
            .for_each(|column| column.set_cell_alignment(comfy_table::CellAlignment::Right));
        write!(f, "{}: {}\n\n{}\n", self.study, self.about, table.trim_fmt())?;
        self.claims.iter().try_for_each(|Claim { claim, holds }| {
            write!(f, "\n{} {claim}", if *holds { "holds:" } else { "FAILS:" })
        })
    }
}
