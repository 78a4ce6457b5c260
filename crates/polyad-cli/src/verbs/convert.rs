use std::path::PathBuf;

use clap::Args;

use super::{Answer, write_array};
use crate::Console;
use crate::failure::Failure;
use crate::input::{Input, require_distinct};

/// Write an array, as it was read, in another format
#[derive(Args)]
#[command(after_help = "Example:\n  polyad convert eem.csv eem.npy")]
pub(crate) struct Convert {
    #[command(flatten)]
    input: Input,
    /// The file to write: .npy, or .csv for a long table
    file: PathBuf,
}

impl Convert {
    pub(crate) fn run(self, console: &Console) -> Result<Answer, Failure> {
        require_distinct(&self.input.path, &self.file)?;
        let dataset = self.input.read()?;
        console.note(&format!("read: {}", dataset.description));
        write_array(&self.file, dataset.data.array(), dataset.data.axes(), console)
    }
}
