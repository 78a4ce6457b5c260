//! Simulation studies: one runner, and a small file per study.

mod coverage;
mod findings;
mod plan;
mod records;
mod runner;
mod shifted;
mod thesis;

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::Args;
use polyad::search::Random;

use self::findings::Findings;
use self::plan::{Parameter, Parameters, Plan, Shard};
use self::records::{Case, Record};

/// An experiment, made of independent replicates of each of some cases.
trait Study: Sync {
    fn name(&self) -> &'static str;

    /// The source, and what is examined.
    fn about(&self) -> &'static str;

    /// The first is the number of replicates of each case.
    fn parameters(&self) -> Vec<Parameter>;

    fn cases(&self) -> Vec<String>;

    /// Runs one replicate, which takes all its randomness from `random`.
    fn replicate(
        &self,
        case: usize,
        parameters: &Parameters,
        random: &mut Random,
    ) -> Result<Record>;

    /// Sets the results beside the published ones, and tests the claims.
    fn conclude(&self, cases: &[Case], findings: &mut Findings);
}

fn all() -> impl Iterator<Item = &'static dyn Study> {
    thesis::STUDIES.into_iter().chain(shifted::STUDIES).chain([&coverage::Coverage as &dyn Study])
}

fn named(name: &str) -> Result<&'static dyn Study> {
    all()
        .find(|study| study.name() == name)
        .with_context(|| format!("no study is called {name:?}; see `cargo xtask study list`"))
}

const EXAMPLES: &str = "\
Examples:
  cargo xtask study list
  cargo xtask study table3 --out results
  cargo xtask study khl --set replicates=1000 --seed 7
  cargo xtask study table2 --shard 2/8 --out results     then: cargo xtask study merge results";

/// Rerun a published experiment, and print it beside the published numbers
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Studies {
    /// A study's name, `all`, `list` or `merge`
    name: String,
    /// For merge: folders that are shards, or hold them
    shards: Vec<PathBuf>,
    /// The seed of every replicate
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// Run a small version, and not the published size
    #[arg(long)]
    quick: bool,
    /// Set a parameter; `list` shows them
    #[arg(long, value_name = "NAME=VALUE")]
    set: Vec<String>,
    /// Run only part I of N, counting from 1, into a folder of its own within DIR
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,
    /// The folder for the results, in which an interrupted run resumes [default: target/studies/NAME]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Replace a run with other parameters in that folder
    #[arg(long)]
    force: bool,
    /// Fail if a claim does not hold
    #[arg(long)]
    strict: bool,
    /// Print the findings as one JSON object
    #[arg(long)]
    json: bool,
}

impl Studies {
    pub(crate) fn run(self) -> Result<()> {
        ensure!(
            self.shards.is_empty() != (self.name == "merge"),
            "folders go with `merge`, which needs at least one"
        );
        let findings = match self.name.as_str() {
            "list" => return self.list(),
            "merge" => {
                vec![self.show(Some(runner::merge(&self.shards, self.out.as_deref(), self.force)?))]
            }
            "all" => {
                ensure!(self.set.is_empty(), "--set is for one study");
                all()
                    .map(|study| {
                        self.run_one(study, self.out.as_ref().map(|out| out.join(study.name())))
                    })
                    .collect::<Result<_>>()?
            }
            name => vec![self.run_one(named(name)?, self.out.clone())?],
        };
        let findings: Vec<_> = findings.into_iter().flatten().collect();
        if self.json {
            let whole = match &findings[..] {
                [only] => serde_json::to_value(only)?,
                all => serde_json::json!({ "studies": all }),
            };
            println!("{whole:#}");
        }
        ensure!(!self.strict || findings.iter().all(Findings::all_hold), "not every claim holds");
        Ok(())
    }

    fn run_one(&self, study: &dyn Study, out: Option<PathBuf>) -> Result<Option<Findings>> {
        let plan = Plan {
            study: study.name().to_owned(),
            seed: self.seed,
            parameters: Parameters::new(study, self.quick, &self.set)?,
            shard: self.shard,
        };
        let replace = self.force || out.is_none();
        let folder = out.unwrap_or_else(|| PathBuf::from("target/studies").join(study.name()));
        Ok(self.show(runner::run(study, &plan, &folder, replace)?))
    }

    fn show(&self, findings: Option<Findings>) -> Option<Findings> {
        findings.iter().filter(|_| !self.json).for_each(|findings| println!("{findings}\n"));
        findings
    }

    fn list(&self) -> Result<()> {
        for study in all() {
            let parameters: Vec<_> = study.parameters().iter().map(ToString::to_string).collect();
            println!("{:20} {}\n{:20} {}", study.name(), study.about(), "", parameters.join(", "));
        }
        Ok(())
    }
}
