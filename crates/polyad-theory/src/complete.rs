//! The arrays that the theory is about: three modes, and every cell known.

use polyad_array::{Array, ArrayView, Mat, Mode};

use crate::TheoryError;

/// Checks an array, and returns it at length 1 with the length that it had.
pub(crate) fn normalized(array: &ArrayView<'_>) -> Result<(Array, f64), TheoryError> {
    let refuse = |why: String| Err(TheoryError::InvalidSetting(why));
    if array.modes() != 3 {
        return refuse(format!("three modes are needed, and the array has {}", array.modes()));
    } else if let Some(offset) = array.values().iter().position(|x| x.is_nan()) {
        return refuse(format!("{} is missing, and every cell is needed", array.cell_at(offset)));
    }
    let unit = array.magnitude()?.max(f64::MIN_POSITIVE);
    let length = array.map(|x| x / unit).sum_of_squares().sqrt().max(1.0);
    Ok((array.map(|x| x / unit / length), unit * length))
}

/// Returns the slices along `mode` of a three-way array.
pub(crate) fn slices(array: &ArrayView<'_>, mode: Mode) -> Result<Vec<Mat<f64>>, TheoryError> {
    let slice = |level| array.slice(mode, level)?.unfold(Mode::A);
    Ok((0..array.lanes(mode)?.levels).map(slice).collect::<Result<_, _>>()?)
}
