//! The shift operator of the paper's appendix.

use crate::{Array, ArrayError, ArrayView, Mode};

/// What a shift does at the ends of a vector.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ends {
    /// The vector is a long one. The result is a window on it, shorter by `margin` at each end, and no
    /// shift may exceed that.
    Sliding {
        /// The levels on either side of the unshifted window.
        margin: usize,
    },
    /// The result has the same length, and is missing where the shift brings in nothing.
    Shrinking,
    /// The vector goes on with zeros for ever. The result is longer by `margin` at each end, and no shift
    /// may exceed that.
    Unbounded {
        /// The levels added on either side.
        margin: usize,
    },
    /// What leaves at one end comes in at the other.
    Wrapping,
}

impl Ends {
    /// Returns the length of the result, and the position in the input of its first level.
    fn window(self, length: usize, by: f64) -> Result<(usize, f64), ArrayError> {
        let (levels, first, limit) = match self {
            Self::Sliding { margin } => {
                (length.saturating_sub(margin.saturating_mul(2)), margin as f64, margin as f64)
            }
            Self::Unbounded { margin } => {
                (length.saturating_add(margin.saturating_mul(2)), -(margin as f64), margin as f64)
            }
            Self::Shrinking | Self::Wrapping => (length, 0.0, 1e15),
        };
        if by.abs() <= limit {
            return Ok((levels, first + by));
        }
        Err(ArrayError::InvalidSetting(format!(
            "a shift of {by} is not within the margin of {limit}"
        )))
    }

    /// Evaluates the cubic through the four nearest values of `x`, which is exact at whole positions.
    fn value_at(self, x: impl Fn(usize) -> f64, length: usize, position: f64) -> f64 {
        let (open, last) =
            (matches!(self, Self::Unbounded { .. } | Self::Wrapping), length as f64 - 1.0);
        let node = |at: f64| match self {
            Self::Wrapping => x(at.rem_euclid(length as f64) as usize),
            _ if (0.0..=last).contains(&at) => x(at as usize),
            _ if open => 0.0,
            _ => f64::NAN,
        };
        if position.fract() == 0.0 || !(open || (0.0..=last).contains(&position)) {
            return node(position);
        }
        let count = if open { 4 } else { length.min(4) };
        let first = if open {
            position.floor() - 1.0
        } else {
            (position.floor() - 1.0).clamp(0.0, (length - count) as f64)
        };
        let nodes = || (0..count).map(|k| first + k as f64);
        let weight = |at: f64| {
            nodes()
                .filter(|&other| other != at)
                .map(|other| (position - other) / (at - other))
                .product::<f64>()
        };
        nodes().map(|at| weight(at) * node(at)).sum()
    }
}

/// Returns `y[i] = x[i + by]`. Between levels it interpolates by local cubics.
///
/// ```
/// use polyad_array::shift::{Ends, shift};
///
/// assert_eq!(shift(&[0.0, 0.0, 5.0, 1.0], 2.0, Ends::Wrapping)?, [5.0, 1.0, 0.0, 0.0]);
/// assert_eq!(shift(&[1.0, 2.0, 3.0, 4.0], 0.5, Ends::Sliding { margin: 1 })?, [2.5, 3.5]);
/// # Ok::<(), polyad_array::ArrayError>(())
/// ```
///
/// # Errors
///
/// If the shift is not finite or exceeds the margin, or `x` or the result is empty.
pub fn shift(x: &[f64], by: f64, ends: Ends) -> Result<Vec<f64>, ArrayError> {
    let array = ArrayView::borrowed(x, &[x.len()], crate::Order::C)?;
    Ok(array.shift(Mode::A, &Array::from_fn(&[1], |_| by)?, ends)?.into_values())
}

impl ArrayView<'_> {
    /// Shifts every fibre along `mode`. The array `by` has one level in `mode`, and in each other mode
    /// either one level or all. So it can hold one shift for the whole array, one per slab or column, or
    /// one per fibre.
    ///
    /// # Errors
    ///
    /// If `by` has another shape, and as for [`shift`].
    pub fn shift(&self, mode: Mode, by: &ArrayView<'_>, ends: Ends) -> Result<Array, ArrayError> {
        let (place, length) = (mode.within(self.modes())?, self.lanes(mode)?.levels);
        let shared = |n: usize| n == place || by.shape().get(n) == Some(&1);
        let expected: Vec<_> =
            (0..self.modes()).map(|n| if shared(n) { 1 } else { self.shape()[n] }).collect();
        ArrayError::require_shape("the shifts", &expected, by.shape())?;
        let windows: Vec<_> =
            by.values().iter().map(|&by| ends.window(length, by)).collect::<Result<_, _>>()?;
        let mut shape = self.shape().to_vec();
        shape[place] = windows[0].0;
        let (strides, shift_strides) = (self.strides(), by.strides());
        Array::from_fn(&shape, |index| {
            let offset = |strides: &[usize], skip: &dyn Fn(usize) -> bool| -> usize {
                (0..index.len()).filter(|&n| !skip(n)).map(|n| index[n] * strides[n]).sum()
            };
            let fibre = &self.values()[offset(&strides, &|n| n == place)..];
            let first = windows[offset(&shift_strides, &shared)].1;
            ends.value_at(
                |level| fibre[level * strides[place]],
                length,
                first + index[place] as f64,
            )
        })
    }

    /// Shifts along two modes at once, as images are shifted in their plane.
    ///
    /// # Errors
    ///
    /// As for [`shift`](Self::shift).
    pub fn shift_in_plane(
        &self,
        along: [(Mode, &ArrayView<'_>); 2],
        ends: Ends,
    ) -> Result<Array, ArrayError> {
        let [(first, by_first), (second, by_second)] = along;
        self.shift(first, by_first, ends)?.shift(second, by_second, ends)
    }
}
