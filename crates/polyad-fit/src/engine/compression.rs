//! Replacing long modes by their leading subspaces (Kiers 1998; Bro and Andersson 1998).

use polyad_array::random::normal_matrix;
use polyad_array::{Array, ArrayView, Mode};
use polyad_linalg::{Mat, orthonormal_basis};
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
        let mut modes: Vec<_> =
            Mode::all(widths.len()).filter(|m| widths[m.index()].is_some()).collect();
        modes.sort_by_key(|mode| std::cmp::Reverse(array.shape()[mode.index()]));

        let mut core = sweep(array, &modes, &mut bases)?;
        for _ in 1..8 {
            if search.control.cancel.is_cancelled() {
                break;
            }
            let before = core.sum_of_squares();
            core = sweep(array, &modes, &mut bases)?;
            if core.sum_of_squares() <= 1.01 * before {
                break;
            }
        }
        Ok(Self { core, bases })
    }
}

/// Improves the basis of each of `modes` in turn, given the others, and returns `array` projected on
/// them all. Halving the modes lets each half share one projection on the other.
fn sweep(
    array: &ArrayView<'_>,
    modes: &[Mode],
    bases: &mut [Option<Mat<f64>>],
) -> Result<Array, FitError> {
    if let [mode] = *modes {
        let pulled = array.cross_product(&project(array, modes, bases)?, mode)?;
        bases[mode.index()] = Some(orthonormal_basis(pulled.as_ref())?);
    }
    if modes.len() < 2 {
        return project(array, modes, bases);
    }
    let (long, short) = modes.split_at(modes.len() / 2);
    sweep(&project(array, long, bases)?, short, bases)?;
    sweep(&project(array, short, bases)?, long, bases)
}

fn project(
    array: &ArrayView<'_>,
    modes: &[Mode],
    bases: &[Option<Mat<f64>>],
) -> Result<Array, FitError> {
    let by =
        modes.iter().filter_map(|&mode| Some((mode, bases[mode.index()].as_ref()?.transpose())));
    Ok(array.transform(&by.collect::<Vec<_>>())?.into_owned())
}
