use std::path::PathBuf;

use clap::{Args, ValueEnum};
use polyad::analysis::{IndscalOptions, Method, check};
use polyad::fit::symmetric_modes;
use polyad::io::IoError;
use polyad::{CpModel, Labelled, Mode};

use super::Answer;
use crate::Console;
use crate::failure::Failure;
use crate::input::{Destination, Input};
use crate::problem::Problem;
use crate::problem::files::read_for_mode;
use crate::summary::{fact_list, loss, shape_with_names, verdict_words};

const EXAMPLES: &str = "\
Give the preprocessing and the constraints that the loadings were fitted with.

Examples:
  polyad check eem.npy A.csv B.csv C.csv --nonneg all
  polyad check eem.npy result
  polyad check colours.npy coordinates.csv saliences.csv --model indscal --dissimilarities";

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Model {
    #[value(alias = "parafac")]
    Cp,
    Indscal,
}

/// Judge another program's solution: minimum or saddle, sound or degenerate, unique or not
#[derive(Args)]
#[command(mut_arg("paths", |data| data.index(1).help("A file of any format that `fit` reads, or a folder of samples").num_args(1).action(clap::ArgAction::Set)))]
#[command(after_help = EXAMPLES)]
pub(crate) struct Check {
    #[command(flatten)]
    input: Input,
    /// A matrix per mode, with a column per component; or a folder with A.csv, B.csv and so on
    #[arg(index = 2, required = true)]
    loadings: Vec<PathBuf>,
    /// The model; indscal also takes two files, the coordinates and the saliences
    #[arg(long, default_value = "cp", ignore_case = true)]
    model: Model,
    /// For indscal: convert dissimilarities to scalar products first
    #[arg(long)]
    dissimilarities: bool,
    /// For indscal: the mode of the subjects [default: the last that leaves square slices]
    #[arg(long, value_name = "MODE")]
    subjects: Option<Mode>,
    #[command(flatten)]
    destination: Destination,
    #[command(flatten)]
    problem: Problem,
}

impl Check {
    /// Returns the file of each mode.
    fn files(&self, data: &Labelled<'_>) -> Result<Vec<PathBuf>, Failure> {
        let modes = Mode::all(data.array().modes());
        Ok(match &self.loadings[..] {
            [folder] if folder.is_dir() => {
                modes.map(|mode| folder.join(format!("{mode}.csv"))).collect()
            }
            [coordinates, saliences] if self.model == Model::Indscal => {
                let pair = symmetric_modes(data.array(), self.subjects)?;
                modes
                    .map(|mode| if pair.contains(&mode) { coordinates } else { saliences }.clone())
                    .collect()
            }
            files if files.len() == modes.len() => files.to_vec(),
            files => {
                let (modes, given) = (modes.len(), files.len());
                return Err(Failure::WrongCall(format!(
                    "the data have {modes} modes, so {modes} files of loadings are needed, not {given}"
                )));
            }
        })
    }

    fn read_model(files: &[PathBuf], data: &Labelled<'_>) -> Result<CpModel, Failure> {
        let read = |(mode, file): (Mode, &PathBuf)| {
            Ok((mode, file.clone(), read_for_mode(file, mode, data)?.0))
        };
        let factors: Vec<_> =
            Mode::all(files.len()).zip(files).map(read).collect::<Result<_, Failure>>()?;
        let mut model = CpModel::zeros(data.array().shape(), factors[0].2.ncols())?;
        for (mode, file, factor) in factors {
            model.set_factor(mode, factor.as_ref()).map_err(|error| IoError::new(&file, error))?;
        }
        Ok(model)
    }

    pub(crate) fn run(self, console: &Console) -> Result<Answer, Failure> {
        let Self { dissimilarities, subjects, .. } = self;
        if self.model == Model::Cp && (dissimilarities || subjects.is_some()) {
            return Err(Failure::WrongCall(
                "--dissimilarities and --subjects need --model indscal".to_owned(),
            ));
        }
        let data = self.input.read_aloud(console)?;
        let files = self.files(&data)?;
        let folder = self
            .destination
            .claim(files.iter().chain(self.input.files()).chain(self.problem.files()))?;
        let of_rank = |rank: usize| match self.model {
            Model::Cp => Method::Cp { rank },
            Model::Indscal => Method::Indscal(IndscalOptions {
                rank,
                subjects,
                dissimilarities,
                ..IndscalOptions::default()
            }),
        };
        let (mut spec, weights) =
            self.problem.read(&self.input, &data, of_rank(1), |_, _| Ok(()))?;
        let model = Self::read_model(
            &files,
            &spec.cleaning.apply(&data, spec.sample_mode(data.array())?)?,
        )?;
        spec.method = of_rank(model.rank());
        let found = console
            .run(None, |resources| check(&data, weights.as_ref(), &spec, &model, resources))?;
        if let Some(mut folder) = folder {
            console.write_files(|| {
                folder.add_tables(&found.verdict.tables).and_then(|()| folder.commit(&found))
            })?;
        }
        let mut facts = vec![
            ("model", format!("{}, rank {}", found.model, found.rank)),
            ("data", shape_with_names(model.shape(), data.axes())),
            ("explained", format!("{:.4} %", found.explained_percent)),
            ("loss", loss(found.loss)),
        ];
        facts.extend(
            found
                .continued_percent
                .map(|percent| ("going on", format!("a fit from here explains {percent:.4} %"))),
        );
        Answer::new(format!("{}\n\n{}", fact_list(&facts), verdict_words(&found.verdict)), &found)
    }
}
