//! The arrays that the theory is about: three modes, and every cell known.

use polyad_array::{Array, ArrayView, Mat, Mode};
use polyad_linalg::{ROUNDING, Svd, exact_rank};

use crate::TheoryError;

pub(crate) fn require_three_modes(array: &ArrayView<'_>) -> Result<(), TheoryError> {
    let other = || {
        TheoryError::InvalidSetting(format!(
            "three modes are needed, and the array has {}",
            array.modes()
        ))
    };
    (array.modes() == 3).then_some(()).ok_or_else(other)
}

/// Checks that no cell is missing, and returns the array at length 1 with the length that it had.
pub(crate) fn unit_length(array: &ArrayView<'_>) -> Result<(Array, f64), TheoryError> {
    if let Some(offset) = array.values().iter().position(|x| x.is_nan()) {
        return Err(TheoryError::Missing(array.cell_at(offset)));
    }
    let unit = array.magnitude()?.max(f64::MIN_POSITIVE);
    let length = array.map(|x| x / unit).sum_of_squares().sqrt().max(1.0);
    Ok((array.map(|x| x / unit / length), unit * length))
}

/// Like [`unit_length`], for an array that must have three modes.
pub(crate) fn normalized(array: &ArrayView<'_>) -> Result<(Array, f64), TheoryError> {
    require_three_modes(array).and_then(|()| unit_length(array))
}

/// Returns the slices along `mode` of a three-way array.
pub(crate) fn slices(array: &ArrayView<'_>, mode: Mode) -> Result<Vec<Mat<f64>>, TheoryError> {
    let slice = |level| array.slice(mode, level)?.unfold(Mode::A);
    Ok((0..array.lanes(mode)?.levels).map(slice).collect::<Result<_, _>>()?)
}

/// Undoes [`slices`] along the last mode.
pub(crate) fn stack(slices: &[Mat<f64>]) -> Result<Array, TheoryError> {
    let (rows, columns) = slices.first().map_or((0, 0), Mat::shape);
    Ok(Array::from_fn(&[rows, columns, slices.len()], |i| slices[i[2]][(i[0], i[1])])?)
}

/// Returns two modes of three over which the slices are symmetric, to 1e-12 of the largest cell.
pub fn symmetric_pair(array: &ArrayView<'_>) -> Option<[Mode; 2]> {
    let tolerance = ROUNDING * array.magnitude().ok()?;
    let is_symmetric = |&[first, second]: &[Mode; 2]| {
        let mut modes = [Mode::A, Mode::B, Mode::C];
        modes.swap(first.index(), second.index());
        let image = array.permute(&modes).ok().filter(|image| image.shape() == array.shape());
        let agrees = |image: Array| {
            image.values().iter().zip(array.values()).all(|(a, b)| (a - b).abs() <= tolerance)
        };
        image.is_some_and(agrees) && array.shape()[first.index()] > 1
    };
    [[Mode::A, Mode::B], [Mode::A, Mode::C], [Mode::B, Mode::C]].into_iter().find(is_symmetric)
}

/// Returns the order of three modes that puts a symmetric pair first.
pub(crate) fn pair_first(pair: Option<[Mode; 2]>) -> [Mode; 3] {
    let [first, second] = pair.unwrap_or([Mode::A, Mode::B]);
    [first, second, Mode::new(3 - first.index() - second.index())]
}

/// Returns the three modes of an array from the longest to the shortest.
pub(crate) fn longest_first(array: &ArrayView<'_>) -> [Mode; 3] {
    let mut modes = [Mode::A, Mode::B, Mode::C];
    modes.sort_by_key(|mode| std::cmp::Reverse(array.shape()[mode.index()]));
    modes
}

/// Given an item per mode of a permuted array, returns them in the order of the original's modes.
pub(crate) fn unpermuted<T>(order: [Mode; 3], items: [T; 3]) -> [T; 3] {
    let [a, b, c] = items;
    let mut pairs = [(order[0], a), (order[1], b), (order[2], c)];
    pairs.sort_by_key(|(mode, _)| *mode);
    pairs.map(|(_, item)| item)
}

/// An array without dependent slices in any mode, and the way back: the array is the core times
/// `diag(sizes) · basis` in each mode.
pub(crate) struct Concise {
    pub(crate) core: Array,
    /// Orthonormal columns; the identity, for a mode that had no dependent slices.
    pub(crate) bases: [Mat<f64>; 3],
    /// What each slab was divided by. It is 1 unless the slabs of a mode differ widely in size.
    pub(crate) sizes: [Vec<f64>; 3],
}

impl Concise {
    /// The array must not be zero. If it is `symmetric` in modes A and B, so is the core.
    pub(crate) fn new(array: &ArrayView<'_>, symmetric: bool) -> Result<Self, TheoryError> {
        let (array, sizes) = equilibrated(array, symmetric)?;
        let basis = |mode: Mode| {
            let unfolding = array.unfold(mode)?;
            let (levels, rank) = (unfolding.nrows(), exact_rank(unfolding.as_ref())?);
            let basis = if rank == levels {
                Mat::identity(levels, levels)
            } else {
                Svd::thin(unfolding.as_ref())?.u
            };
            Ok::<_, TheoryError>(basis.subcols(0, rank).to_owned())
        };
        let first = basis(Mode::A)?;
        let bases =
            [first.clone(), if symmetric { first } else { basis(Mode::B)? }, basis(Mode::C)?];
        let reduced = Mode::all(3).zip(&bases).filter(|(_, basis)| basis.ncols() < basis.nrows());
        let core = array.transform(
            &reduced.map(|(mode, basis)| (mode, basis.transpose())).collect::<Vec<_>>(),
        )?;
        let core = core.into_owned();
        Ok(Self { core: if symmetric { symmetrized(&core)? } else { core }, bases, sizes })
    }
}

/// Brings slabs in very different units to one size, since rank and weight do not depend on units. A slab at the
/// level of rounding is left to count as zero.
fn equilibrated(
    array: &ArrayView<'_>,
    symmetric: bool,
) -> Result<(Array, [Vec<f64>; 3]), TheoryError> {
    const WIDE: f64 = 100.0;
    let (mut array, mut sizes) =
        (array.view().into_owned(), [0, 1, 2].map(|mode| vec![1.0; array.shape()[mode]]));
    let groups: &[&[usize]] = if symmetric { &[&[0, 1], &[2]] } else { &[&[0], &[1], &[2]] };
    for modes in groups.repeat(4) {
        let lengths: Vec<_> =
            array.unfold(Mode::new(modes[0]))?.row_iter().map(|slab| slab.norm_l2()).collect();
        let largest = lengths.iter().copied().fold(0.0, f64::max);
        let shares: Vec<_> = lengths
            .iter()
            .map(|length| Some(length / largest).filter(|&share| share > 1e-14).unwrap_or(1.0))
            .collect();
        if shares.iter().any(|share| share * WIDE < 1.0) {
            let divisor = |i: &[usize]| modes.iter().map(|&mode| shares[i[mode]]).product::<f64>();
            array = Array::from_fn(array.shape(), |i| array.get(i).unwrap_or(0.0) / divisor(i))?;
            modes.iter().for_each(|&mode| {
                sizes[mode].iter_mut().zip(&shares).for_each(|(size, share)| *size *= share)
            });
        }
    }
    Ok((array, sizes))
}

/// Removes what rounding has left of asymmetry in modes A and B.
pub(crate) fn symmetrized(array: &ArrayView<'_>) -> Result<Array, TheoryError> {
    stack(&slices(array, Mode::C)?.iter().map(|x| (x + x.transpose()) * 0.5).collect::<Vec<_>>())
}
