//! Replacing long modes by their leading subspaces (Kiers 1998; Bro and Andersson 1998).

use std::cmp::Reverse;

use polyad_array::random::normal_matrix;
use polyad_array::{Array, ArrayView, Mode};
use polyad_linalg::{Mat, MatRef, orthonormal_basis};
use polyad_search::{Search, random_stream};

use crate::FitError;

/// The stream of the seed that the bases are drawn from. No start has this number.
const STREAM: u64 = u64::MAX;

/// An array as a small core times an orthonormal basis in some of its modes.
pub(crate) struct Compression {
    pub(crate) core: Array,
    pub(crate) bases: Vec<Option<Mat<f64>>>,
}

impl Compression {
    /// Compresses each mode that has a width, by subspace iteration from random bases. A sweep makes two
    /// passes over the array, and two sweeps are enough unless noise dominates.
    pub(crate) fn new(
        array: &ArrayView<'_>,
        widths: &[Option<usize>],
        search: &Search,
    ) -> Result<Self, FitError> {
        let mut random = random_stream(search.seed, STREAM);
        let draw = |(width, &levels): (&Option<usize>, _)| {
            width.map(|width| normal_matrix(&mut random, levels, width))
        };
        let mut bases: Vec<_> = widths.iter().zip(array.shape()).map(draw).collect();
        let modes: Vec<_> =
            Mode::all(widths.len()).filter(|m| widths[m.index()].is_some()).collect();

        let mut core = sweep_modes(array, &modes, &mut bases)?;
        for _ in 1..8 {
            if search.control.cancel.is_cancelled() {
                break;
            }
            let before = core.sum_of_squares();
            core = sweep_modes(array, &modes, &mut bases)?;
            if core.sum_of_squares() <= 1.01 * before {
                break;
            }
        }
        Ok(Self { core, bases })
    }
}

impl Projecting for Vec<Option<Mat<f64>>> {
    fn basis(&self, mode: Mode) -> Option<MatRef<'_, f64>> {
        self[mode.index()].as_ref().map(Mat::as_ref)
    }

    fn improve(&mut self, mode: Mode, partial: &ArrayView<'_>) -> Result<(), FitError> {
        let pulled = partial.cross_product(&self.project(partial, &[mode])?, mode)?;
        self[mode.index()] = Some(orthonormal_basis(pulled.as_ref())?);
        Ok(())
    }
}

/// A matrix per mode, each of which is improved from the array contracted with the others.
pub(crate) trait Projecting {
    fn basis(&self, mode: Mode) -> Option<MatRef<'_, f64>>;

    fn improve(&mut self, mode: Mode, partial: &ArrayView<'_>) -> Result<(), FitError>;

    fn project(&self, array: &ArrayView<'_>, modes: &[Mode]) -> Result<Array, FitError> {
        let by = modes.iter().filter_map(|&mode| Some((mode, self.basis(mode)?.transpose())));
        Ok(array.transform(&by.collect::<Vec<_>>())?.into_owned())
    }
}

/// Improves each of `modes` in turn, and returns `array` contracted with them all. Halving the modes lets
/// each half share one contraction with the other, so there are two passes over the array.
pub(crate) fn sweep_modes(
    array: &ArrayView<'_>,
    modes: &[Mode],
    bases: &mut impl Projecting,
) -> Result<Array, FitError> {
    if let [mode] = *modes {
        bases.improve(mode, array)?;
    }
    if modes.len() < 2 {
        return bases.project(array, modes);
    }
    let mut modes = modes.to_vec();
    modes.sort_by_key(|mode| Reverse(array.shape()[mode.index()]));
    let (long, short) = modes.split_at(modes.len() / 2);
    sweep_modes(&bases.project(array, long)?, short, bases)?;
    sweep_modes(&bases.project(array, short)?, long, bases)
}
