use clap::Args;
use polyad::analysis::analyse_weighted;

use super::Answer;
use crate::failure::Failure;
use crate::problem::method::{RankEntry, rank_entry};
use crate::problem::request::{Job, Request};
use crate::{Console, summary};

const EXAMPLES: &str = "\
MODES is `all`, or letters such as `A,C`. Mode A is the first.

Examples:
  polyad fit cp eem.npy --rank 3 --nonneg all --out result
  polyad fit cp eems --rank 4 --blank-samples water --rayleigh 15 --keep B=300..600 --drop A=mix7
  polyad fit tucker ratings.csv --rank 3,4,2 --center A,B --scale C --rotate varimax
  polyad fit pca survey.csv --matrix --rank 4 --center A --rotate varimax
  polyad fit indscal colours.npy --rank 2 --dissimilarities --nonneg C
  polyad fit parafac2 runs.npy --rank 3 --shift-mode B --shift-by A --nonneg all
  polyad fit shifted-cp runs.npy --rank 3 --shift-mode B --shift-by A --out result";

/// Fit a model to an array
#[derive(Args)]
#[command(after_help = EXAMPLES, allow_negative_numbers = true)]
pub(crate) struct Fit {
    /// The number of components; for tucker, one per mode, such as 4,3,2
    #[arg(long, value_name = "R", required = true, value_delimiter = ',', value_parser = rank_entry, action = clap::ArgAction::Set)]
    rank: Vec<RankEntry>,
    #[command(flatten)]
    request: Request,
}

impl Fit {
    pub(crate) fn run(self, console: &Console, command: Option<&str>) -> Result<Answer, Failure> {
        let Job { data, weights, spec, threads, folder } =
            self.request.read(&self.rank, console)?;
        let analysis = console.run(threads, |resources| {
            analyse_weighted(&data, weights.as_ref(), &spec, resources)
        })?;
        let words = summary::of_fit(&analysis);
        if let Some(mut folder) = folder {
            let page = polyad::report::of_fit(&analysis, &data, weights.as_ref(), command)?;
            console.write_files(|| {
                folder.add_page(&page)?;
                polyad::save(&analysis, folder)
            })?;
        }
        Answer::new(words, &analysis.report)
    }
}
