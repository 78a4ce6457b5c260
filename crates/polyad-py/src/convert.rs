//! Between NumPy's arrays and polyad's.

use numpy::{PyArray1, PyArrayDyn, PyArrayMethods, PyReadonlyArrayDyn, PyUntypedArrayMethods};
use polyad::array::{Axis, MatRef, Table};
use polyad::{Array, ArrayView, Labelled, Mat, Mode, Order};
use pyo3::prelude::*;

use crate::errors::{Error, Result};

pub(crate) type Cells<'py> = PyReadonlyArrayDyn<'py, f64>;
pub(crate) type NumPy<'py> = Bound<'py, PyArrayDyn<f64>>;

/// A mode's name and labels.
pub(crate) type PlainAxis = (Option<String>, Option<Vec<String>>);

/// A table's name, the title and the labels of its rows, the labels of its columns, and its values.
pub(crate) type PlainTable<Values> = (String, String, Vec<String>, Vec<String>, Values);

/// Borrows the memory of an array, which lies in either order.
pub(crate) fn view<'a>(cells: &'a Cells<'_>) -> Result<ArrayView<'a>> {
    let order = if cells.is_c_contiguous() { Order::C } else { Order::Fortran };
    Ok(ArrayView::borrowed(cells.as_slice().map_err(Error::value)?, cells.shape(), order)?)
}

pub(crate) fn matrix(cells: &Cells<'_>) -> Result<Mat<f64>> {
    if cells.ndim() != 2 {
        return Err(Error::value(format!("a matrix has two axes, not {}", cells.ndim())));
    }
    Ok(view(cells)?.unfold(Mode::A)?)
}

#[derive(FromPyObject)]
pub(crate) struct Data<'py> {
    array: Cells<'py>,
    axes: Vec<PlainAxis>,
}

impl Data<'_> {
    pub(crate) fn owned(&self) -> Result<Labelled<'static>> {
        let data = self.labelled()?;
        Ok(Labelled::new(data.array().view().into_owned(), data.axes().to_vec())?)
    }

    pub(crate) fn labelled(&self) -> Result<Labelled<'_>> {
        let axes = self.axes.iter().cloned().map(|(name, labels)| Axis { name, labels });
        Ok(Labelled::new(view(&self.array)?, axes.collect())?)
    }
}

/// Borrows data and their weights.
pub(crate) fn weighted<'a>(
    data: &'a Data<'_>,
    weights: &'a Option<Cells<'_>>,
) -> Result<(Labelled<'a>, Option<ArrayView<'a>>)> {
    Ok((data.labelled()?, weights.as_ref().map(view).transpose()?))
}

pub(crate) fn plain_axes(axes: &[Axis]) -> Vec<PlainAxis> {
    axes.iter().cloned().map(|axis| (axis.name, axis.labels)).collect()
}

/// Hands the memory of an array over.
pub(crate) fn to_numpy(py: Python<'_>, array: Array) -> Result<NumPy<'_>> {
    use numpy::npyffi::NPY_ORDER::{NPY_CORDER, NPY_FORTRANORDER};
    let (shape, order) = (
        array.shape().to_vec(),
        if array.order() == Order::C { NPY_CORDER } else { NPY_FORTRANORDER },
    );
    Ok(PyArray1::from_vec(py, array.into_values()).reshape_with_order(shape, order)?)
}

pub(crate) fn matrix_to_numpy<'py>(py: Python<'py>, matrix: MatRef<'_, f64>) -> Result<NumPy<'py>> {
    to_numpy(py, Array::from_matrix(matrix)?)
}

pub(crate) fn plain_tables<'py>(
    py: Python<'py>,
    tables: &[Table],
) -> Result<Vec<PlainTable<NumPy<'py>>>> {
    let plain = |own: &Table| {
        let (name, title) = (own.name().to_owned(), own.row_title().to_owned());
        Ok((
            name,
            title,
            own.row_labels().to_vec(),
            own.column_labels().to_vec(),
            matrix_to_numpy(py, own.values())?,
        ))
    };
    tables.iter().map(plain).collect()
}

pub(crate) fn table((name, title, rows, columns, values): &PlainTable<Cells<'_>>) -> Result<Table> {
    Ok(Table::from_matrix(
        name,
        &Labelled::new(view(values)?, vec![Axis::new(title, rows), Axis::new("", columns)])?,
    )?)
}
