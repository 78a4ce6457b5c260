use std::path::{Path, PathBuf};

use clap::Args;
use polyad::analysis::{for_loadings, simplify_model};
use polyad::array::Shape;
use polyad::theory::simplicity::{Goal, Simple, Simplify as Settings, Target, reach};
use polyad::{Array, Mode};

use super::Answer;
use super::rank::SamplingOptions;
use crate::Console;
use crate::failure::Failure;
use crate::input::{Destination, Input};
use crate::problem::files::read_numbered;
use crate::summary::fact_list;

const EXAMPLES: &str = "\
Examples:
  polyad simplify core.npy --out simple
  polyad simplify tucker-result --weight 6 --out simple
  polyad simplify loadings.csv --matrix --weight 20 --out rotated
  polyad simplify pattern.npy --tautology";

/// A form with more cells than this is not printed.
const LARGEST_SHOWN: usize = 200;

/// Transform an array, or the core of a stored Tucker model, to a form with many zeros
#[derive(Args)]
#[command(after_help = EXAMPLES, mut_arg("paths", |arg| arg.help("An array, a matrix of loadings, or a folder with a Tucker or PCA model")))]
pub(crate) struct Simplify {
    #[command(flatten)]
    input: Input,
    /// `closed`, `simplimax`, `orthonormal`, or `hesse` for a symmetric 3x3x3 array [default: closed, else simplimax]
    #[arg(long, group = "goal")]
    method: Option<Goal>,
    /// Rotate towards this many nonzero entries [default for loadings: one per row]
    #[arg(long, group = "goal", value_name = "N")]
    weight: Option<usize>,
    /// Rotate towards zeros wherever the array in this file is zero or absent
    #[arg(long, group = "goal", value_name = "FILE")]
    pattern: Option<PathBuf>,
    /// Take DATA as a pattern of zeros, and estimate how often random arrays can be transformed to it
    #[arg(long, group = "goal", conflicts_with_all = ["out", "keep", "starts"])]
    tautology: bool,
    /// Let symmetric slices lose their symmetry
    #[arg(long)]
    general: bool,
    /// Leave these modes as they are, such as A,C
    #[arg(long, value_name = "MODES", value_delimiter = ',')]
    keep: Vec<Mode>,
    /// The most starts of SIMPLIMAX per target [default: 150]
    #[arg(long, value_name = "N")]
    starts: Option<usize>,
    #[command(flatten)]
    sampling: SamplingOptions,
    #[command(flatten)]
    destination: Destination,
}

impl Simplify {
    fn settings(&self, shape: &[usize]) -> Result<Settings, Failure> {
        let pattern = self.pattern.as_deref().map(|path| read_numbered(path, shape)).transpose()?;
        let target = self.weight.map(Target::Weight).or(pattern.map(Target::Pattern));
        let goal = target.map(Goal::Target).or(self.method.clone()).unwrap_or_default();
        let Self { general, starts, .. } = *self;
        Ok(Settings {
            goal,
            general,
            fixed: self.keep.clone(),
            starts,
            seed: self.sampling.seed,
            ..Settings::default()
        })
    }

    pub(crate) fn run(self, console: &Console) -> Result<Answer, Failure> {
        if self.tautology {
            return self.judge_pattern(console);
        }
        let stored = self.input.paths.first().and_then(|path| stored_model(path));
        let mut folder =
            self.destination.claim(self.pattern.iter().chain(self.input.files()).chain(&stored))?;
        let (simple, notes) = if let Some(path) = stored {
            let model = polyad::load(&path)?;
            let settings = self.settings(&model.parameters.rotatable_shape())?;
            let simplified = console.run(None, |resources| {
                simplify_model(&model, &Settings { control: resources.control.clone(), ..settings })
            })?;
            folder.iter_mut().try_for_each(|folder| folder.add_model(&simplified.model))?;
            (simplified.simple, simplified.notes)
        } else {
            let array = self.input.read_aloud(console)?.into_array();
            let settings = self.settings(array.shape())?;
            let settings = if array.modes() == 2 {
                for_loadings(&settings, array.shape()[0])
            } else {
                settings
            };
            (
                console.run(None, |resources| {
                    Settings { control: resources.control.clone(), ..settings }.run(&array)
                })?,
                Vec::new(),
            )
        };
        let summary = simple.summary(&notes);
        if let Some(mut folder) = folder {
            let arrays = simple.arrays()?;
            console.write_files(|| {
                folder.add_arrays("simple.npz", &arrays).and_then(|()| folder.commit(&summary))
            })?;
        }
        Answer::new(describe(&simple, &notes)?, &summary)
    }

