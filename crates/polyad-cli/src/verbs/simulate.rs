use std::path::PathBuf;

use clap::{Args, ValueEnum};
use polyad::analysis::{Simulated, Simulation, Source};
use polyad::array::Table;
use polyad::{Labelled, Mat};

use super::Answer;
use crate::Console;
use crate::failure::Failure;
use crate::input::claim_folder;
use crate::summary::shape_with_names;

/// How many samples have known concentrations.
const STANDARDS: usize = 5;

/// An array with more cells than this is written as .npy alone.
const LARGEST_CSV: usize = 1_000_000;

const EXAMPLES: &str = "\
Examples:
  polyad simulate fluorescence --rank 3 --cut-scatter --out example
  polyad simulate cp --shape 40,30,20,10 --rank 5 --congruence 0.9 --missing 0.2 --out hard";

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Kind {
    /// Random components
    #[value(alias = "parafac")]
    Cp,
    /// Samples x emission x excitation of fluorophores
    #[value(alias = "eem")]
    Fluorescence,
    /// A random core and orthogonal loadings
    Tucker,
    /// Time x samples x channels, with peaks that drift together
    Parafac2,
    /// Time x samples, and perhaps channels, with peaks that each drift on their own
    #[value(alias = "shifted-cp", alias = "sfa")]
    Shifted,
}

/// Make example data, with the true loadings beside them
#[derive(Args)]
#[command(after_help = EXAMPLES, allow_negative_numbers = true)]
pub(crate) struct Simulate {
    /// What the data are made of
    #[arg(default_value = "fluorescence", ignore_case = true)]
    kind: Kind,
    /// The number of components; for tucker, one per mode
    #[arg(long, value_name = "R", value_delimiter = ',', default_value = "3")]
    rank: Vec<usize>,
    /// The length of each mode [default: 30,20,10; fluorescence 12,141,41; parafac2 and shifted 60,12,30]
    #[arg(long, value_name = "I,J,K", value_delimiter = ',')]
    shape: Vec<usize>,
    /// The size of the noise over that of the signal [default: 0.1; fluorescence 0.03; parafac2 and shifted 0.05]
    #[arg(long, value_name = "SHARE")]
    noise: Option<f64>,
    /// The share of cells that are missing at random
    #[arg(long, value_name = "SHARE", default_value_t = 0.0)]
    missing: f64,
    /// For cp: the cosine between any two columns of a mode [default: independent columns]
    #[arg(long, value_name = "COSINE")]
    congruence: Option<f64>,
    /// For fluorescence: leave out the cells that Rayleigh scatter would spoil
    #[arg(long)]
    cut_scatter: bool,
    /// For shifted: the largest shift either way, in levels [default: 5]
    #[arg(long, value_name = "S")]
    max_shift: Option<f64>,
    /// Make the data as measured: a file per sample or ratings, with an outlier and any scatter and blank
    #[arg(long, conflicts_with = "cut_scatter")]
    as_measured: bool,
    /// The seed of every random draw
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// The folder for data.npy, data.csv, the noise-free signal.npy and the true loadings
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// Replace polyad's files in a folder that is not empty
    #[arg(long)]
    force: bool,
}

