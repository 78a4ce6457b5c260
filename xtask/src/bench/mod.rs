//! polyad beside its peers, in time to the same answer.

mod cases;
mod runners;
mod sweeps;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::SystemTime;

use anyhow::{Context, Result, ensure};
use clap::Args;
use polyad::array::Shape;

use self::cases::{Case, Origin, YARDSTICK};
use self::runners::Runners;

/// Time polyad beside the peers, which it installs from PyPI
#[derive(Args)]
pub(crate) struct Bench {
    /// Run only the cases whose names contain one of these
    cases: Vec<String>,
    /// Add the cases on real data, from this folder
    #[arg(long, value_name = "DIR")]
    data: Option<PathBuf>,
    /// The seed of the simulated arrays [default: a fresh one]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// Time the tiny kernel of the studies instead
    #[arg(long, conflicts_with_all = ["cases", "data"])]
    sweeps: bool,
}

impl Bench {
    pub(crate) fn run(self) -> Result<()> {
        let seed = self.seed.unwrap_or(SystemTime::UNIX_EPOCH.elapsed()?.as_secs() % 1_000_000);
        if self.sweeps {
            return sweeps::run(&Runners::prepare()?, seed);
        }
        let mut cases = cases::all(seed);
        cases.retain(|case| {
            self.cases.is_empty() || self.cases.iter().any(|part| case.name.contains(part))
        });
        cases.retain(|case| self.data.is_some() || matches!(case.origin, Origin::Simulated(_)));
        ensure!(!cases.is_empty(), "no case has such a name; those on real data need --data");
        let runners = Runners::prepare()?;

        println!(
            "Seed {seed}. ~ is scaled up from fewer starts; > is a peer that never arrived.\n"
        );
        println!(
            "| case | array, rank | polyad, ms | fastest peer | its ms | ratio |\n|---|---|--:|---|--:|--:|"
        );
        let mut ratios: BTreeMap<&str, Vec<f64>> = BTreeMap::new();
        let mut yardstick = None;
        for case in &cases {
            let file = self.file_of(case, &runners)?;
            let ours = runners.ours(case, &file)?;
            let (shape, rank, seconds) =
                (Shape(ours.shape), Shape(case.rank.clone()), ours.seconds.fit);
            print!("| {} | {shape}, {rank} | {:.1} | ", case.name, 1e3 * seconds);
            if !case.has_peers() {
                match yardstick {
                    Some(peer) => {
                        println!("(on {YARDSTICK}) | {:.0} | {:.1} |", 1e3 * peer, peer / seconds)
                    }
                    None => println!("| | |"),
                }
                continue;
            }
            let peers = runners.theirs(case, &file, ours.loss)?;
            let better = peers.iter().find(|peer| peer.loss < ours.loss * (1.0 - 1e-5));
            let rank = |peer: &&runners::Theirs| (!peer.arrived, peer.seconds.to_bits());
            let peer = peers.iter().min_by_key(rank).context("no peer ran")?;
            let mark = if !peer.arrived {
                ">"
            } else if peer.extrapolated {
                "~"
            } else {
                ""
            };
            let ratio = peer.seconds / seconds;
            println!("{} | {mark}{:.0} | {mark}{ratio:.0} |", peer.method, 1e3 * peer.seconds);
            if let Some(peer) = better {
                anyhow::bail!(
                    "{} found the loss {}, below polyad's {}",
                    peer.method,
                    peer.loss,
                    ours.loss
                );
            }
            ratios.entry(case.model).or_default().push(ratio);
            yardstick = yardstick.or((case.name == YARDSTICK).then_some(peer.seconds));
        }
        for (model, ratios) in ratios {
            let mean =
                (ratios.iter().map(|ratio| ratio.ln()).sum::<f64>() / ratios.len() as f64).exp();
            let least = ratios.iter().copied().fold(f64::INFINITY, f64::min);
            println!("\n{model}: geometric mean {mean:.0}x, least {least:.0}x");
        }
        Ok(())
    }

    fn file_of(&self, case: &Case, runners: &Runners) -> Result<PathBuf> {
        match &case.origin {
            Origin::Real(file) => Ok(self.data.as_ref().context("no --data")?.join(file)),
            Origin::Simulated(recipe) => {
                let (path, data) = (runners.workshop.join("case.npy"), recipe.run()?.data);
                polyad::io::stage_array(&path, data.array(), data.axes())?.commit()?;
                Ok(path)
            }
        }
    }
}
