//! Slices, fibres, unfoldings and other copies of cells (Tendeiro 2010, section 1.8).

use polyad_linalg::{Mat, MatRef, vectorize};

use crate::{Array, ArrayError, ArrayView, Level, Mode, Order};

impl Array {
    /// Copies an array out of memory with any strides: cell `i` is `values[first + Σ i[n] strides[n]]`.
    ///
    /// # Errors
    ///
    /// If the shape is invalid, or the strides do not match it or reach outside `values`.
    pub fn from_strided(
        values: &[f64],
        first: usize,
        shape: &[usize],
        strides: &[isize],
        order: Order,
    ) -> Result<Self, ArrayError> {
        let mut array = Self::zeros(shape, order)?;
        let spans = shape.iter().zip(strides).map(|(&n, &stride)| (n as i128 - 1) * stride as i128);
        let lowest = first as i128 + spans.clone().filter(|span| *span < 0).sum::<i128>();
        let highest = first as i128 + spans.filter(|span| *span > 0).sum::<i128>();
        if strides.len() != shape.len() || lowest < 0 || highest >= values.len() as i128 {
            return Err(ArrayError::Strides);
        }
        let slowest_first: Vec<_> =
            order.fastest_first(shape.len()).rev().map(|n| (shape[n], strides[n])).collect();
        gather(array.values_mut(), values, first, &slowest_first);
        Ok(array)
    }

    /// Returns a matrix as an array of two modes.
    ///
    /// # Errors
    ///
    /// If it is empty.
    pub fn from_matrix(matrix: MatRef<'_, f64>) -> Result<Self, ArrayError> {
        Self::new(vectorize(matrix), &[matrix.nrows(), matrix.ncols()], Order::Fortran)
    }

    /// Undoes [`unfold`](ArrayView::unfold).
    ///
    /// # Errors
    ///
    /// If `matrix` is not the size of that unfolding of an array of this shape.
    pub fn fold(matrix: MatRef<'_, f64>, mode: Mode, shape: &[usize]) -> Result<Self, ArrayError> {
        let (modes, place) = (shape.len(), mode.within(shape.len())?);
        let size = [shape[place], crate::cell_count(shape)? / shape[place]];
        ArrayError::require_shape("the unfolding", &size, &[matrix.nrows(), matrix.ncols()])?;
        let mut rotated = shape.to_vec();
        rotated.rotate_left(place);
        Self::new(vectorize(matrix), &rotated, Order::Fortran)?
            .permute(&cycle(modes - place, modes))
    }
}

