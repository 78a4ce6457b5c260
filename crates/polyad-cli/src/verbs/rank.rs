use clap::{Args, ValueEnum};
use polyad::analysis::Resources;
use polyad::array::Shape;
use polyad::theory::rank::{
    ArrayRank, Certainty, Outcome, RankSearch, generic_rank, typical_ranks,
};
use polyad::theory::{self, Format, Sampling, TheoryError};
use serde::Serialize;
use serde_json::json;

use super::Answer;
use crate::Console;
use crate::failure::Failure;
use crate::input::{Destination, Input};
use crate::summary::{fact_list, table};

const EXAMPLES: &str = "\
This is the exact rank, which noise raises. It is no guide to the number of components of measured data.

Examples:
  polyad rank core.npy --out decomposed
  polyad rank --format 3,3,2 --draws 10000
  polyad rank --format 3,3,4 --symmetric --distribution goe";

#[derive(Clone, Copy, ValueEnum)]
enum Distribution {
    /// Standard normal entries
    Normal,
    /// Entries uniform between -1 and 1
    Uniform,
    /// Symmetric slices N + N', with N standard normal
    Goe,
    /// Positive definite slices N'N, with N uniform
    Definite,
}

#[derive(Args)]
#[command(next_help_heading = "Random arrays")]
pub(crate) struct SamplingOptions {
    /// Give them symmetric slices
    #[arg(long)]
    pub(crate) symmetric: bool,
    /// Their distribution
    #[arg(long, default_value = "normal", ignore_case = true)]
    distribution: Distribution,
    /// How many to draw
    #[arg(long, value_name = "N", default_value_t = Sampling::default().draws)]
    draws: usize,
    /// The seed of the draws, and of any starts
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub(crate) seed: u64,
}

impl SamplingOptions {
    pub(crate) fn with(&self, resources: &Resources) -> Sampling {
        let distribution = match self.distribution {
            Distribution::Normal => theory::Distribution::Normal,
            Distribution::Uniform => theory::Distribution::Uniform,
            Distribution::Goe => theory::Distribution::Goe,
            Distribution::Definite => theory::Distribution::Definite,
        };
        Sampling {
            distribution,
            draws: self.draws,
            seed: self.seed,
            control: resources.control.clone(),
        }
    }
}

/// Find the rank of a three-way array, or the typical ranks of a format
#[derive(Args)]
#[command(after_help = EXAMPLES, mut_arg("paths", |arg| arg.required(false).required_unless_present("format").conflicts_with_all(["symmetric", "distribution", "draws"])))]
pub(crate) struct Rank {
    #[command(flatten)]
    input: Option<Input>,
    /// Examine random arrays of this size instead
    #[arg(long, value_name = "I,J,K", value_parser = format, conflicts_with_all = ["paths", "out"])]
    format: Option<[usize; 3]>,
    #[command(flatten)]
    destination: Destination,
    #[command(flatten)]
    sampling: SamplingOptions,
}

fn format(text: &str) -> Result<[usize; 3], &'static str> {
    let lengths: Option<Vec<usize>> =
        text.split([',', 'x', 'X']).map(|length| length.trim().parse().ok()).collect();
    lengths
        .and_then(|lengths| lengths.try_into().ok())
        .ok_or("a format is three whole numbers, such as 3,3,2")
}

#[derive(Serialize)]
struct Summary<'a> {
    shape: &'a [usize],
    proven: bool,
    #[serde(flatten)]
    found: &'a ArrayRank,
}

fn certainty(certainty: Certainty) -> &'static str {
    if certainty == Certainty::Proven { "proven" } else { "probed" }
}

impl Rank {
    pub(crate) fn run(self, console: &Console) -> Result<Answer, Failure> {
        let Some(input) = &self.input else { return self.run_on_format(console) };
        let folder = self.destination.claim(input.files())?;
        let array = input.read_aloud(console)?.into_array();
        let search = RankSearch {
            decompose: folder.is_some(),
            seed: self.sampling.seed,
            ..RankSearch::default()
        };
        let found = console.run(None, |resources| {
            RankSearch { control: resources.control.clone(), ..search }.run(&array)
        })?;
        let summary = Summary {
            shape: array.shape(),
            proven: found.certainty == Certainty::Proven,
            found: &found,
        };
        if let Some(mut folder) = folder {
            if let Some(model) = &found.decomposition {
                let named = |mode: polyad::Mode| {
                    Ok((mode.to_string(), polyad::Array::from_matrix(model.factor(mode))?))
                };
                folder.add_arrays(
                    "decomposition.npz",
                    &model.modes().map(named).collect::<Result<Vec<_>, Failure>>()?,
                )?;
            } else {
                console.note("no exact decomposition was found, so only the summary is written");
            }
            console.write_files(|| folder.commit(&summary))?;
        }
        Answer::new(describe(array.shape(), &found), &summary)
    }

    fn run_on_format(&self, console: &Console) -> Result<Answer, Failure> {
        let format =
            Format { shape: self.format.unwrap_or_default(), symmetric: self.sampling.symmetric };
        let generic = generic_rank(format)?;
        let typical = console.run(None, |resources| {
            match typical_ranks(format, &self.sampling.with(resources)) {
                Err(TheoryError::TooLarge(_)) => Ok(Vec::new()),
                found => found,
            }
        })?;
        let facts = fact_list(&[
            ("format", format.to_string()),
            ("generic rank", format!("{generic}, by the Jacobian")),
        ]);
        let rows = typical.iter().map(|own| {
            [own.rank.to_string(), own.frequency.to_string(), certainty(own.certainty).to_owned()]
        });
        let listed = if typical.is_empty() {
            "Arrays of this size are beyond a probe of their ranks.".to_owned()
        } else {
            table(["rank", "arrays", "each"], rows)
        };
        Answer::new(
            format!("{facts}\n\n{listed}"),
            &json!({ "shape": format.shape, "symmetric": format.symmetric, "generic_rank": generic, "typical_ranks": typical }),
        )
    }
}

fn describe(shape: &[usize], found: &ArrayRank) -> String {
    let ArrayRank { at_least, at_most, grounds, .. } = found;
    let symmetry = found
        .symmetric
        .map_or(String::new(), |[first, second]| format!(", symmetric in {first} and {second}"));
    let rank = found.rank.map_or(format!("from {at_least} to {at_most}"), |rank| {
        format!("{rank}, {}", certainty(found.certainty))
    });
    let facts = fact_list(&[
        ("array", format!("{}{symmetry}", Shape::from(shape))),
        ("unfoldings", format!("of ranks {}", Shape::from(&found.multilinear_rank[..]))),
        ("rank", rank),
        ("at least", format!("{at_least}, by {grounds}")),
    ]);
    let rows = found.attempts.iter().map(|attempt| {
        let outcome = match attempt.outcome {
            Outcome::Exact => "exact",
            Outcome::Approached => "approached by diverging",
            Outcome::Inexact => "inexact",
        };
        [attempt.rank.to_string(), format!("{:.0e}", attempt.residual_share), outcome.to_owned()]
    });
    if found.attempts.is_empty() {
        facts
    } else {
        format!("{facts}\n\n{}", table(["components", "share left", "fit"], rows))
    }
}
