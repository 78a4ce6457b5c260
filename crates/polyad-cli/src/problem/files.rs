//! The files that options of a fit name.

use std::path::Path;
use std::str::FromStr;

use polyad::array::{ArrayError, Axis, Matrix};
use polyad::io::{IoError, ReadOptions, read, read_table};
use polyad::{Array, Labelled, Mode};

use crate::failure::Failure;

/// Parses `MODE=VALUE`.
pub(crate) fn assignment<T: FromStr<Err: ToString>>(text: &str) -> Result<(Mode, T), String> {
    let (mode, value) =
        text.split_once('=').ok_or("write the mode, an equals sign and the value")?;
    let mode = mode.parse().map_err(|error: ArrayError| error.to_string())?;
    Ok((mode, value.parse().map_err(|error: T::Err| error.to_string())?))
}

pub(crate) fn read_matrix(path: &Path) -> Result<Matrix, Failure> {
    Ok(read_table(path)?.array().unfold(Mode::A)?.into())
}

/// Reads a matrix with a row per level of `mode`, matched by label where both have labels.
pub(crate) fn read_for_mode(
    path: &Path,
    mode: Mode,
    data: &Labelled<'_>,
) -> Result<Matrix, Failure> {
    let axis = &data.axes()[mode.within(data.axes().len())?];
    let matrix = read_table(path)?.ordered_like(std::slice::from_ref(axis));
    Ok(matrix.map_err(|error| IoError::new(path, error))?.unfold(Mode::A)?.into())
}

pub(crate) fn read_weights(
    path: &Path,
    data: &Labelled<'_>,
    options: &ReadOptions,
) -> Result<Array, Failure> {
    let weights = read(path, options)?.data.ordered_like(data.axes());
    Ok(weights.map_err(|error| IoError::new(path, error))?)
}

/// Reads the pattern of a core, whose whole modes have the labels of the data.
pub(crate) fn read_pattern(
    path: &Path,
    ranks: &[Option<usize>],
    data: &Labelled<'_>,
) -> Result<Array, Failure> {
    let axis_of = |((rank, &levels), axis): ((&Option<usize>, &usize), &Axis)| match rank {
        None if axis.labels.is_some() => axis.clone(),
        _ => Axis::new("component", 1..=rank.unwrap_or(levels)),
    };
    read_over(
        path,
        &ranks.iter().zip(data.array().shape()).zip(data.axes()).map(axis_of).collect::<Vec<_>>(),
    )
}

/// Reads a pattern of the given shape.
pub(crate) fn read_numbered(path: &Path, shape: &[usize]) -> Result<Array, Failure> {
    if shape.len() == 2 {
        return Ok(read_table(path)?.array().map(|x| if x.is_nan() { 0.0 } else { x }));
    }
    read_over(
        path,
        &shape.iter().map(|&levels| Axis::new("component", 1..=levels)).collect::<Vec<_>>(),
    )
}

/// A long table numbers the components from 1, and may leave the zeros out.
fn read_over(path: &Path, axes: &[Axis]) -> Result<Array, Failure> {
    let mut options = ReadOptions::default();
    options.columns = (1..=axes.len()).map(|column| column.to_string()).collect();
    let given = read(path, &options.for_tables_only())?.data;
    if given.axes().iter().all(|axis| axis.labels.is_none()) {
        return Ok(given.into_array());
    }
    let pattern = given.placed_in(axes).map_err(|error| IoError::new(path, error))?;
    Ok(pattern.map(|x| if x.is_nan() { 0.0 } else { x }))
}
