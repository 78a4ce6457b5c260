//! Between dissimilarities and scalar products (Torgerson 1952).

use polyad_array::{Array, ArrayView, Mat, Mode};
use polyad_fit::{require_symmetry, symmetric_modes};

use crate::AnalysisError;

/// Converts the slices of the subjects, and puts them back in the layout of `array`.
fn with_slices(
    array: &ArrayView<'_>,
    subjects: Mode,
    convert: impl FnOnce(Vec<Mat<f64>>) -> Vec<Mat<f64>>,
) -> Result<Array, AnalysisError> {
    let [row, column] = symmetric_modes(array, Some(subjects))?.map(Mode::index);
    let slice = |k: usize| array.slice(subjects, k)?.unfold(Mode::A);
    let slices =
        convert((0..array.shape()[subjects.index()]).map(slice).collect::<Result<_, _>>()?);
    Ok(Array::from_fn(array.shape(), |i| slices[i[subjects.index()]][(i[row], i[column])])?)
}

fn observed_mean(values: impl Iterator<Item = f64>) -> f64 {
    let (sum, count) =
        values.filter(|x| !x.is_nan()).fold((0.0, 0.0), |(sum, count), x| (sum + x, count + 1.0));
    sum / count
}

/// Squares each subject's dissimilarities, centres them both ways and multiplies by -1/2.
///
/// One triangle is enough, and a missing diagonal is zero. A pair that a subject lacks stays missing; for
/// the means, it is guessed from the other subjects.
pub(crate) fn from_dissimilarities(
    array: &ArrayView<'_>,
    subjects: Mode,
) -> Result<Array, AnalysisError> {
    require_symmetry(array, symmetric_modes(array, Some(subjects))?)?;
    if let Some(offset) = array.values().iter().position(|&d| d < 0.0) {
        return Err(AnalysisError::NegativeDissimilarity(array.cell_at(offset)));
    }
    let largest = array.magnitude()?;
    if largest > 1e150 || (largest > 0.0 && largest < 1e-150) {
        let message = format!(
            "a double cannot hold the squares of dissimilarities near {largest:.0e}; rescale them"
        );
        return Err(AnalysisError::InvalidSetting(message));
    }
    with_slices(array, subjects, |slices| {
        let n = slices[0].nrows();
        let cells = || (0..n).flat_map(|i| (0..n).map(move |j| (i, j)));
        let square = |d: &Mat<f64>| {
            let seen = cells().any(|cell| !d[cell].is_nan());
            let either = |i, j| observed_mean([d[(i, j)], d[(j, i)]].into_iter());
            Mat::from_fn(n, n, |i, j| {
                if i == j && seen && d[(i, i)].is_nan() { 0.0 } else { either(i, j).powi(2) }
            })
        };
        let squares: Vec<_> = slices.iter().map(square).collect();
        let usual = Mat::from_fn(n, n, |i, j| observed_mean(squares.iter().map(|own| own[(i, j)])));
        let center = |own: &Mat<f64>| {
            let mean = observed_mean(cells().map(|cell| own[cell]));
            let size = mean / observed_mean(cells().map(|cell| usual[cell] + 0.0 * own[cell]));
            let guess =
                |cell| [own[cell], size * usual[cell], mean].into_iter().find(|x| !x.is_nan());
            let means: Vec<_> =
                (0..n).map(|i| observed_mean((0..n).filter_map(|j| guess((i, j))))).collect();
            let grand = observed_mean(means.iter().copied());
            Mat::from_fn(n, n, |i, j| -0.5 * (own[(i, j)] - (means[i] + means[j]) + grand))
        };
        squares.iter().map(center).collect()
    })
}

/// Returns the distances that scalar products imply.
pub(crate) fn to_dissimilarities(
    array: &ArrayView<'_>,
    subjects: Mode,
) -> Result<Array, AnalysisError> {
    let distances = |b: &Mat<f64>| {
        let square = |i, j| b[(i, i)] + b[(j, j)] - 2.0 * b[(i, j)];
        Mat::from_fn(b.nrows(), b.ncols(), |i, j| square(i, j).clamp(0.0, f64::INFINITY).sqrt())
    };
    with_slices(array, subjects, |slices| slices.iter().map(distances).collect())
}