impl Simulate {
    fn recipe(&self) -> Result<Simulation, Failure> {
        let Self { kind, congruence, cut_scatter, missing, seed, .. } = *self;
        if (self.max_shift.is_some() && kind != Kind::Shifted)
            || (congruence.is_some() && kind != Kind::Cp)
            || (cut_scatter && kind != Kind::Fluorescence)
        {
            return Err(Failure::WrongCall(
                "--congruence is for cp, --max-shift for shifted, and --cut-scatter for fluorescence".to_owned(),
            ));
        }
        let shape = |usual: &[usize]| {
            if self.shape.is_empty() { usual.to_vec() } else { self.shape.clone() }
        };
        let plain = shape(&[30, 20, 10]);
        let usual = match (kind, &self.rank[..]) {
            (Kind::Tucker, &[rank]) => Simulation::tucker(&plain, &vec![rank; plain.len()]),
            (Kind::Tucker, ranks) => Simulation::tucker(&plain, ranks),
            (Kind::Cp, &[rank]) => {
                Simulation { source: Source::Cp { congruence }, ..Simulation::cp(&plain, rank) }
            }
            (Kind::Parafac2, &[rank]) => Simulation::parafac2(&shape(&[60, 12, 30]), rank),
            (Kind::Shifted, &[rank]) => {
                Simulation::shifted(&shape(&[60, 12, 30]), rank, self.max_shift.unwrap_or(5.0))
            }
            (Kind::Fluorescence, &[rank]) => {
                let usual = Simulation::fluorescence(12, rank);
                Simulation {
                    source: Source::Fluorescence { cut_scatter },
                    shape: shape(&usual.shape),
                    ..usual
                }
            }
            _ => {
                return Err(Failure::WrongCall(
                    "these data take one number as their rank".to_owned(),
                ));
            }
        };
        Ok(Simulation {
            noise: self.noise.unwrap_or(usual.noise),
            missing,
            as_measured: self.as_measured,
            seed,
            ..usual
        })
    }

    pub(crate) fn run(self, console: &Console) -> Result<Answer, Failure> {
        let (recipe, mut folder) = (self.recipe()?, claim_folder(&self.out, self.force)?);
        let simulated = recipe.run()?;
        let (array, axes) = (simulated.data.array(), simulated.data.axes());
        let (signal, truth) =
            (simulated.truth.to_array()?, simulated.truth.tables(&simulated.axes)?);
        let by_sample = self.as_measured && self.kind != Kind::Tucker;
        let files = by_sample.then(|| {
            Ok::<_, Failure>((
                claim_folder(&self.out.join("samples"), self.force)?,
                sample_tables(&simulated, &recipe)?,
            ))
        });
        let files = files.transpose()?;
        console.write_files(|| {
            folder.add_array("data.npy", array, axes)?;
            if array.values().len() <= LARGEST_CSV {
                folder.add_array("data.csv", array, axes)?;
            }
            folder.add_array("signal.npy", &signal, &simulated.axes)?;
            if let Some((mut samples, (tables, standards))) = files {
                samples.add_tables(&tables).and_then(|()| samples.commit(&recipe))?;
                folder.add_tables(standards.as_slice())?;
            }
            folder.add_tables(&truth)?;
            folder.commit(&recipe)
        })?;
        let shape = shape_with_names(array.shape(), axes);
        Answer::new(
            format!("wrote a simulated {shape} array and its truth to {}", self.out.display()),
            &recipe,
        )
    }
}

/// Returns a table per sample, and the concentrations of the first few with the greatest of each at 10.
fn sample_tables(
    simulated: &Simulated,
    recipe: &Simulation,
) -> Result<(Vec<Table>, Option<Table>), Failure> {
    let (samples, mut others) = (recipe.source.samples(), simulated.data.axes().to_vec());
    let (axis, array) = (others.remove(samples.index()), simulated.data.array());
    let of_sample = |i: usize| {
        Table::from_matrix(axis.label(i), &Labelled::new(array.slice(samples, i)?, others.clone())?)
    };
    let tables = (0..array.shape()[samples.index()]).map(of_sample).collect::<Result<_, _>>()?;
    let truth = simulated.truth.tables(&simulated.axes)?;
    let standards = truth.iter().find(|table| table.name() == samples.to_string()).map(|scores| {
        let (all, analyte) = (scores.values(), |r: usize| format!("analyte {}", r + 1));
        let known = Mat::from_fn(all.nrows().min(STANDARDS), all.ncols(), |i, r| {
            (1e3 * all[(i, r)] / all.col(r).norm_max()).round() / 1e2
        });
        Table::new("standards", known.as_ref(), scores.row_title(), |i| axis.label(i), analyte)
    });
    Ok((tables, standards))
}
