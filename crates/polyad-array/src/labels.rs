//! Names for modes and levels, and how messages point at a place.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{Array, ArrayError, ArrayView, Mode};

/// What is known of one mode besides its length.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Axis {
    /// What the mode is, such as "emission".
    pub name: Option<String>,
    /// A label per level.
    pub labels: Option<Vec<String>>,
}

impl Axis {
    /// Returns an axis with a name and labels.
    pub fn new(name: &str, labels: impl IntoIterator<Item = impl ToString>) -> Self {
        let labels = labels.into_iter().map(|label| label.to_string()).collect();
        Self { name: Some(name.to_owned()), labels: Some(labels) }
    }

    /// Returns the label of a level or, failing that, its number from 1.
    pub fn label(&self, level: usize) -> String {
        self.given_label(level).unwrap_or_else(|| level.saturating_add(1).to_string())
    }

    /// Returns the axis of the given levels. Where there were no labels, they keep their numbers.
    #[must_use]
    pub fn select(&self, levels: &[usize]) -> Self {
        Self {
            name: self.name.clone(),
            labels: Some(levels.iter().map(|&level| self.label(level)).collect()),
        }
    }

    /// Returns the labels as numbers, if they all are.
    pub fn values(&self) -> Option<Vec<f64>> {
        self.labels
            .as_ref()?
            .iter()
            .map(|label| label.parse().ok().filter(|x: &f64| x.is_finite()))
            .collect()
    }

    /// Returns whether the labels are numbers that rise or fall throughout.
    pub fn is_monotone(&self) -> bool {
        self.values().is_some_and(|x| x.is_sorted_by(|a, b| a < b) || x.is_sorted_by(|a, b| a > b))
    }

    /// Returns a computed position as a label, without the digits that rounding added.
    pub fn tidy(position: f64) -> String {
        format!("{position:.9e}").parse().unwrap_or(position).to_string()
    }

    /// Returns the name or, failing that, the letter of `mode`.
    pub fn title(&self, mode: Mode) -> String {
        self.name.clone().unwrap_or_else(|| mode.to_string())
    }

    /// Checks that there is an axis per mode of `shape`, and that labels match the lengths.
    ///
    /// # Errors
    ///
    /// If not.
    pub fn check_all(axes: &[Self], shape: &[usize]) -> Result<(), ArrayError> {
        ArrayError::require_shape("the number of axes", &[shape.len()], &[axes.len()])?;
        let count = |(axis, &levels): (&Self, _)| axis.labels.as_ref().map_or(levels, Vec::len);
        let counts: Vec<_> = axes.iter().zip(shape).map(count).collect();
        ArrayError::require_shape("the labels", shape, &counts)
    }

    fn given_label(&self, level: usize) -> Option<String> {
        self.labels.as_ref()?.get(level).cloned()
    }
}

/// An array with an [`Axis`] per mode.
#[derive(Clone, Debug, PartialEq)]
pub struct Labelled<'a> {
    array: ArrayView<'a>,
    axes: Vec<Axis>,
}

impl<'a> Labelled<'a> {
    /// Attaches axes to an array.
    ///
    /// # Errors
    ///
    /// If they do not match its shape.
    pub fn new(array: ArrayView<'a>, axes: Vec<Axis>) -> Result<Self, ArrayError> {
        Axis::check_all(&axes, array.shape())?;
        Ok(Self { array, axes })
    }

    /// Returns the array.
    pub fn array(&self) -> &ArrayView<'a> {
        &self.array
    }

    /// Returns the axes, one per mode.
    pub fn axes(&self) -> &[Axis] {
        &self.axes
    }

    /// Returns the given levels of `mode`, in that order. Where there were no labels, they keep their numbers.
    ///
    /// # Errors
    ///
    /// As for [`ArrayView::select`].
    pub fn select(&self, mode: Mode, levels: &[usize]) -> Result<Labelled<'static>, ArrayError> {
        let (array, mut axes) = (self.array.select(mode, levels)?, self.axes.clone());
        axes[mode.index()] = self.axes[mode.index()].select(levels);
        Ok(Labelled { array, axes })
    }

    /// Drops the axes.
    pub fn into_array(self) -> Array {
        self.array.into_owned()
    }
}

impl<'a> From<ArrayView<'a>> for Labelled<'a> {
    fn from(array: ArrayView<'a>) -> Self {
        Self { axes: vec![Axis::default(); array.modes()], array }
    }
}

/// One level of one mode. It prints as `level 3 ("blank") of mode A`, counting from 1.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Level {
    /// The mode.
    pub mode: Mode,
    /// The level, counting from 0.
    pub index: usize,
    /// Its label, if known.
    pub label: Option<String>,
}

impl Level {
    /// Returns a level without a label.
    pub fn new(mode: Mode, index: usize) -> Self {
        Self { mode, index, label: None }
    }

    /// Looks the label up in the axes of the array.
    pub fn label_from(&mut self, axes: &[Axis]) {
        self.label = axes.get(self.mode.index()).and_then(|axis| axis.given_label(self.index));
    }

    fn write_number(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.index.saturating_add(1))?;
        self.label.iter().try_for_each(|label| write!(f, " ({label:?})"))
    }
}

impl fmt::Display for Level {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("level ")?;
        self.write_number(f)?;
        write!(f, " of mode {}", self.mode)
    }
}

/// One cell: a level of each mode. It prints as `the cell at A 1, B 4, C 2`, counting from 1.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Cell(pub Vec<Level>);

impl Cell {
    /// Looks the labels up in the axes of the array.
    pub fn label_from(&mut self, axes: &[Axis]) {
        self.0.iter_mut().for_each(|level| level.label_from(axes));
    }
}

impl FromIterator<usize> for Cell {
    fn from_iter<I: IntoIterator<Item = usize>>(index: I) -> Self {
        Self(index.into_iter().enumerate().map(|(n, i)| Level::new(Mode::new(n), i)).collect())
    }
}

impl fmt::Display for Cell {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the cell at")?;
        self.0.iter().enumerate().try_for_each(|(n, level)| {
            write!(f, "{} {} ", if n == 0 { "" } else { "," }, level.mode)?;
            level.write_number(f)
        })
    }
}

/// The lengths of an array's modes. It prints as `5x201x61`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Shape(pub Vec<usize>);

impl From<&[usize]> for Shape {
    fn from(lengths: &[usize]) -> Self {
        Self(lengths.to_vec())
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.iter().map(usize::to_string).collect::<Vec<_>>().join("x"))
    }
}
