use std::path::{Path, PathBuf};

use clap::{Args, ValueEnum};
use polyad::analysis::{Method, Modes, Resources, Spec, analyse_weighted};
use polyad::array::{ArrayError, Matrix};
use polyad::io::{IoError, ReadOptions};
use polyad::{Array, Constraint, Labelled, Mode};

use super::Answer;
use crate::failure::Failure;
use crate::input::{Input, claim_folder};
use crate::{Console, summary};

const EXAMPLES: &str = "\
MODES is `all`, or letters such as `A,C`. Mode A is the first.

Examples:
  polyad fit cp eem.npy --rank 3 --nonneg all --out result
  polyad fit cp ratings.csv --rank 2 --center A,B --scale C --orthogonal B
  polyad fit cp new.csv --rank 3 --fixed B=result/B.csv --fixed C=result/C.csv";

#[derive(Clone, Copy, ValueEnum)]
enum ModelName {
    /// A sum of outer products (alias: parafac)
    #[value(alias = "parafac")]
    Cp,
}

/// Fit a model to an array
#[derive(Args)]
#[command(after_help = EXAMPLES, allow_negative_numbers = true)]
pub(crate) struct Fit {
    /// The model
    #[arg(ignore_case = true)]
    model: ModelName,
    #[command(flatten)]
    input: Input,
    /// The number of components
    #[arg(long, value_name = "R")]
    rank: usize,
    /// The folder for the result; without it, nothing is written
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Replace polyad's files in a folder that is not empty
    #[arg(long, requires = "out")]
    force: bool,

    /// Subtract the mean across these modes
    #[arg(long, alias = "centre", value_name = "MODES", help_heading = "Preparing")]
    center: Option<Modes>,
    /// Then scale each level of these modes to sum of squares 1
    #[arg(long, value_name = "MODES", help_heading = "Preparing")]
    scale: Option<Modes>,
    /// An array of weights for the squared residuals; 0 masks a cell
    #[arg(long, value_name = "FILE", help_heading = "Preparing")]
    weights: Option<PathBuf>,

    #[command(flatten, next_help_heading = "Constraints")]
    constraints: Constraints,

    /// The number of starts [default: 10, and up to 50 while rival optima turn up]
    #[arg(long, value_name = "N", help_heading = "Search")]
    starts: Option<usize>,
    /// The seed of the starts
    #[arg(long, value_name = "N", default_value_t = 0, help_heading = "Search")]
    seed: u64,
    /// The share of the loss that an iteration must gain [default: 1e-10]
    #[arg(long, value_name = "SHARE", help_heading = "Search")]
    tolerance: Option<f64>,
    /// The most iterations of a start [default: 10000]
    #[arg(long, value_name = "N", help_heading = "Search")]
    max_iterations: Option<usize>,
    /// The number of threads [default: all cores]
    #[arg(long, value_name = "N", help_heading = "Search")]
    threads: Option<usize>,
}

#[derive(Args)]
struct Constraints {
    /// No negative loadings in these modes
    #[arg(long, value_name = "MODES")]
    nonneg: Vec<Modes>,
    /// Orthogonal columns in these modes
    #[arg(long, value_name = "MODES")]
    orthogonal: Vec<Modes>,
    /// One peak per column in these modes
    #[arg(long, value_name = "MODES")]
    unimodal: Vec<Modes>,
    /// Hold a mode's loadings at those in a file, laid out like A.csv
    #[arg(long, value_name = "MODE=FILE", value_parser = assignment::<PathBuf>)]
    fixed: Vec<(Mode, PathBuf)>,
}

impl Constraints {
    fn list(self, data: &Labelled<'_>) -> Result<Vec<(Modes, Constraint)>, Failure> {
        let plain = [
            (self.nonneg, Constraint::NonNegative),
            (self.orthogonal, Constraint::Orthogonal),
            (self.unimodal, Constraint::Unimodal),
        ];
        let mut list = Vec::new();
        for (choices, constraint) in plain {
            list.extend(choices.into_iter().map(|modes| (modes, constraint.clone())));
        }
        for (mode, path) in self.fixed {
            list.push((mode.into(), Constraint::Fixed(read_for_mode(&path, mode, data)?)));
        }
        Ok(list)
    }
}

impl Fit {
    pub(crate) fn run(self, console: &Console) -> Result<Answer, Failure> {
        let folder = self.out.as_deref().map(|out| claim_folder(out, self.force)).transpose()?;
        let dataset = self.input.read()?;
        let data = &dataset.data;
        if data.axes().iter().any(|axis| axis.labels.is_some()) {
            console.note(&format!("read: {}", dataset.description));
        }
        let weights = self.weights.as_deref().map(|path| read_weights(path, data)).transpose()?;

        let mut spec = Spec::new(match self.model {
            ModelName::Cp => Method::Cp { rank: self.rank },
        });
        spec.constraints = self.constraints.list(data)?;
        (spec.center, spec.scale) =
            (self.center.unwrap_or_default(), self.scale.unwrap_or_default());
        (spec.starts, spec.seed) = (self.starts, self.seed);
        (spec.tolerance, spec.max_iterations) = (self.tolerance, self.max_iterations);

        let analysis = console.with_progress(|control| {
            analyse_weighted(
                data,
                weights.as_ref(),
                &spec,
                &Resources { threads: self.threads, control },
            )
        });
        console.check_interrupt()?;
        let analysis = analysis?;
        if let Some(folder) = folder {
            console.write_files(|| polyad::save(&analysis, folder))?;
        }
        Answer::new(summary::describe(&analysis), &analysis.report)
    }
}

fn assignment<T: std::str::FromStr<Err: ToString>>(text: &str) -> Result<(Mode, T), String> {
    let (mode, value) =
        text.split_once('=').ok_or("write the mode, an equals sign and the value")?;
    let mode = mode.parse().map_err(|error: ArrayError| error.to_string())?;
    Ok((mode, value.parse().map_err(|error: T::Err| error.to_string())?))
}

/// Reads a matrix with a row per level of `mode`, matched by label where both have labels.
fn read_for_mode(path: &Path, mode: Mode, data: &Labelled<'_>) -> Result<Matrix, Failure> {
    let axis = &data.axes()[mode.within(data.axes().len())?];
    let matrix = polyad::io::read_table(path)?.ordered_like(std::slice::from_ref(axis));
    Ok(matrix
        .and_then(|array| array.unfold(Mode::A))
        .map_err(|error| IoError::new(path, error))?
        .into())
}

fn read_weights(path: &Path, data: &Labelled<'_>) -> Result<Array, Failure> {
    let weights = polyad::io::read(path, &ReadOptions::default())?.data;
    Ok(weights.ordered_like(data.axes()).map_err(|error| IoError::new(path, error))?)
}
