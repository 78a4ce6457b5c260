use std::path::PathBuf;

use clap::{ArgGroup, Args};
use polyad::io::{stage_array, stage_tables};
use serde_json::json;

use super::Answer;
use crate::Console;
use crate::failure::Failure;
use crate::input::{Input, require_distinct};

const EXAMPLES: &str = "\
An array is written as .npy, .npz, .mat, or .csv for a long table.

Examples:
  polyad export result model.xlsx
  polyad export result --fitted fitted.npy --residuals residuals.mat --data eem.csv";

/// Write a stored model for another program, or its fitted and residual arrays
#[derive(Args)]
#[command(after_help = EXAMPLES)]
#[command(group(ArgGroup::new("output").args(["file", "fitted", "residuals"]).required(true).multiple(true)))]
#[command(mut_arg("paths", |data| data.long("data").num_args(1..).required(false).requires("residuals")))]
pub(crate) struct Export {
    /// A folder that `fit --out` wrote
    dir: PathBuf,
    /// The file for the model's tables: .npz, .mat or .xlsx
    file: Option<PathBuf>,
    /// The file for the model's array
    #[arg(long, value_name = "FILE")]
    fitted: Option<PathBuf>,
    /// The file for the data less the model's array
    #[arg(long, value_name = "FILE", requires = "paths")]
    residuals: Option<PathBuf>,
    /// Undo the centring and scaling
    #[arg(long)]
    original_units: bool,
    #[command(flatten)]
    input: Input,
}

impl Export {
    pub(crate) fn run(self, console: &Console) -> Result<Answer, Failure> {
        let targets: Vec<_> =
            [&self.file, &self.fitted, &self.residuals].into_iter().flatten().collect();
        for (index, target) in targets.iter().enumerate() {
            self.input.files().try_for_each(|source| require_distinct(source, target))?;
            if targets[..index].contains(target) {
                return Err(Failure::WrongCall(format!("{} is named twice", target.display())));
            }
        }
        let model = polyad::load(&self.dir)?;
        let mut arrays = Vec::new();
        if let Some(path) = &self.fitted {
            arrays.push((
                path,
                if self.original_units {
                    model.fitted_in_original_units()
                } else {
                    model.fitted()
                }?,
            ));
        }
        if let Some(path) = &self.residuals {
            let data = self.input.read_aloud(console)?;
            arrays.push((
                path,
                if self.original_units {
                    model.residuals_in_original_units(&data)
                } else {
                    model.residuals(&data)
                }?,
            ));
        }
        let tables = model.tables()?;
        console.write_files(|| {
            let of_model = self.file.iter().map(|path| stage_tables(path, &tables));
            let of_arrays =
                arrays.iter().map(|(path, array)| stage_array(path, array, &model.axes));
            of_model
                .chain(of_arrays)
                .collect::<Result<Vec<_>, _>>()?
                .into_iter()
                .try_for_each(|file| file.commit())
        })?;
        let files: Vec<_> = targets.iter().map(|path| path.to_string_lossy()).collect();
        Answer::new(
            format!("wrote {}", files.join(", ")),
            &json!({ "files": files, "shape": model.parameters.shape() }),
        )
    }
}
