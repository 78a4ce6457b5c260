use clap::Args;
use polyad::analysis::select;
use polyad::report::selection::to_page;

use super::Answer;
use crate::Console;
use crate::failure::Failure;
use crate::problem::method::{RankEntry, rank_entry};
use crate::problem::request::{Job, Request};
use crate::summary::of_selection;

const EXAMPLES: &str = "\
Unless told otherwise, its fits have 10 starts (shifted models: 4), and stop at a gain of 1e-7 or after
500 iterations.

Examples:
  polyad select cp eem.npy --max-rank 6 --nonneg all --out scan
  polyad select tucker ratings.csv --max-rank 5,5,3 --center A";

/// Scan the ranks of a model, and recommend one with its reasons
#[derive(Args)]
#[command(after_help = EXAMPLES, allow_negative_numbers = true)]
pub(crate) struct Select {
    /// The most components; for tucker, one number or one per mode
    #[arg(long, value_name = "R", required = true, value_delimiter = ',', value_parser = rank_entry, action = clap::ArgAction::Set)]
    max_rank: Vec<RankEntry>,
    #[command(flatten)]
    request: Request,
}

impl Select {
    pub(crate) fn run(self, console: &Console, command: Option<&str>) -> Result<Answer, Failure> {
        let Job { data, weights, spec, threads, folder } =
            self.request.read(&self.max_rank, console)?;
        let selection =
            console.run(threads, |resources| select(&data, weights.as_ref(), &spec, resources))?;
        let page = || Ok(to_page(&selection, spec.seed, command));
        console.keep(folder, &[], page, &selection)?;
        Answer::new(of_selection(&selection), &selection)
    }
}
