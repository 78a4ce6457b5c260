use polyad_linalg::MatRef;

use crate::{ArrayError, Axis, Labelled, Matrix, Mode};

/// A named matrix with labelled rows and columns: the form in which every result leaves polyad.
#[derive(Clone, Debug, PartialEq)]
pub struct Table {
    name: String,
    row_title: String,
    row_labels: Vec<String>,
    column_labels: Vec<String>,
    values: Matrix,
}

impl Table {
    /// Returns a table whose rows and columns are labelled by functions of their index.
    pub fn new(
        name: impl ToString,
        values: MatRef<'_, f64>,
        row_title: impl ToString,
        row_label: impl Fn(usize) -> String,
        column_label: impl Fn(usize) -> String,
    ) -> Self {
        Self {
            name: name.to_string(),
            row_title: row_title.to_string(),
            row_labels: (0..values.nrows()).map(row_label).collect(),
            column_labels: (0..values.ncols()).map(column_label).collect(),
            values: values.into(),
        }
    }

    /// Returns a labelled matrix as a table. Rows and columns without labels are numbered from 1.
    ///
    /// # Errors
    ///
    /// If it does not have two modes.
    pub fn from_matrix(name: impl ToString, matrix: &Labelled<'_>) -> Result<Self, ArrayError> {
        ArrayError::require_shape("the number of modes of a table", &[2], &[matrix.axes().len()])?;
        let (values, axes) = (matrix.array().unfold(Mode::A)?, matrix.axes());
        Ok(Self::new(
            name,
            values.as_ref(),
            axes[0].title(Mode::A),
            |i| axes[0].label(i),
            |j| axes[1].label(j),
        ))
    }

    /// Returns the table of one mode's loadings, named by the mode's letter.
    pub fn loadings(mode: Mode, axis: &Axis, values: MatRef<'_, f64>) -> Self {
        let component = |r: usize| format!("component {}", r + 1);
        Self::new(mode, values, axis.title(mode), |level| axis.label(level), component)
    }

    /// Returns the same table under another name.
    #[must_use]
    pub fn renamed(self, name: impl ToString) -> Self {
        Self { name: name.to_string(), ..self }
    }

    /// Puts `prefix` before the name.
    #[must_use]
    pub fn prefixed(self, prefix: &str) -> Self {
        let name = format!("{prefix}{}", self.name);
        self.renamed(name)
    }

    /// Returns the name, which serves as that of a file, a sheet or a variable.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Returns what the rows are.
    pub fn row_title(&self) -> &str {
        &self.row_title
    }

    /// Returns a label per row.
    pub fn row_labels(&self) -> &[String] {
        &self.row_labels
    }

    /// Returns a label per column.
    pub fn column_labels(&self) -> &[String] {
        &self.column_labels
    }

    /// Returns the numbers.
    pub fn values(&self) -> MatRef<'_, f64> {
        self.values.0.as_ref()
    }
}
