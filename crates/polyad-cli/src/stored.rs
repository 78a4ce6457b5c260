//! The arguments of the verbs that bring data to a stored model.

use std::path::PathBuf;

use clap::Args;
use polyad::analysis::Model;
use polyad::{Array, Folder, Labelled};

use crate::Console;
use crate::failure::Failure;
use crate::input::{Destination, Input};
use crate::problem::files::read_weights;

#[derive(Args)]
pub(crate) struct Stored {
    /// A folder that `fit --out` wrote
    dir: PathBuf,
    #[command(flatten)]
    pub(crate) input: Input,
    #[command(flatten)]
    destination: Destination,
    /// The weights of the cells, if the model was fitted with weights
    #[arg(long, value_name = "FILE")]
    weights: Option<PathBuf>,
    /// The number of threads [default: all cores]
    #[arg(long, value_name = "N")]
    pub(crate) threads: Option<usize>,
}

pub(crate) struct Opened {
    pub(crate) model: Model,
    pub(crate) data: Labelled<'static>,
    pub(crate) weights: Option<Array>,
    pub(crate) folder: Option<Folder>,
}

impl Stored {
    /// Saving will replace neither the model, nor the data, nor `others`.
    pub(crate) fn open<'p>(
        &'p self,
        others: impl IntoIterator<Item = &'p PathBuf>,
        console: &Console,
    ) -> Result<Opened, Failure> {
        let (model, file) = (polyad::load(&self.dir)?, polyad::model_file(&self.dir));
        let inputs: Vec<_> =
            self.input.files().chain(&self.weights).chain(others).cloned().chain([file]).collect();
        let folder = self.destination.claim(&inputs)?;
        let data = self.input.read_aloud(console)?;
        let weights = self
            .weights
            .as_ref()
            .map(|path| read_weights(path, &data, &self.input.companion_options()));
        Ok(Opened { model, weights: weights.transpose()?, data, folder })
    }
}
