//! The product of a large matrix that lies row by row with one of few columns, as in half of all passes over the data.
//!
//! A general product first copies such a matrix into panels, which costs as much as a thin product itself. This reads
//! it where it lies.

use faer::{ColRef, MatMut, MatRef};
use pulp::{Arch, Simd, WithSimd};

use super::load;

/// How much of the small matrix stays in the cache.
const STRETCH: usize = 768;

/// Three rows by this many columns of sums fit the sixteen registers of AVX2.
const WIDEST: usize = 4;

/// With more columns, fewer cells or shorter rows, the general product is as fast.
pub(super) fn suits(large: MatRef<'_, f64>, columns: usize) -> bool {
    let (rows, depth) = large.shape();
    let shortest = if columns <= WIDEST { 48 } else { 96 };
    large.col_stride() == 1
        && (2..=2 * WIDEST).contains(&columns)
        && rows >= 12
        && depth >= shortest
        && rows * depth >= 1 << 13
}

/// Adds `scale * large * small` to `out`.
pub(super) fn multiply_add(
    out: MatMut<'_, f64>,
    scale: f64,
    large: MatRef<'_, f64>,
    small: MatRef<'_, f64>,
) {
    let copy = (small.row_stride() != 1).then(|| small.to_owned());
    Arch::new().dispatch(Product {
        out,
        scale,
        large,
        small: copy.as_ref().map_or(small, |copy| copy.as_ref()),
    });
}

#[inline(always)]
fn cells(line: ColRef<'_, f64>) -> &[f64] {
    line.try_as_col_major().map_or(&[], |line| line.as_slice())
}

struct Product<'o, 'a> {
    out: MatMut<'o, f64>,
    scale: f64,
    large: MatRef<'a, f64>,
    small: MatRef<'a, f64>,
}

impl WithSimd for Product<'_, '_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(mut self, simd: S) {
        let (depth, columns) = self.small.shape();
        let group = columns.div_ceil(columns.div_ceil(WIDEST));
        for start in (0..depth).step_by(STRETCH) {
            for first in (0..columns).step_by(group) {
                let corner = [start, first];
                match group.min(columns - first) {
                    1 => self.add_block::<S, 1>(simd, corner),
                    2 => self.add_block::<S, 2>(simd, corner),
                    3 => self.add_block::<S, 3>(simd, corner),
                    _ => self.add_block::<S, WIDEST>(simd, corner),
                }
            }
        }
    }
}

impl Product<'_, '_> {
    /// Adds the part of a stretch of `N` columns of the small matrix, from this corner on.
    #[inline(always)]
    fn add_block<S: Simd, const N: usize>(&mut self, simd: S, [start, first]: [usize; 2]) {
        let depth = STRETCH.min(self.small.nrows() - start);
        let (large, small) =
            (self.large.subcols(start, depth), self.small.submatrix(start, first, depth, N));
        let (rows, packs) = (large.nrows(), depth / S::F64_LANES);
        let (mut columns, mut column_tails) = ([&[][..]; N], [simd.splat_f64s(0.0); N]);
        for r in 0..N {
            let (whole, tail) = S::as_simd_f64s(cells(small.col(r)));
            (columns[r], column_tails[r]) = (&whole[..packs], load(simd, tail));
        }
        for row in (0..rows).step_by(3) {
            let (mut lines, mut tile) = ([&[][..]; 3], [[simd.splat_f64s(0.0); N]; 3]);
            for i in 0..3 {
                // Past the end, the last row is read again and not stored.
                let (whole, tail) =
                    S::as_simd_f64s(cells(large.row((row + i).min(rows - 1)).transpose()));
                let tail = load(simd, tail);
                lines[i] = &whole[..packs];
                for r in 0..N {
                    tile[i][r] = simd.mul_f64s(tail, column_tails[r]);
                }
            }
            for k in 0..packs {
                for r in 0..N {
                    for i in 0..3 {
                        tile[i][r] = simd.mul_add_e_f64s(lines[i][k], columns[r][k], tile[i][r]);
                    }
                }
            }
            for (i, line) in tile.into_iter().enumerate().take(rows - row) {
                for (r, sum) in line.into_iter().enumerate() {
                    self.out[(row + i, first + r)] += self.scale * simd.reduce_sum_f64s(sum);
                }
            }
        }
    }
}
