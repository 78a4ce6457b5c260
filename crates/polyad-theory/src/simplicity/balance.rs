//! Making the slabs of several modes orthonormal at once, which also conditions other methods.

use polyad_array::{Array, Mat, Mode};
use polyad_linalg::{ROUNDING, symmetric_eigen};

use super::simple::{Method, Simple, transformed};
use crate::TheoryError;

/// For many formats no such array exists, and the transformations grow without bound. They stop at this condition.
const WORST_CONDITION: f64 = 1e4;

pub(crate) struct Balanced {
    pub(crate) array: Array,
    pub(crate) transformations: Vec<(Mode, Mat<f64>)>,
    /// The largest error of a Gram matrix, scaled to trace `n`, in the last sweep.
    deviation: f64,
}

impl Balanced {
    /// Multiplies each of `modes` in turn by an inverse root of its Gram matrix, in the basis of its eigenvectors.
    /// A symmetric `pair` takes half the power on either side.
    pub(crate) fn new(
        array: &Array,
        modes: &[Mode],
        pair: Option<[Mode; 2]>,
        sweeps: usize,
        tolerance: f64,
    ) -> Result<Self, TheoryError> {
        let identity = |&mode: &Mode| {
            (mode, Mat::identity(array.shape()[mode.index()], array.shape()[mode.index()]))
        };
        let mut balanced = Self {
            array: array.clone(),
            transformations: modes.iter().map(identity).collect(),
            deviation: f64::INFINITY,
        };
        balanced.sweep(modes, pair, sweeps, tolerance)?;
        Ok(balanced)
    }

    fn sweep(
        &mut self,
        modes: &[Mode],
        pair: Option<[Mode; 2]>,
        sweeps: usize,
        tolerance: f64,
    ) -> Result<(), TheoryError> {
        for _ in 0..sweeps {
            self.deviation = 0.0;
            for &mode in modes.iter().filter(|&&mode| pair.is_none_or(|[_, second]| mode != second))
            {
                self.step(&pair.filter(|pair| pair[0] == mode).map_or(vec![mode], Vec::from))?;
            }
            let spread = |(_, matrix): &(Mode, Mat<f64>)| {
                let lengths = || matrix.col_iter().map(|column| column.norm_l2());
                lengths().fold(0.0, f64::max) / lengths().fold(f64::INFINITY, f64::min)
            };
            if self.deviation <= tolerance
                || self.transformations.iter().map(spread).any(|spread| spread > WORST_CONDITION)
            {
                break;
            }
        }
        Ok(())
    }

    fn step(&mut self, modes: &[Mode]) -> Result<(), TheoryError> {
        let (values, vectors) =
            symmetric_eigen(self.array.cross_product(&self.array, modes[0])?.as_ref())?;
        // Dependent slabs cannot be helped, and are left as they are.
        let null = values.partition_point(|&value| value <= ROUNDING * values[values.len() - 1]);
        let mean = values[null..].iter().sum::<f64>() / (values.len() - null) as f64;
        self.deviation = values[null..]
            .iter()
            .fold(self.deviation, |most, value| most.max((value / mean - 1.0).abs()));
        let factor = |j: usize| {
            if j < null { 1.0 } else { (values[j] / mean).powf(-0.5 / modes.len() as f64) }
        };
        let root = Mat::from_fn(values.len(), values.len(), |i, j| vectors[(i, j)] * factor(j));
        self.array = transformed(
            &self.array,
            &modes.iter().map(|&mode| (mode, root.clone())).collect::<Vec<_>>(),
        )?;
        self.transformations
            .iter_mut()
            .filter(|(mode, _)| modes.contains(mode))
            .for_each(|(_, own)| *own = &*own * &root);
        Ok(())
    }
}

pub(super) fn orthonormal_form(
    array: &Array,
    modes: &[Mode],
    pair: Option<[Mode; 2]>,
) -> Result<Simple, TheoryError> {
    // The last eigenvectors are those of what is left of the error, so that must stay well above rounding.
    const TOLERANCE: f64 = 1e-9;
    const MOST_WORK: usize = 1_000_000_000;
    let work =
        array.values().len() * modes.iter().map(|mode| array.shape()[mode.index()]).sum::<usize>();
    let sweeps = (MOST_WORK / work.max(1)).clamp(10, 5000);
    let mut balanced = Balanced::new(array, modes, pair, 0, 0.0)?;
    // Settling the two longest modes first aligns the bases with any structure that the format has.
    let mut longest = modes.to_vec();
    longest.sort_by_key(|mode| std::cmp::Reverse(array.shape()[mode.index()]));
    for modes in [&longest[..longest.len().min(2)], modes] {
        balanced.sweep(modes, pair, sweeps, TOLERANCE)?;
    }
    let Balanced { transformations, deviation, .. } = balanced;
    let simple = Simple::checked(
        Method::Orthonormal,
        array,
        transformed(array, &transformations)?,
        transformations,
        pair,
    )?;
    Ok(Simple {
        shortfall: (deviation > TOLERANCE).then_some(deviation),
        ..simple.ok_or(polyad_linalg::LinalgError::Singular)?
    })
}
