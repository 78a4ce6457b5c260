//! The sweep, on a vector of starts.

use std::array::from_fn;

use polyad_array::{ArrayView, CpModel};
use polyad_search::{Outcome, Stopping, Termination};
use pulp::{Arch, Simd, WithSimd};

/// A pivot below this share of its diagonal entry belongs to a dependent component, which is set to zero.
const DEPENDENT: f64 = 1e-14;

/// `cells` are in C order. A rank without a kernel of its own is padded with zero components, which change no bit.
pub(super) fn run(
    arch: Arch,
    cells: &ArrayView<'_>,
    starts: &[CpModel],
    stopping: Stopping,
) -> Vec<Outcome<CpModel>> {
    match starts.first().map_or(1, CpModel::rank) {
        1 => arch.dispatch(Batch::<1> { cells, starts, stopping }),
        2 => arch.dispatch(Batch::<2> { cells, starts, stopping }),
        3 => arch.dispatch(Batch::<3> { cells, starts, stopping }),
        4 => arch.dispatch(Batch::<4> { cells, starts, stopping }),
        5..=7 => arch.dispatch(Batch::<7> { cells, starts, stopping }),
        _ => arch.dispatch(Batch::<{ super::TinyCp::MAX_RANK }> { cells, starts, stopping }),
    }
}

struct Batch<'a, const R: usize> {
    cells: &'a ArrayView<'a>,
    starts: &'a [CpModel],
    stopping: Stopping,
}

/// A level's loadings, for every lane.
type Row<S, const R: usize> = [<S as Simd>::f64s; R];

/// The start that a lane is working on.
#[derive(Clone, Copy)]
struct Tenant {
    start: usize,
    sweeps: usize,
    loss: f64,
}

impl<const R: usize> WithSimd for Batch<'_, R> {
    type Output = Vec<Outcome<CpModel>>;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Self::Output {
        let Self { cells, starts, stopping } = self;
        let mut sweeper = Sweeper::<S, R>::new(simd, cells);
        let mut ends: Vec<_> =
            starts.iter().map(|start| Outcome::direct(start.clone(), f64::INFINITY)).collect();
        let (mut waiting, mut tenants) = (0..starts.len(), vec![None::<Tenant>; S::F64_LANES]);
        let mut vacancy = true;
        loop {
            if std::mem::take(&mut vacancy) {
                for ((lane, tenant), start) in tenants
                    .iter_mut()
                    .enumerate()
                    .filter(|(_, tenant)| tenant.is_none())
                    .zip(&mut waiting)
                {
                    sweeper.exchange(lane, &mut ends[start].point, |own, given| *own = *given);
                    *tenant = Some(Tenant { start, sweeps: 0, loss: f64::INFINITY });
                }
                if tenants.iter().all(Option::is_none) {
                    return ends;
                }
                sweeper.refresh_grams();
            }
            let losses = [sweeper.sweep()];
            for (lane, (place, &loss)) in
                tenants.iter_mut().zip(bytemuck::cast_slice::<_, f64>(&losses)).enumerate()
            {
                let Some(tenant) = place else { continue };
                let falling = tenant.loss - loss > stopping.relative * loss + stopping.absolute;
                (tenant.sweeps, tenant.loss) = (tenant.sweeps + 1, loss);
                if !falling || tenant.sweeps == stopping.max_iterations {
                    let end = &mut ends[tenant.start];
                    sweeper.exchange(lane, &mut end.point, |own, out| *out = *own);
                    (end.loss, end.iterations) = (loss, tenant.sweeps);
                    end.termination =
                        if falling { Termination::IterationLimit } else { Termination::Converged };
                    (*place, vacancy) = (None, true);
                }
            }
        }
    }
}

struct Sweeper<'a, S: Simd, const R: usize> {
    simd: S,
    cells: &'a [f64],
    factors: [Vec<Row<S, R>>; 3],
    /// The lower triangles of the Gram matrices.
    grams: [[Row<S, R>; R]; 3],
    /// Per level of A and of B, first the array contracted with C, and then the product of their rows.
    pairs: Vec<Row<S, R>>,
}

