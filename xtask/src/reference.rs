//! Default fits of real data against the best known ones.

use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use clap::Args;
use polyad::analysis::{IndscalOptions, Method, Modes, Report, Resources, Spec, analyse};
use polyad::array::Roles;
use polyad::fit::IndscalRoute;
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
    #[serde(default)]
    symmetric: bool,
}

impl Entry {
    /// Returns the analysis that the entry describes, if polyad has its model.
    fn spec(&self) -> Result<Option<Spec>> {
        let spec = Spec::new(match self.model.as_str() {
            "parafac" => Method::Cp { rank: usize::deserialize(&self.rank)? },
            "pca" => Method::Pca { rank: usize::deserialize(&self.rank)?, rotation: None },
            "tucker3" => Method::tucker(&Vec::deserialize(&self.rank)?),
            // The samples are the first mode, and time the second.
            "parafac2" => Method::Parafac2 {
                rank: usize::deserialize(&self.rank)?,
                roles: Roles { varying: Mode::B, slabs: Mode::A },
            },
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

    /// Where CP came out symmetric, INDSCAL must reach the same loss by either route.
    fn specs(&self) -> Result<Vec<Spec>> {
        let mut specs = Vec::from_iter(self.spec()?);
        for route in
            [IndscalRoute::Direct, IndscalRoute::ThroughCp].into_iter().filter(|_| self.symmetric)
        {
            let rank = usize::deserialize(&self.rank)?;
            specs.push(Spec::new(Method::Indscal(IndscalOptions {
                rank,
                route,
                ..IndscalOptions::default()
            })));
        }
        Ok(specs)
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
            let data = read(&self.data.join(&entry.file), &ReadOptions::default())?.data;
            let specs = entry.specs()?;
            for (mut spec, seed) in
                specs.iter().flat_map(|spec| (0..self.seeds).map(|seed| (spec.clone(), seed)))
            {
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
