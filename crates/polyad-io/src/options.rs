//! What a reader would otherwise infer, and what no file says.

use std::path::PathBuf;
use std::str::FromStr;

use polyad_array::Mode;

use crate::DecimalMark;

/// How slices that carry no labels lie in one table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Slices {
    /// So many, from left to right.
    SideBySide(usize),
    /// So many, from top to bottom.
    Stacked(usize),
}

/// Which sides of a grid carry labels. It parses from `none`, `rows`, `columns` or `both`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Margins {
    /// Whether the first column labels the rows.
    pub rows: bool,
    /// Whether a header labels the columns.
    pub columns: bool,
}

impl FromStr for Margins {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.to_lowercase().as_str() {
            side @ ("none" | "rows" | "columns" | "both") => Ok(Self {
                rows: matches!(side, "rows" | "both"),
                columns: matches!(side, "columns" | "both"),
            }),
            _ => Err("write `none`, `rows`, `columns` or `both`".to_owned()),
        }
    }
}

/// The labels of a mode.
#[derive(Clone, Debug, PartialEq)]
pub enum Labels {
    /// Evenly spaced numbers, written `START:STEP`.
    Steps(f64, f64),
    /// A label per level, written with commas between them.
    Listed(Vec<String>),
    /// A variable of the same file.
    Variable(String),
}

impl FromStr for Labels {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let number = |text: &str| text.trim().parse().ok().filter(|x: &f64| x.is_finite());
        match text.split_once(':') {
            _ if text.contains(',') => {
                Ok(Self::Listed(text.split(',').map(|label| label.trim().to_owned()).collect()))
            }
            Some((start, step)) => number(start)
                .zip(number(step).filter(|&step| step != 0.0))
                .map(|(start, step)| Self::Steps(start, step))
                .ok_or_else(|| "write START:STEP, such as 250:5".to_owned()),
            None => Ok(Self::Variable(text.to_owned())),
        }
    }
}

/// The options of reading. The default infers everything.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ReadOptions {
    /// The variable or the sheet to take.
    pub variable: Option<String>,
    /// Whether to keep the levels that a DataSet object excludes.
    pub include_all: bool,
    /// Whether a table is one matrix, whatever else it looks like.
    pub matrix: bool,
    /// Which sides of a grid carry labels.
    pub labelled: Option<Margins>,
    /// How a table divides into slices.
    pub slices: Option<Slices>,
    /// The columns of a long table that are the modes, in order: names, or numbers from 1.
    pub columns: Vec<String>,
    /// The column of a long table that holds the values.
    pub value: Option<String>,
    /// The byte between the fields of a table. A space stands for any run of spaces.
    pub separator: Option<u8>,
    /// The decimal mark. If it is given, the other mark may group thousands.
    pub decimal: Option<DecimalMark>,
    /// Whether to swap the last two modes, as for tables with excitation down the rows.
    pub transpose: bool,
    /// Labels for modes, after any swap.
    pub axes: Vec<(Mode, Labels)>,
    /// Names for the first modes.
    pub names: Vec<String>,
    /// An array of the same shape, which is not zero where a cell is missing.
    pub mask: Option<PathBuf>,
    /// Whether a file may ignore the options that do not concern its format.
    pub(crate) lenient: bool,
    /// Whether descending axes stay as they are.
    pub(crate) verbatim: bool,
}

impl ReadOptions {
    /// Lets a file ignore the options that do not concern its format. Otherwise they are an error.
    #[must_use]
    pub fn for_tables_only(self) -> Self {
        Self { lenient: true, ..self }
    }

    pub(crate) fn names_columns(&self) -> bool {
        !self.columns.is_empty() || self.value.is_some()
    }

    pub(crate) fn needs_table(&self) -> bool {
        !self.lenient
            && (self.names_columns()
                || self.slices.is_some()
                || self.labelled.is_some()
                || self.separator.is_some()
                || self.decimal.is_some())
    }
}