    fn judge_pattern(&self, console: &Console) -> Result<Answer, Failure> {
        let pattern =
            self.input.read_aloud(console)?.array().map(|x| f64::from(x != 0.0 && !x.is_nan()));
        let symmetric = self.sampling.symmetric;
        let found = console
            .run(None, |resources| reach(&pattern, symmetric, &self.sampling.with(resources)))?;
        let meaning = match (found.tautology, found.proven) {
            (true, _) => {
                "Every array tried was transformed to the pattern. As far as that sample goes, it is \
                 a tautology whose zeros constrain nothing."
            }
            (_, true) => {
                "The pattern is a real model: it has more zeros than transformations can make."
            }
            _ => {
                "The pattern appears to be a real model: SIMPLIMAX could not transform every array to it."
            }
        };
        let mut facts = vec![("format", found.format.to_string())];
        facts.extend((!found.proven).then(|| ("reached", found.reached.to_string())));
        let hint =
            !symmetric && !found.tautology && polyad::theory::symmetric_pair(&pattern).is_some();
        let hint = if hint {
            " That is among general arrays; add --symmetric for those with symmetric slices."
        } else {
            ""
        };
        Answer::new(format!("{}\n\n{meaning}{hint}", fact_list(&facts)), &found)
    }
}

fn stored_model(path: &Path) -> Option<PathBuf> {
    let file = if path.is_dir() { path.join("model.json") } else { path.to_owned() };
    (file.extension().is_some_and(|extension| extension == "json") && file.is_file())
        .then_some(file)
}

fn describe(simple: &Simple, notes: &[String]) -> Result<String, Failure> {
    let symmetry = simple
        .symmetric
        .map_or(String::new(), |[first, second]| format!(", symmetric in {first} and {second}"));
    let mut facts = vec![
        ("array", format!("{}{symmetry}", Shape::from(simple.array.shape()))),
        ("method", simple.method.to_string()),
    ];
    let cells = simple.array.values().len();
    facts.push(
        match (simple.shortfall, simple.method == polyad::theory::simplicity::Method::Orthonormal) {
            (Some(error), true) => {
                ("missed", format!("the Gram matrices are still {error:.1e} from the identity"))
            }
            (Some(share), false) => (
                "missed",
                format!("{:.3} % of the sum of squares lies off the target", 100.0 * share),
            ),
            (None, true) => (
                "weight",
                format!(
                    "{} of {cells} entries are above 1e-5 of the length",
                    simple.weight_above(1e-5)?
                ),
            ),
            (None, false) => (
                "weight",
                format!(
                    "{} of {cells} entries, {}proven minimal",
                    simple.weight,
                    if simple.minimal { "" } else { "not " }
                ),
            ),
        },
    );
    let conditions = simple
        .transformations
        .iter()
        .zip(&simple.conditions)
        .map(|((mode, _), condition)| format!("{mode} {condition:.1}"));
    facts.extend([
        ("residual", format!("{:.0e}", simple.residual)),
        ("conditions", conditions.collect::<Vec<_>>().join(", ")),
    ]);
    let shown = (cells <= LARGEST_SHOWN).then(|| slices_side_by_side(&simple.array)).transpose()?;
    Ok([fact_list(&facts)]
        .into_iter()
        .chain(shown)
        .chain(notes.iter().cloned())
        .collect::<Vec<_>>()
        .join("\n\n"))
}

/// Prints the form with a dot for each zero, in units of a power of ten if its entries are far from 1.
fn slices_side_by_side(form: &Array) -> Result<String, Failure> {
    let (unfolding, width) = (
        form.unfold(Mode::A)?,
        if form.modes() == 2 { usize::MAX } else { form.shape().get(1).copied().unwrap_or(1) },
    );
    let power =
        Some(form.magnitude()?.log10().floor()).filter(|power| !(-1.0..3.0).contains(power));
    let entry = |(j, &x): (usize, &f64)| {
        let text = if x == 0.0 {
            ".".to_owned()
        } else {
            format!("{:.3}", x / 10_f64.powf(power.unwrap_or(0.0)))
        };
        format!("{}{text:>9}", if j > 0 && j % width == 0 { "  |" } else { "" })
    };
    let rows =
        unfolding.row_iter().map(|row| row.iter().enumerate().map(entry).collect::<String>());
    Ok(power
        .map(|power| format!("in units of 1e{power}:"))
        .into_iter()
        .chain(rows)
        .collect::<Vec<_>>()
        .join("\n"))
}
