//! An array as a matrix that is free to view: its fast modes down the rows, its slow ones across.

use polyad_linalg::Mat;
use polyad_linalg::kernel::extend_kronecker;

use crate::{CpModel, Mode, Order};

/// The modes of the rows and of the columns, each from the fastest in memory to the slowest.
#[derive(Clone, Debug)]
pub(super) struct Halves {
    pub(super) modes: [Vec<Mode>; 2],
    pub(super) sizes: [usize; 2],
}

impl Halves {
    /// Cuts where the matrix is most nearly square, which makes the products of either half smallest.
    pub(super) fn new(shape: &[usize], order: Order) -> Self {
        let modes: Vec<_> = order.fastest_first(shape.len()).map(Mode::new).collect();
        let size = |modes: &[Mode]| modes.iter().map(|mode| shape[mode.index()]).product::<usize>();
        let cuts = (1..shape.len()).rev();
        let cut = cuts.min_by_key(|&cut| size(&modes[..cut]) + size(&modes[cut..])).unwrap_or(1);
        let (rows, columns) = modes.split_at(cut);
        Self { modes: [rows.to_vec(), columns.to_vec()], sizes: [size(rows), size(columns)] }
    }

    /// Returns the Khatri-Rao products `P` and `Q` of the two halves, so that the model is `P Qᵀ`.
    pub(super) fn khatri_rao(&self, model: &CpModel) -> [Mat<f64>; 2] {
        [0, 1].map(|half| {
            let mut product = Mat::zeros(self.sizes[half], model.rank());
            write_khatri_rao(&mut product, model, &self.modes[half]);
            product
        })
    }
}

/// Writes the Khatri-Rao product of the loadings of `modes`, the first fastest, into the top of `out`.
pub(super) fn write_khatri_rao(out: &mut Mat<f64>, model: &CpModel, modes: &[Mode]) {
    let Some((&first, slower)) = modes.split_first() else {
        return out.row_mut(0).fill(1.0);
    };
    let mut filled = model.levels(first);
    for (r, column) in model.columns(first).enumerate() {
        out.col_as_slice_mut(r)[..filled].copy_from_slice(column);
    }
    for &mode in slower {
        for (r, column) in model.columns(mode).enumerate() {
            extend_kronecker(out.col_as_slice_mut(r), filled, column);
        }
        filled *= model.levels(mode);
    }
}
