mod files;
mod method;

use std::path::PathBuf;

use clap::Args;
use polyad::analysis::{Modes, Resources, Spec, analyse_weighted};
use polyad::array::Matrix;
use polyad::{Constraint, Labelled, Mode};

use self::files::{assignment, read_for_mode, read_weights};
use self::method::{ModelName, ModelOptions, RankEntry, rank_entry};
use super::Answer;
use crate::failure::Failure;
use crate::input::{Input, claim_folder};
use crate::{Console, summary};

const EXAMPLES: &str = "\
MODES is `all`, or letters such as `A,C`. Mode A is the first.

Examples:
  polyad fit cp eem.npy --rank 3 --nonneg all --out result
  polyad fit cp new.csv --rank 3 --fixed B=result/B.csv --fixed C=result/C.csv
  polyad fit tucker ratings.csv --rank 3,4,2 --center A,B --scale C --rotate varimax
  polyad fit pca survey.csv --matrix --rank 4 --center A --rotate varimax
  polyad fit indscal colours.npy --rank 2 --dissimilarities --nonneg C
  polyad fit parafac2 runs.npy --rank 3 --shift-mode B --shift-by A --nonneg all
  polyad fit shifted-cp runs.npy --rank 3 --shift-mode B --shift-by A --out result";

/// Fit a model to an array
#[derive(Args)]
#[command(after_help = EXAMPLES, allow_negative_numbers = true)]
pub(crate) struct Fit {
    /// The model
    #[arg(ignore_case = true)]
    model: ModelName,
    #[command(flatten)]
    input: Input,
    /// The number of components; for tucker, one per mode, such as 4,3,2
    #[arg(long, value_name = "R", required = true, value_delimiter = ',', value_parser = rank_entry, action = clap::ArgAction::Set)]
    rank: Vec<RankEntry>,
    /// The folder for the result; without it, nothing is written
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Replace polyad's files in a folder that is not empty
    #[arg(long, requires = "out")]
    force: bool,

    /// Subtract the mean across these modes
    #[arg(long, alias = "centre", value_name = "MODES", help_heading = "Preparing")]
    center: Vec<Modes>,
    /// Then scale each level of these modes to sum of squares 1
    #[arg(long, value_name = "MODES", help_heading = "Preparing")]
    scale: Vec<Modes>,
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

    #[command(flatten)]
    options: ModelOptions,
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
    /// Penalise roughness along a mode; a strength of 16 smooths over about 2 levels, 256 over 4
    #[arg(long, value_name = "MODE=STRENGTH", value_parser = assignment::<f64>)]
    smooth: Vec<(Mode, f64)>,
    /// Keep a mode's loadings at zero wherever the matrix in a file is zero
    #[arg(long, value_name = "MODE=FILE", value_parser = assignment::<PathBuf>)]
    zeros: Vec<(Mode, PathBuf)>,
    /// Keep a mode's loadings in the span of the columns in a file (CANDELINC)
    #[arg(long, value_name = "MODE=FILE", value_parser = assignment::<PathBuf>)]
    subspace: Vec<(Mode, PathBuf)>,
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
        list.extend(
            self.smooth
                .into_iter()
                .map(|(mode, strength)| (mode.into(), Constraint::Smooth(strength))),
        );
        let kinds: [fn(Matrix) -> Constraint; 3] =
            [Constraint::Zeros, Constraint::Subspace, Constraint::Fixed];
        for (files, kind) in [self.zeros, self.subspace, self.fixed].into_iter().zip(kinds) {
            for (mode, path) in files {
                list.push((mode.into(), kind(read_for_mode(&path, mode, data)?)));
            }
        }
        Ok(list)
    }
}

impl Fit {
    pub(crate) fn run(self, console: &Console) -> Result<Answer, Failure> {
        let mut folder =
            self.out.as_deref().map(|out| claim_folder(out, self.force)).transpose()?;
        if let Some(folder) = &mut folder {
            self.weights
                .iter()
                .chain([&self.input.path])
                .try_for_each(|input| folder.protect(input))?;
        }
        let dataset = self.input.read()?;
        let data = &dataset.data;
        if data.axes().iter().any(|axis| axis.labels.is_some()) {
            console.note(&format!("read: {}", dataset.description));
        }
        let weights = self
            .weights
            .as_deref()
            .map(|path| read_weights(path, data, &self.input.companion_options()))
            .transpose()?;

        let mut spec = Spec::new(self.options.method(self.model, &self.rank, data)?);
        spec.constraints = self.constraints.list(data)?;
        (spec.center, spec.scale) =
            (self.center.into_iter().collect(), self.scale.into_iter().collect());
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
        Answer::new(summary::describe(&analysis, data.array().missing_count()), &analysis.report)
    }
}
