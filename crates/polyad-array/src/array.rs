//! The array type and its memory layout.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use crate::{ArrayError, Cell, Mode};

/// Which index varies fastest in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    /// The last, as in NumPy.
    C,
    /// The first, as in MATLAB and R.
    Fortran,
}

impl Order {
    /// Returns the places of `count` modes, from the fastest in memory to the slowest.
    pub fn fastest_first(self, count: usize) -> impl DoubleEndedIterator<Item = usize> + Clone {
        (0..count).map(move |step| if self == Self::C { count - 1 - step } else { step })
    }
}

/// An array of `f64` with any number of modes, none of them empty. NaN marks a missing cell.
///
/// It borrows its values or owns them, and copies borrowed values only when they are changed. Two arrays
/// are equal if their cells are, whatever their memory order; missing equals missing.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "crate::stored::StoredArray", into = "crate::stored::StoredArray")]
pub struct ArrayView<'a> {
    values: Cow<'a, [f64]>,
    shape: Vec<usize>,
    order: Order,
}

/// An array that borrows nothing. It can be passed wherever an [`ArrayView`] is wanted.
pub type Array = ArrayView<'static>;

/// An array's memory as seen from one mode: `outer` blocks, each of `levels` runs of `inner` values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Lanes {
    /// The length of a run: the product of the faster modes.
    pub inner: usize,
    /// The length of the mode.
    pub levels: usize,
    /// The number of blocks: the product of the slower modes.
    pub outer: usize,
}

impl Lanes {
    /// Returns the length of a block.
    pub fn block(self) -> usize {
        self.inner * self.levels
    }
}

/// Returns the number of cells of an array of this shape.
///
/// # Errors
///
/// If there are no modes or too many, a mode is empty, or the count is above [`Array::MAX_CELLS`].
pub fn cell_count(shape: &[usize]) -> Result<usize, ArrayError> {
    if !(1..=Mode::LIMIT).contains(&shape.len()) {
        return Err(ArrayError::ModeCount(shape.len()));
    }
    if let Some(empty) = shape.iter().position(|&levels| levels == 0) {
        return Err(ArrayError::EmptyMode(Mode::new(empty)));
    }
    shape
        .iter()
        .try_fold(1_usize, |cells, &levels| cells.checked_mul(levels))
        .filter(|&cells| cells as u64 <= Array::MAX_CELLS)
        .ok_or_else(|| ArrayError::TooLarge(shape.into()))
}

impl Array {
    /// The most cells of one array, which then takes 128 GiB.
    pub const MAX_CELLS: u64 = 1 << 34;

    /// Takes `values` as the cells of an array.
    ///
    /// # Errors
    ///
    /// If the shape is invalid (see [`cell_count`]) or the values do not fill it.
    pub fn new(values: Vec<f64>, shape: &[usize], order: Order) -> Result<Self, ArrayError> {
        Self::checked(values.into(), shape, order)
    }

    /// Returns an array of zeros.
    ///
    /// # Errors
    ///
    /// If the shape is invalid or there is no memory for it.
    pub fn zeros(shape: &[usize], order: Order) -> Result<Self, ArrayError> {
        let values = bytemuck::allocation::try_zeroed_vec(cell_count(shape)?)
            .map_err(|()| ArrayError::TooLarge(shape.into()))?;
        Self::new(values, shape, order)
    }

    /// Returns the C-ordered array whose cell at each index is `cell(index)`.
    ///
    /// # Errors
    ///
    /// As for [`zeros`](Self::zeros).
    pub fn from_fn(
        shape: &[usize],
        mut cell: impl FnMut(&[usize]) -> f64,
    ) -> Result<Self, ArrayError> {
        let mut array = Self::zeros(shape, Order::C)?;
        let mut index = vec![0; shape.len()];
        for value in array.values_mut() {
            *value = cell(&index);
            for (level, &levels) in index.iter_mut().zip(shape).rev() {
                *level += 1;
                if *level < levels {
                    break;
                }
                *level = 0;
            }
        }
        Ok(array)
    }
}

impl<'a> ArrayView<'a> {
    /// Views `values` as an array, without copying them.
    ///
    /// # Errors
    ///
    /// If the shape is invalid (see [`cell_count`]) or the values do not fill it.
    pub fn borrowed(values: &'a [f64], shape: &[usize], order: Order) -> Result<Self, ArrayError> {
        Self::checked(values.into(), shape, order)
    }

    fn checked(values: Cow<'a, [f64]>, shape: &[usize], order: Order) -> Result<Self, ArrayError> {
        if cell_count(shape)? != values.len() {
            return Err(ArrayError::ValueCount { shape: shape.into(), found: values.len() });
        }
        Ok(Self { values, shape: shape.to_vec(), order })
    }

