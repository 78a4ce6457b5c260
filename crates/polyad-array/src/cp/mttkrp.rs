//! The matricised array times a Khatri-Rao product: the right-hand sides of every CP update.

use polyad_linalg::kernel::{contract_ends, multiply};
use polyad_linalg::{Mat, MatRef};

use super::halves::{Halves, write_khatri_rao};
use crate::{ArrayError, ArrayView, CpModel, Mode};

/// Contracts an array with the loadings of all modes but one. For mode A of three:
///
/// ```text
/// m[i,r] = Σⱼₖ x[i,j,k] b[j,r] c[k,r]
/// ```
///
/// The modes are cut into two halves. One pass over the array contracts the far half, and that result
/// serves every mode of the near half for as long as the far loadings stay the same. So a sweep over all
/// modes makes two passes, however many modes there are, and the array is never copied.
///
/// # References
///
/// Phan, Tichavský & Cichocki (2013), *IEEE Trans. Signal Process.* 61(19), 4834–4846.
#[derive(Clone, Debug)]
pub struct Mttkrp<'a> {
    array: &'a ArrayView<'a>,
    halves: Halves,
    /// Per half, the array contracted with the other half.
    partial: [Mat<f64>; 2],
    /// Per half, the loadings of the other half that `partial` was made from.
    made_from: [Vec<f64>; 2],
    /// Room for Khatri-Rao products of the faster and of the slower modes of a half.
    scratch: [Mat<f64>; 2],
}

impl<'a> Mttkrp<'a> {
    /// Prepares to contract `array`, which must have no missing cells.
    pub fn new(array: &'a ArrayView<'a>) -> Self {
        Self {
            array,
            halves: Halves::new(array.shape(), array.order()),
            partial: [Mat::new(), Mat::new()],
            made_from: [Vec::new(), Vec::new()],
            scratch: [Mat::new(), Mat::new()],
        }
    }

    /// Writes the product for `mode` into `out`, column after column.
    ///
    /// # Errors
    ///
    /// If the model has another shape than the array, there is no such mode, or `out` does not have a
    /// place per loading of the mode.
    pub fn compute(
        &mut self,
        model: &CpModel,
        mode: Mode,
        out: &mut [f64],
    ) -> Result<(), ArrayError> {
        ArrayError::require_shape("the model", self.array.shape(), model.shape())?;
        let levels = model.shape()[mode.within(self.array.modes())?];
        ArrayError::require_shape("the output", &[levels * model.rank()], &[out.len()])?;
        let half = usize::from(!self.halves.modes[0].contains(&mode));
        self.contract_far_half(model, half);

        let near = &self.halves.modes[half];
        let place = near.iter().take_while(|&&other| other != mode).count();
        let (faster, slower) = (&near[..place], &near[place + 1..]);
        let [inner_scratch, outer_scratch] = &mut self.scratch;
        let inner = khatri_rao_of(inner_scratch, model, faster);
        let outer = khatri_rao_of(outer_scratch, model, slower);
        let partial = &self.partial[half];
        for (r, out) in out.chunks_exact_mut(levels).enumerate() {
            contract_ends(out, partial.col_as_slice(r), column(inner, r), column(outer, r));
        }
        Ok(())
    }

    fn contract_far_half(&mut self, model: &CpModel, half: usize) {
        let far = &self.halves.modes[1 - half];
        // The modes of a half are neighbours, so their loadings are one stretch of the parameters.
        let ends = far.iter().min().zip(far.iter().max());
        let span = ends.map_or(0..0, |(&low, &high)| model.span(low).start..model.span(high).end);
        let loadings = &model.parameters()[span];
        let partial = &mut self.partial[half];
        if partial.ncols() == model.rank() && self.made_from[half] == loadings {
            return;
        }
        self.made_from[half].clear();
        self.made_from[half].extend_from_slice(loadings);

        let [rows, columns] = self.halves.sizes;
        let matrix = MatRef::from_column_major_slice(self.array.values(), rows, columns);
        let matrix = if half == 0 { matrix } else { matrix.transpose() };
        partial.resize_with(matrix.nrows(), model.rank(), |_, _| 0.0);
        multiply(partial.as_mut(), matrix, khatri_rao_of(&mut self.scratch[0], model, far));
    }
}

/// Returns the Khatri-Rao product of the loadings of `modes`, using `scratch` if it must be formed.
fn khatri_rao_of<'a>(
    scratch: &'a mut Mat<f64>,
    model: &'a CpModel,
    modes: &[Mode],
) -> MatRef<'a, f64> {
    if let [only] = modes {
        return model.factor(*only);
    }
    let rows = modes.iter().map(|&mode| model.levels(mode)).product();
    if scratch.nrows() < rows || scratch.ncols() != model.rank() {
        *scratch = Mat::zeros(rows, model.rank());
    }
    write_khatri_rao(scratch, model, modes);
    scratch.subrows(0, rows)
}

/// Every matrix in this module is column-major.
#[inline(always)]
fn column(matrix: MatRef<'_, f64>, r: usize) -> &[f64] {
    matrix.col(r).try_as_col_major().map_or(&[], |column| column.as_slice())
}
