//! The options that take things out of the data.

use std::path::PathBuf;

use clap::Args;
use polyad::Mode;
use polyad::analysis::{AnalysisError, Blank, Cleaning, Missing, Pick, Scatter, conform};
use polyad::array::{ArrayError, Axis};
use polyad::io::IoError;

use super::files::assignment;
use crate::failure::Failure;
use crate::input::Input;

fn picks(text: &str) -> Result<(Mode, Vec<Pick>), String> {
    let (mode, list) = assignment::<String>(text)?;
    let picks = list.split(',').map(str::parse).collect::<Result<_, AnalysisError>>();
    Ok((mode, picks.map_err(|error| error.to_string())?))
}

fn widths(text: &str) -> Result<[f64; 2], String> {
    let (first, second) = text.split_once(',').unwrap_or((text, text));
    let [first, second] = [first, second].map(|width| width.trim().parse().ok());
    first
        .zip(second)
        .map(Into::into)
        .ok_or_else(|| "write one width, or one per order such as 15,10".to_owned())
}

#[derive(Args)]
pub(crate) struct Blanks {
    /// Subtract the mean of the samples in these files from every sample
    #[arg(long, value_name = "FILE", help_heading = "Cleaning")]
    pub(crate) blank: Vec<PathBuf>,
    /// Subtract the mean of these samples of the data, and leave them out
    #[arg(
        long,
        value_name = "LEVELS",
        value_delimiter = ',',
        conflicts_with = "blank",
        help_heading = "Cleaning"
    )]
    blank_samples: Vec<Pick>,
}

impl Blanks {
    /// Reads the blanks for data of this shape and these axes.
    pub(crate) fn read(
        &self,
        input: &Input,
        (shape, axes): (&[usize], &[Axis]),
        samples: Mode,
    ) -> Result<Option<Blank>, Failure> {
        let Some(first) = self.blank.first() else {
            return Ok((!self.blank_samples.is_empty())
                .then(|| Blank::Samples(self.blank_samples.clone())));
        };
        let blanks = polyad::io::read_all(&self.blank, &input.companion_options())?.data;
        let blanks = conform(&blanks, shape, axes, samples)
            .map_err(|error| IoError::new(first, ArrayError::InvalidSetting(error.to_string())))?;
        Ok(Some(Blank::Given(blanks.into_array())))
    }
}

#[derive(Args)]
#[command(next_help_heading = "Cleaning")]
pub(crate) struct CleaningOptions {
    /// Keep only these levels: labels, a range such as 250..400, or positions such as @1..5
    #[arg(long, value_name = "MODE=LEVELS", value_parser = picks)]
    keep: Vec<(Mode, Vec<Pick>)>,
    /// Leave these levels out
    #[arg(long, value_name = "MODE=LEVELS", value_parser = picks)]
    drop: Vec<(Mode, Vec<Pick>)>,
    /// Treat a value such as 0, or a range such as 1000.., as missing
    #[arg(long, value_name = "VALUES", value_delimiter = ',', allow_hyphen_values = true)]
    missing: Vec<Missing>,
    /// Cut Rayleigh scatter, so many nm either way of the first and the second order
    #[arg(long, value_name = "NM[,NM]", value_parser = widths)]
    rayleigh: Option<[f64; 2]>,
    /// Cut all emission below the first of those bands and above the second, too
    #[arg(long, requires = "rayleigh")]
    cut_beyond: bool,
    /// Cut Raman scatter likewise
    #[arg(long, value_name = "NM[,NM]", value_parser = widths)]
    raman: Option<[f64; 2]>,
    /// The Raman shift of the solvent, in 1/cm [default: 3400, for water]
    #[arg(long, value_name = "SHIFT", requires = "raman")]
    raman_shift: Option<f64>,
}

impl CleaningOptions {
    /// Returns all but the blank.
    pub(crate) fn cleaning(&self) -> Cleaning {
        let scatter = self.rayleigh.or(self.raman).map(|_| Scatter {
            rayleigh: self.rayleigh.unwrap_or_default(),
            raman: self.raman.unwrap_or_default(),
            raman_shift: self.raman_shift,
            beyond: self.cut_beyond,
        });
        Cleaning {
            missing: self.missing.clone(),
            blank: None,
            scatter,
            keep: self.keep.clone(),
            drop: self.drop.clone(),
        }
    }
}
