//! The joint plots of a three-way Tucker model (Kroonenberg 1983).

use polyad_array::{Mat, Mode, Table, leading_sign, missing_as_zero};
use polyad_linalg::{Svd, orthonormal_basis};

use crate::{AnalysisError, Model, Parameters};

impl Model {
    /// Returns, per component of the samples, the levels of the two other modes in one space: tables `joint_1_B`,
    /// `joint_1_C` and so on. The inner product of two rows is what that component adds to their cell, per unit of score.
    /// There are none unless the model is a Tucker model that reduces all of three modes.
    ///
    /// # Errors
    ///
    /// As for [`check`](Self::check).
    pub fn joint_plots(&self) -> Result<Vec<[Table; 2]>, AnalysisError> {
        self.check()?;
        let Parameters::Tucker(model) = &self.parameters else { return Ok(Vec::new()) };
        let others: Vec<_> = model.factors().filter(|(mode, _)| *mode != self.samples).collect();
        let (&[first, second], Some(scores), 3) =
            (&others[..], model.factor(self.samples), self.axes.len())
        else {
            return Ok(Vec::new());
        };
        let [left, right] = [first, second].map(|(_, own)| missing_as_zero(own));
        let bases = [orthonormal_basis(left.as_ref())?, orthonormal_basis(right.as_ref())?];
        // This balance gives the points of both modes the same mean square.
        let balance = (left.nrows() as f64 / right.nrows() as f64).powf(0.25);
        let unit = model.core().magnitude()?.max(f64::MIN_POSITIVE);
        let plot = |p: usize| {
            let slab = model.core().slice(self.samples, p)?.unfold(Mode::A)? / unit;
            let svd = Svd::thin(
                (bases[0].transpose() * &left * slab * (right.transpose() * &bases[1])).as_ref(),
            )?;
            let directions = [&bases[0] * &svd.u, &bases[1] * &svd.v];
            let table = |side: usize| {
                let ((mode, loadings), own) = ([first, second][side], &directions[side]);
                let size = |s: usize| {
                    svd.values[s].sqrt()
                        * unit.sqrt()
                        * leading_sign(directions[0].col_as_slice(s))
                        * [balance, balance.recip()][side]
                };
                let sizes: Vec<_> = (0..own.ncols()).map(size).collect();
                let points = Mat::from_fn(own.nrows(), own.ncols(), |i, s| {
                    own[(i, s)] * sizes[s] + 0.0 * loadings[(i, 0)]
                });
                let (axis, name) = (&self.axes[mode.index()], format!("joint_{}_{mode}", p + 1));
                Table::new(
                    name,
                    points.as_ref(),
                    axis.title(mode),
                    |i| axis.label(i),
                    |s| format!("dimension {}", s + 1),
                )
            };
            Ok([table(0), table(1)])
        };
        (0..scores.ncols()).map(plot).collect()
    }
}
