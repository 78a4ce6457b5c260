use clap::{Args, ValueEnum};
use polyad::analysis::{self, Resampled};
use polyad::report::validation::to_page;

use super::Answer;
use crate::Console;
use crate::failure::Failure;
use crate::stored::{Opened, Stored};
use crate::summary::of_validation;

const EXAMPLES: &str = "\
DATA are the data that the model was fitted to. Outliers are always sought. All three kinds of resampling
are done, unless some are named.

Examples:
  polyad validate result eem.npy --out checks
  polyad validate result eem.npy --bootstrap 1000 --level 0.99
  polyad validate result eem.npy --splits 0      (outliers alone)";

#[derive(Clone, Copy, ValueEnum)]
enum Draw {
    Samples,
    Residuals,
}

/// Find outliers, and judge a stored model by split halves, the jack-knife and the bootstrap
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Validate {
    #[command(flatten)]
    stored: Stored,
    /// Split the samples into halves N times [default: 10]
    #[arg(long, alias = "split-half", value_name = "N", num_args = 0..=1, help_heading = "Resampling")]
    splits: Option<Option<usize>>,
    /// Leave each sample out in turn
    #[arg(long, help_heading = "Resampling")]
    jackknife: bool,
    /// Find intervals from N refits [default: 200]
    #[arg(long, value_name = "N", num_args = 0..=1, help_heading = "Resampling")]
    bootstrap: Option<Option<usize>>,
    /// What the bootstrap draws [default: samples, if there are enough]
    #[arg(long, value_name = "WHAT", ignore_case = true, help_heading = "Resampling")]
    resample: Option<Draw>,
    /// The level of the intervals [default: 0.95]
    #[arg(long, value_name = "SHARE", help_heading = "Resampling")]
    level: Option<f64>,
    /// The seed of the draws [default: that of the fit]
    #[arg(long, value_name = "N", help_heading = "Resampling")]
    seed: Option<u64>,
}

impl Validate {
    pub(crate) fn run(self, console: &Console, command: Option<&str>) -> Result<Answer, Failure> {
        let Opened { model, data, weights, folder } = self.stored.open([], console)?;
        let options = analysis::Validate {
            splits: self.splits.map(|count| count.unwrap_or(analysis::Validate::SPLITS)),
            jackknife: self.jackknife.then_some(true),
            bootstrap: self.bootstrap.map(|count| count.unwrap_or(analysis::Validate::BOOTSTRAP)),
            resample: self.resample.map(|draw| {
                if let Draw::Samples = draw { Resampled::Samples } else { Resampled::Residuals }
            }),
            level: self.level,
            seed: self.seed,
        };
        let found = console.run(self.stored.threads, |resources| {
            model.validate(&data, weights.as_ref(), &options, resources)
        })?;
        let page = || Ok(to_page(&found, &model, command)?);
        console.keep(folder, &found.tables, page, &found)?;
        Answer::new(of_validation(&found), &found)
    }
}
