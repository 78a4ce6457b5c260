use clap::Args;

use super::{Answer, write_array};
use crate::Console;
use crate::failure::Failure;
use crate::input::{Input, require_distinct};

/// Write an array, as it was read, in another format
#[derive(Args)]
#[command(
    override_usage = "polyad convert [OPTIONS] <DATA>... <FILE>",
    after_help = "Example:\n  polyad convert eem.csv eem.npy"
)]
#[command(mut_arg("paths", |paths| paths.help("The data, then the file to write: .npy, .npz, .mat, or .csv for a long table")))]
pub(crate) struct Convert {
    #[command(flatten)]
    input: Input,
}

impl Convert {
    pub(crate) fn run(mut self, console: &Console) -> Result<Answer, Failure> {
        let file = self.input.paths.pop().unwrap_or_default();
        // After `convert *.csv`, the last sample must not be taken for the file to write.
        let is_sample = matches!(&self.input.paths[..], [_, .., last] if file.exists() && last.extension() == file.extension());
        if self.input.paths.is_empty() || is_sample {
            return Err(Failure::WrongCall(format!(
                "name the file to write after {}",
                file.display()
            )));
        }
        self.input.files().try_for_each(|source| require_distinct(source, &file))?;
        let data = self.input.read_aloud(console)?;
        write_array(&file, data.array(), data.axes(), console)
    }
}