impl ArrayView<'_> {
    /// Returns the same array in the given memory order, copying only if it is in the other.
    pub fn in_order(&self, order: Order) -> ArrayView<'_> {
        if order == self.order() {
            return self.view();
        }
        let (shape, strides) = (self.shape(), self.strides());
        let slowest_first: Vec<_> = order
            .fastest_first(shape.len())
            .rev()
            .map(|n| (shape[n], strides[n] as isize))
            .collect();
        let mut copy = self.map(|_| 0.0).reinterpreted(order);
        gather(copy.values_mut(), self.values(), 0, &slowest_first);
        copy
    }

    /// Copies the cells that are reached from offset `first` by running through `modes`.
    fn copy_modes(&self, first: usize, modes: &[Mode], order: Order) -> Result<Array, ArrayError> {
        let all = self.strides();
        let (shape, strides): (Vec<_>, Vec<_>) = modes
            .iter()
            .map(|mode| (self.shape()[mode.index()], all[mode.index()] as isize))
            .unzip();
        Array::from_strided(self.values(), first, &shape, &strides, order)
    }

    fn level_offset(&self, mode: Mode, level: usize) -> Result<usize, ArrayError> {
        let lanes = self.lanes(mode)?;
        if level >= lanes.levels {
            return Err(ArrayError::NoSuchLevel(Level::new(mode, level)));
        }
        Ok(level * lanes.inner)
    }

    fn modes_but(&self, mode: Mode) -> Vec<Mode> {
        Mode::all(self.modes()).filter(|&other| other != mode).collect()
    }

    /// Returns the array whose mode `n` is mode `modes[n]` of this one.
    ///
    /// # Errors
    ///
    /// If `modes` does not name each mode once.
    pub fn permute(&self, modes: &[Mode]) -> Result<Array, ArrayError> {
        if modes.len() != self.modes() || !Mode::all(self.modes()).all(|m| modes.contains(&m)) {
            return Err(ArrayError::NotAPermutation);
        }
        self.copy_modes(0, modes, self.order())
    }

    /// Returns the same cells with a further mode, of one level, in the place of `mode`.
    ///
    /// # Errors
    ///
    /// If that place is past the end.
    pub fn with_mode(&self, mode: Mode) -> Result<Array, ArrayError> {
        let mut shape = self.shape().to_vec();
        shape.insert(mode.within(self.modes() + 1)?, 1);
        Array::new(self.values().to_vec(), &shape, self.order())
    }

    /// Returns the slice at one level of `mode`: an array of the other modes.
    ///
    /// # Errors
    ///
    /// If there is no such mode or level, or no other mode.
    pub fn slice(&self, mode: Mode, level: usize) -> Result<Array, ArrayError> {
        self.copy_modes(self.level_offset(mode, level)?, &self.modes_but(mode), self.order())
    }

    /// Returns the fibre that runs along `mode`, at the levels `at` of the other modes.
    ///
    /// # Errors
    ///
    /// If there is no such mode, or `at` does not hold a level of each other mode.
    pub fn fibre(&self, mode: Mode, at: &[usize]) -> Result<Vec<f64>, ArrayError> {
        let lanes = self.lanes(mode)?;
        ArrayError::require_shape("the number of levels named", &[self.modes() - 1], &[at.len()])?;
        let offsets =
            self.modes_but(mode).into_iter().zip(at).map(|(m, &i)| self.level_offset(m, i));
        let first = offsets.sum::<Result<usize, _>>()?;
        Ok(self.values()[first..].iter().step_by(lanes.inner).take(lanes.levels).copied().collect())
    }

    /// Returns the array of the given levels of `mode`, in that order. Levels may repeat.
    ///
    /// # Errors
    ///
    /// If there is no such mode or level, or `levels` is empty.
    pub fn select(&self, mode: Mode, levels: &[usize]) -> Result<Array, ArrayError> {
        let lanes = self.lanes(mode)?;
        let offsets: Vec<_> =
            levels.iter().map(|&level| self.level_offset(mode, level)).collect::<Result<_, _>>()?;
        let mut selected = self.zeros_with(mode, levels.len())?;
        let runs = self
            .values()
            .chunks_exact(lanes.block())
            .flat_map(|block| offsets.iter().map(move |&offset| &block[offset..][..lanes.inner]));
        for (to, from) in selected.values_mut().chunks_exact_mut(lanes.inner).zip(runs) {
            to.copy_from_slice(from);
        }
        Ok(selected)
    }

    /// Returns the matrix with a row per level of `mode`. The other modes follow in cyclic order, the
    /// first fastest: for three modes, `I x JK`, `J x KI` and `K x IJ`. So `X_A = A G_A (C ⊗ B)ᵀ`.
    ///
    /// # Errors
    ///
    /// If there is no such mode.
    pub fn unfold(&self, mode: Mode) -> Result<Mat<f64>, ArrayError> {
        let rows = self.lanes(mode)?.levels;
        let cells = self.copy_modes(0, &cycle(mode.index(), self.modes()), Order::Fortran)?;
        let columns = cells.values().len() / rows;
        Ok(MatRef::from_column_major_slice(cells.values(), rows, columns).to_owned())
    }
}

fn cycle(first: usize, modes: usize) -> Vec<Mode> {
    (0..modes).map(|step| Mode::new((first + step) % modes)).collect()
}

/// Fills `out` by nested loops over `(length, stride)` pairs, the last innermost.
fn gather(out: &mut [f64], values: &[f64], first: usize, loops: &[(usize, isize)]) {
    let [(length, stride), inner @ ..] = loops else { return };
    let offsets = (0..*length as isize).map(|i| first.wrapping_add_signed(i * stride));
    if inner.is_empty() {
        out.iter_mut().zip(offsets).for_each(|(to, offset)| *to = values[offset]);
    } else {
        let parts = out.chunks_exact_mut(out.len() / length);
        parts.zip(offsets).for_each(|(part, offset)| gather(part, values, offset, inner));
    }
}
