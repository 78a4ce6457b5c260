//! The options that say what is fitted, and how.

pub(crate) mod cleaning;
pub(crate) mod files;
pub(crate) mod method;
pub(crate) mod request;

use std::path::PathBuf;

use clap::Args;
use polyad::analysis::{Method, Modes, Spec};
use polyad::array::Matrix;
use polyad::{Array, Constraint, Labelled, Mode};

use self::cleaning::{Blanks, CleaningOptions};
use self::files::{assignment, read_for_mode, read_weights};
use crate::failure::Failure;
use crate::input::Input;

/// The preprocessing, weights and constraints, which together define the loss.
#[derive(Args)]
pub(crate) struct Problem {
    #[command(flatten)]
    cleaning: CleaningOptions,
    #[command(flatten)]
    blanks: Blanks,

    /// The mode of the samples [default: A, or that of the slabs or subjects]
    #[arg(long, value_name = "MODE", help_heading = "Preparing")]
    samples: Option<Mode>,
    /// Scale each sample to sum of squares 1, and undo that in its scores
    #[arg(long, alias = "normalise", help_heading = "Preparing")]
    normalize: bool,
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
}

impl Problem {
    pub(crate) fn files(&self) -> impl Iterator<Item = &PathBuf> {
        self.weights.iter().chain(&self.blanks.blank)
    }

    /// Returns the spec and the weights. `complete` reads the files of the method, for the levels that cleaning leaves.
    pub(crate) fn read(
        self,
        input: &Input,
        data: &Labelled<'_>,
        method: Method,
        complete: impl FnOnce(&mut Method, &Labelled<'_>) -> Result<(), Failure>,
    ) -> Result<(Spec, Option<Array>), Failure> {
        let weights = self
            .weights
            .map(|path| read_weights(&path, data, &input.companion_options()))
            .transpose()?;
        let mut spec = Spec::new(method);
        (spec.samples, spec.normalize, spec.cleaning) =
            (self.samples, self.normalize, self.cleaning.cleaning());
        let samples = spec.sample_mode(data.array())?;
        spec.cleaning.blank =
            self.blanks.read(input, (data.array().shape(), data.axes()), samples)?;
        let cleaned = spec.cleaning.apply(data, samples)?;
        complete(&mut spec.method, &cleaned)?;
        spec.constraints = self.constraints.list(&cleaned)?;
        (spec.center, spec.scale) =
            (self.center.into_iter().collect(), self.scale.into_iter().collect());
        Ok((spec, weights))
    }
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

#[derive(Args)]
pub(crate) struct SearchOptions {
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
    pub(crate) threads: Option<usize>,
}

impl SearchOptions {
    pub(crate) fn apply(&self, spec: &mut Spec) {
        (spec.starts, spec.seed) = (self.starts, self.seed);
        (spec.tolerance, spec.max_iterations) = (self.tolerance, self.max_iterations);
    }
}
