use std::path::PathBuf;

use clap::Args;
use polyad::analysis;
use polyad::io::read_table;
use polyad::report::prediction::to_page;

use super::Answer;
use crate::Console;
use crate::failure::Failure;
use crate::problem::cleaning::Blanks;
use crate::stored::{Opened, Stored};
use crate::summary::of_prediction;

const EXAMPLES: &str = "\
The new samples are cleaned and preprocessed as the fitted ones were, with the model's blank unless another
is given.

Examples:
  polyad predict result new.npy --out scored
  polyad predict result new-eems --blank water.csv --known standards.csv --out scored";

/// Score new samples under a stored model, and calibrate them
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Predict {
    #[command(flatten)]
    stored: Stored,
    /// Known concentrations: a row per sample, fitted or new, by its label, and a column per analyte
    #[arg(long, value_name = "FILE")]
    known: Option<PathBuf>,
    /// Whether those are `fitted` or `new` samples, where both have the same labels
    #[arg(long, value_name = "WHICH", requires = "known")]
    standards: Option<analysis::Standards>,
    #[command(flatten)]
    blanks: Blanks,
}

impl Predict {
    pub(crate) fn run(self, console: &Console, command: Option<&str>) -> Result<Answer, Failure> {
        let Opened { model, mut data, weights, folder } =
            self.stored.open(self.known.iter().chain(&self.blanks.blank), console)?;
        let (shape, axes) = model.raw_layout();
        if let ([file], true) =
            (&self.stored.input.paths[..], data.axes().len() < shape.len() && weights.is_none())
        {
            let (conformed, mut axes) = (model.conformed(&data)?.into_array(), axes.to_vec());
            axes[model.samples.index()].labels =
                file.file_stem().map(|name| vec![name.to_string_lossy().into_owned()]);
            data = polyad::Labelled::new(conformed, axes)?;
        }
        let known = self.known.as_deref().map(read_table);
        let options = analysis::Predict {
            blank: self.blanks.read(&self.stored.input, (&shape, axes), model.samples)?,
            standards: self.standards,
            known: known.transpose()?,
        };
        let found = console.run(self.stored.threads, |resources| {
            model.predict(&data, weights.as_ref(), &options, resources)
        })?;
        let page = || Ok(to_page(&found, model.options.seed, command));
        console.keep(folder, &found.tables, page, &found)?;
        Answer::new(of_prediction(&found), &found)
    }
}