impl<'a, S: Simd, const R: usize> Sweeper<'a, S, R> {
    #[inline(always)]
    fn new(simd: S, cells: &'a ArrayView<'_>) -> Self {
        let (zero, shape) = ([simd.splat_f64s(0.0); R], cells.shape());
        Self {
            simd,
            cells: cells.values(),
            factors: from_fn(|mode| vec![zero; shape[mode]]),
            grams: [[zero; R]; 3],
            pairs: vec![zero; shape[0] * shape[1]],
        }
    }

    /// Calls `copy` on each loading of a lane and its counterpart in `model`.
    fn exchange(&mut self, lane: usize, model: &mut CpModel, copy: impl Fn(&mut f64, &mut f64)) {
        for (mode, rows) in model.modes().zip(&mut self.factors) {
            for (r, column) in model.columns_mut(mode).enumerate() {
                rows.iter_mut().zip(column).for_each(|(row, x)| {
                    copy(&mut bytemuck::cast_slice_mut(&mut row[r..=r])[lane], x)
                });
            }
        }
    }

    #[inline(always)]
    fn refresh_grams(&mut self) {
        for mode in 0..3 {
            self.grams[mode] = gram(self.simd, &self.factors[mode]);
        }
    }

    /// Updates A, B and C in turn, and returns the losses.
    #[inline(always)]
    fn sweep(&mut self) -> S::f64s {
        let Self { simd, cells, factors: [a, b, c], grams, pairs } = self;
        let (simd, zero) = (*simd, [simd.splat_f64s(0.0); R]);
        let (width, depth) = (b.len(), c.len());

        let factor = Factor::new(simd, &grams[1], &grams[2]);
        for (pair, fibre) in pairs.iter_mut().zip(cells.chunks_exact(depth)) {
            let mut sum = zero;
            for (&x, row) in fibre.iter().zip(&*c) {
                add_product(simd, &mut sum, &[simd.splat_f64s(x); R], row);
            }
            *pair = sum;
        }
        for (own, pairs) in a.iter_mut().zip(pairs.chunks_exact(width)) {
            let mut sum = zero;
            for (pair, row) in pairs.iter().zip(&*b) {
                add_product(simd, &mut sum, pair, row);
            }
            *own = factor.solve(simd, sum);
        }
        grams[0] = gram(simd, a);

        let factor = Factor::new(simd, &grams[0], &grams[2]);
        for (j, own) in b.iter_mut().enumerate() {
            let mut sum = zero;
            for (i, row) in a.iter().enumerate() {
                add_product(simd, &mut sum, &pairs[i * width + j], row);
            }
            *own = factor.solve(simd, sum);
        }
        grams[1] = gram(simd, b);

        let factor = Factor::new(simd, &grams[0], &grams[1]);
        for (pairs, first) in pairs.chunks_exact_mut(width).zip(&*a) {
            for (pair, second) in pairs.iter_mut().zip(&*b) {
                *pair = zero;
                add_product(simd, pair, first, second);
            }
        }
        let mut loss = simd.splat_f64s(0.0);
        for (k, own) in c.iter_mut().enumerate() {
            let mut sum = zero;
            for (n, pair) in pairs.iter().enumerate() {
                add_product(simd, &mut sum, &[simd.splat_f64s(cells[n * depth + k]); R], pair);
            }
            *own = factor.solve(simd, sum);
            // From the residuals, since the usual expansion of the square cancels as components diverge.
            let mut part = simd.splat_f64s(0.0);
            for (n, pair) in pairs.iter().enumerate() {
                let mut residual = simd.splat_f64s(-cells[n * depth + k]);
                for r in 0..R {
                    residual = simd.mul_add_f64s(pair[r], own[r], residual);
                }
                part = simd.mul_add_f64s(residual, residual, part);
            }
            loss = simd.add_f64s(loss, part);
        }
        grams[2] = gram(simd, c);
        loss
    }
}