    /// Returns a view of the same values.
    pub fn view(&self) -> ArrayView<'_> {
        ArrayView { values: self.values().into(), shape: self.shape.clone(), order: self.order }
    }

    /// Returns an array that owns its values, copying them if they were borrowed.
    pub fn into_owned(self) -> Array {
        Array { values: self.values.into_owned().into(), shape: self.shape, order: self.order }
    }

    /// Returns the cells in memory order, copying them if they were borrowed.
    pub fn into_values(self) -> Vec<f64> {
        self.values.into_owned()
    }

    /// Reads the same memory in another order, which moves the cells.
    pub(crate) fn reinterpreted(self, order: Order) -> Self {
        Self { order, ..self }
    }

    /// Returns the length of each mode.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// Returns the number of modes.
    pub fn modes(&self) -> usize {
        self.shape.len()
    }

    /// Returns the memory order of [`values`](Self::values).
    pub fn order(&self) -> Order {
        self.order
    }

    /// Returns the cells in memory order.
    pub fn values(&self) -> &[f64] {
        &self.values
    }

    /// Returns the cells for changing. Borrowed values are copied first.
    pub fn values_mut(&mut self) -> &mut [f64] {
        self.values.to_mut()
    }

    /// Returns the distance in memory between neighbouring levels of each mode.
    pub fn strides(&self) -> Vec<usize> {
        let mut strides = vec![0; self.modes()];
        let mut stride = 1;
        for mode in self.order.fastest_first(self.modes()) {
            strides[mode] = stride;
            stride *= self.shape[mode];
        }
        strides
    }

    /// Returns how the memory is laid out around `mode`.
    ///
    /// # Errors
    ///
    /// If there is no such mode.
    pub fn lanes(&self, mode: Mode) -> Result<Lanes, ArrayError> {
        let place = mode.within(self.modes())?;
        let before = self.shape[..place].iter().product();
        let after = self.shape[place + 1..].iter().product();
        let (inner, outer) = if self.order == Order::C { (after, before) } else { (before, after) };
        Ok(Lanes { inner, levels: self.shape[place], outer })
    }

    fn offset(&self, index: &[usize]) -> Option<usize> {
        let inside =
            index.len() == self.modes() && index.iter().zip(&self.shape).all(|(i, n)| i < n);
        let slowest_first = self.order.fastest_first(self.modes()).rev();
        inside
            .then(|| slowest_first.fold(0, |offset, mode| offset * self.shape[mode] + index[mode]))
    }

    /// Returns the cell at `index`, if there is one.
    pub fn get(&self, index: &[usize]) -> Option<f64> {
        Some(self.values[self.offset(index)?])
    }

    /// Returns the cell at `index` for changing, if there is one.
    pub fn get_mut(&mut self, index: &[usize]) -> Option<&mut f64> {
        let offset = self.offset(index)?;
        Some(&mut self.values_mut()[offset])
    }

    /// Returns the place of the value at `offset` in memory, for a message.
    pub fn cell_at(&self, offset: usize) -> Cell {
        let strides = self.strides();
        strides.iter().zip(&self.shape).map(|(stride, levels)| offset / stride % levels).collect()
    }

    /// Returns an array of the same shape and order, with `change` applied to every cell.
    pub fn map(&self, change: impl FnMut(f64) -> f64) -> Array {
        let values = self.values.iter().copied().map(change).collect();
        Array { values, shape: self.shape.clone(), order: self.order }
    }

    /// Returns a zero array that is like this one, but has `levels` levels in `mode`.
    ///
    /// # Errors
    ///
    /// If there is no such mode, or the new shape is invalid.
    pub fn zeros_with(&self, mode: Mode, levels: usize) -> Result<Array, ArrayError> {
        let mut shape = self.shape.clone();
        shape[mode.within(self.modes())?] = levels;
        Array::zeros(&shape, self.order)
    }

    /// Marks as missing every cell where `keep` is zero.
    ///
    /// # Errors
    ///
    /// If `keep` has another shape.
    pub fn mask(&mut self, keep: &ArrayView<'_>) -> Result<(), ArrayError> {
        ArrayError::require_shape("the weights or mask", &self.shape, &keep.shape)?;
        let keep = keep.in_order(self.order);
        for (offset, _) in keep.values().iter().enumerate().filter(|(_, keep)| **keep == 0.0) {
            if !self.values[offset].is_nan() {
                self.values_mut()[offset] = f64::NAN;
            }
        }
        Ok(())
    }

    /// Returns the largest cell of an array of weights.
    ///
    /// # Errors
    ///
    /// If a cell is negative or not finite.
    pub fn largest_weight(&self) -> Result<f64, ArrayError> {
        match self.values.iter().position(|w| !(w.is_finite() && *w >= 0.0)) {
            Some(at) => {
                Err(ArrayError::InvalidWeight { cell: self.cell_at(at), weight: self.values[at] })
            }
            None => self.magnitude(),
        }
    }

    /// Returns the number of missing cells.
    pub fn missing_count(&self) -> usize {
        self.values.iter().filter(|value| value.is_nan()).count()
    }

    /// Returns whether no cell is missing.
    pub fn is_complete(&self) -> bool {
        !polyad_linalg::kernel::sum_of_squares(&self.values).is_nan()
    }

    /// Returns the sum of squares of the observed cells.
    pub fn sum_of_squares(&self) -> f64 {
        match polyad_linalg::kernel::sum_of_squares(&self.values) {
            total if total.is_nan() => self.values.iter().map(|x| (x * x).max(0.0)).sum(),
            total => total,
        }
    }

    /// Returns the largest absolute value of an observed cell, or 0 if there is none.
    ///
    /// # Errors
    ///
    /// If a cell is infinite.
    pub fn magnitude(&self) -> Result<f64, ArrayError> {
        let largest = polyad_linalg::kernel::fold_pairs(
            &self.values,
            &self.values,
            |x, _| x.abs(),
            |a, b| if b > a { b } else { a },
        );
        if largest.is_finite() {
            return Ok(largest);
        }
        let offset = self.values.iter().take_while(|x| !x.is_infinite()).count();
        Err(ArrayError::Infinite(self.cell_at(offset)))
    }
}

impl PartialEq for ArrayView<'_> {
    fn eq(&self, other: &Self) -> bool {
        let same = |(a, b): (&f64, &f64)| a == b || (a.is_nan() && b.is_nan());
        self.shape == other.shape
            && other.in_order(self.order).values().iter().zip(self.values()).all(same)
    }
}
