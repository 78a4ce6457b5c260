//! Default fits of real data against the best known ones.

use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use clap::Args;
use polyad::analysis::{Method, Modes, Report, Resources, Spec, analyse};
use polyad::io::{ReadOptions, read};
use polyad::{Constraint, Mode};
use serde::Deserialize;

/// Check that default fits reach or beat the reference fits of real data
#[derive(Args)]
pub(crate) struct Reference {
    /// The folder with reference.json and the arrays that it names
    #[arg(long, value_name = "DIR")]
    data: PathBuf,
    /// Fit each entry with this many seeds, from 0
    #[arg(long, value_name = "N", default_value_t = 1)]
    seeds: u64,
}

#[derive(Deserialize)]
struct Entry {
    file: String,
    model: String,
    rank: serde_json::Value,
    constraints: String,
    loss: Option<f64>,
    explained_percent: Option<f64>,
    ss_total: f64,
    converged: Option<bool>,
    degenerate: Option<bool>,
}

impl Entry {
    /// Returns the analysis that the entry describes, if polyad has its model.
    fn spec(&self) -> Result<Option<Spec>> {
        let spec = Spec::new(match self.model.as_str() {
            "parafac" => Method::Cp { rank: usize::deserialize(&self.rank)? },
            _ => return Ok(None),
        });
        let words: Vec<_> =
            self.constraints.split([' ', ',', ';']).filter(|w| !w.is_empty()).collect();
        Ok(Some(match words[..] {
            ["none", ..] => spec,
            ["nonnegative", "all", "modes"] => spec.constrain(Modes::All, Constraint::NonNegative),
            ["orthogonal", "columns", "in", "mode", number, ..] => {
                spec.constrain(Mode::new(number.parse::<usize>()? - 1), Constraint::Orthogonal)
            }
            _ => bail!("unknown constraints {:?}", self.constraints),
        }))
    }

    fn loss(&self) -> Result<f64> {
        let derived = self.explained_percent.map(|percent| self.ss_total * (1.0 - percent / 100.0));
        self.loss.or(derived).context("an entry has neither a loss nor a percentage")
    }

    /// A reference that was still falling is only a bound, so it is held to 1e-3 and not to 1e-5.
    fn complaint(&self, report: &Report) -> Result<Option<&'static str>> {
        let unsettled = self.converged == Some(false);
        Ok(if report.fit.loss > self.loss()? * (1.0 + if unsettled { 1e-3 } else { 1e-5 }) {
            Some("FAILED: the loss is too high")
        } else if unsettled && self.degenerate == Some(true) && report.converged {
            Some("FAILED: it diverges, and was called converged")
        } else {
            None
        })
    }
}

impl Reference {
    pub(crate) fn run(self) -> Result<()> {
        let path = self.data.join("reference.json");
        let text =
            std::fs::read(&path).with_context(|| format!("cannot read {}", path.display()))?;
        let (mut passed, mut failed) = (0, 0);
        for entry in serde_json::from_slice::<Vec<Entry>>(&text)? {
            let Some(mut spec) = entry.spec()? else { continue };
            let data = read(&self.data.join(&entry.file), &ReadOptions::default())?.data;
            for seed in 0..self.seeds {
                spec.seed = seed;
                let report = analyse(&data, &spec, &Resources::default())
                    .context(entry.file.clone())?
                    .report;
                let complaint = entry.complaint(&report)?;
                *if complaint.is_some() { &mut failed } else { &mut passed } += 1;
                if seed == 0 || complaint.is_some() {
                    let constraint = spec.constraints.first().map_or("", |(_, c)| c.name());
                    let fit = format!("{} {} {constraint}", report.model, report.rank);
                    let (excess, stop) =
                        (report.fit.loss / entry.loss()? - 1.0, report.fit.termination);
                    println!(
                        "{:38} {fit:18} {excess:+9.1e}  {stop} {}",
                        entry.file,
                        complaint.unwrap_or("")
                    );
                }
            }
        }
        println!("reference: {passed} passed, {failed} failed");
        ensure!(failed == 0 && passed > 0, "not every reference fit was reached");
        Ok(())
    }
}