#[inline(always)]
fn add_product<S: Simd, const R: usize>(
    simd: S,
    sum: &mut Row<S, R>,
    x: &Row<S, R>,
    y: &Row<S, R>,
) {
    for r in 0..R {
        sum[r] = simd.mul_add_f64s(x[r], y[r], sum[r]);
    }
}

#[inline(always)]
fn gram<S: Simd, const R: usize>(simd: S, rows: &[Row<S, R>]) -> [Row<S, R>; R] {
    let mut gram = [[simd.splat_f64s(0.0); R]; R];
    for row in rows {
        for r in 0..R {
            for s in 0..R {
                if s <= r {
                    gram[r][s] = simd.mul_add_f64s(row[r], row[s], gram[r][s]);
                }
            }
        }
    }
    gram
}

/// `L D Lᵀ` of the elementwise product of two Gram matrices: `-L` below the diagonal, and `D⁻¹` on it.
struct Factor<S: Simd, const R: usize>([Row<S, R>; R]);

impl<S: Simd, const R: usize> Factor<S, R> {
    #[inline(always)]
    fn new(simd: S, first: &[Row<S, R>; R], second: &[Row<S, R>; R]) -> Self {
        let zero = simd.splat_f64s(0.0);
        let mut factor = [[zero; R]; R];
        for r in 0..R {
            let mut scaled = [zero; R];
            for s in (0..R).filter(|&s| s <= r) {
                let whole = simd.mul_f64s(first[r][s], second[r][s]);
                scaled[s] = whole;
                for t in 0..s {
                    scaled[s] = simd.mul_add_f64s(factor[s][t], scaled[t], scaled[s]);
                }
                factor[r][s] = if s < r {
                    simd.mul_f64s(simd.neg_f64s(scaled[s]), factor[s][s])
                } else {
                    let sound = simd.greater_than_f64s(
                        scaled[s],
                        simd.mul_f64s(simd.splat_f64s(DEPENDENT), whole),
                    );
                    simd.select_f64s(sound, simd.div_f64s(simd.splat_f64s(1.0), scaled[s]), zero)
                };
            }
        }
        Self(factor)
    }

    #[inline(always)]
    fn solve(&self, simd: S, mut x: Row<S, R>) -> Row<S, R> {
        for r in 0..R {
            for s in 0..r {
                x[r] = simd.mul_add_f64s(self.0[r][s], x[s], x[r]);
            }
        }
        for r in (0..R).rev() {
            x[r] = simd.mul_f64s(x[r], self.0[r][r]);
            for s in r + 1..R {
                x[r] = simd.mul_add_f64s(self.0[s][r], x[s], x[r]);
            }
        }
        x
    }
}

#[cfg(test)]
mod tests {
    use polyad_array::random::normal_array;
    use polyad_search::random_stream;

    use super::*;
    use crate::{FitError, TinyCp};

    #[test]
    fn one_lane_gives_the_same_bits_as_many() -> Result<(), FitError> {
        let random = &mut random_stream(1, 0);
        for rank in [1, 3, 5, 8] {
            let array = normal_array(random, &[5, 4, 3])?;
            let starts = (0..11)
                .map(|_| TinyCp::orthonormal_start(random, array.shape(), rank))
                .collect::<Result<Vec<_>, _>>()?;
            let stopping = Stopping::relative(1e-5).max_iterations(200);
            let [narrow, wide] =
                [Arch::Scalar, Arch::new()].map(|arch| run(arch, &array, &starts, stopping));
            assert!(
                narrow
                    .iter()
                    .zip(&wide)
                    .all(|(a, b)| (&a.point, a.loss, a.iterations)
                        == (&b.point, b.loss, b.iterations))
            );
        }
        Ok(())
    }
}
