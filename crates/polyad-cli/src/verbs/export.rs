use std::path::PathBuf;

use clap::Args;

use super::{Answer, write_array};
use crate::Console;
use crate::failure::Failure;

/// Write the array of a stored model
#[derive(Args)]
#[command(after_help = "Example:\n  polyad export result --fitted fitted.npy")]
pub(crate) struct Export {
    /// A folder that `fit --out` wrote
    dir: PathBuf,
    /// The file for the model's array: .npy, or .csv for a long table
    #[arg(long, value_name = "FILE")]
    fitted: PathBuf,
    /// Undo the centring and scaling
    #[arg(long)]
    original_units: bool,
}

impl Export {
    pub(crate) fn run(self, console: &Console) -> Result<Answer, Failure> {
        let model = polyad::load(&self.dir)?;
        let array =
            if self.original_units { model.fitted_in_original_units() } else { model.fitted() }?;
        write_array(&self.fitted, &array, &model.axes, console)
    }
}
