use std::path::PathBuf;

use clap::{ArgGroup, Args};
use polyad::io::read_table;
use polyad::report::comparison::to_page;
use polyad::{Mode, load, model_file};

use super::Answer;
use crate::Console;
use crate::failure::Failure;
use crate::input::Destination;
use crate::problem::files::assignment;
use crate::summary::of_comparison;

const EXAMPLES: &str = "\
Examples:
  polyad compare spring autumn
  polyad compare result --reference B=emission.csv --reference C=excitation.csv";

/// Match the components of a stored model with those of another, or with reference spectra
#[derive(Args)]
#[command(after_help = EXAMPLES, group(ArgGroup::new("with").args(["other", "reference"]).required(true)))]
#[command(override_usage = "polyad compare [OPTIONS] <DIR> <OTHER|--reference <MODE=FILE>>")]
pub(crate) struct Compare {
    /// A folder that `fit --out` wrote
    dir: PathBuf,
    /// Another such folder
    other: Option<PathBuf>,
    /// A matrix with a row per level of that mode and a column per substance
    #[arg(long, value_name = "MODE=FILE", value_parser = assignment::<PathBuf>)]
    reference: Vec<(Mode, PathBuf)>,
    #[command(flatten)]
    destination: Destination,
}

impl Compare {
    pub(crate) fn run(self, console: &Console, command: Option<&str>) -> Result<Answer, Failure> {
        let models = [&self.dir].into_iter().chain(&self.other).map(|path| model_file(path));
        let inputs: Vec<_> =
            models.chain(self.reference.iter().map(|(_, path)| path.clone())).collect();
        let (folder, model) = (self.destination.claim(&inputs)?, load(&self.dir)?);
        let found = if let Some(other) = &self.other {
            model.compare(&load(other)?)?
        } else {
            let read =
                |(mode, path): &(Mode, PathBuf)| read_table(path).map(|spectra| (*mode, spectra));
            model.compare_with(&self.reference.iter().map(read).collect::<Result<Vec<_>, _>>()?)?
        };
        let page = || Ok(to_page(&found, model.options.seed, command));
        console.keep(folder, &found.tables, page, &found)?;
        Answer::new(of_comparison(&found), &found)
    }
}
