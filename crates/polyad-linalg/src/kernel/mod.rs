//! Inner loops shared by the polyad crates. They leave checking sizes to their
//! callers, so they are not part of the supported API.

mod thin;
mod triples;

use faer::linalg::matmul::matmul;
use faer::{Accum, MatMut, MatRef, Par};
use pulp::{Arch, Simd, WithSimd};
use rayon::prelude::*;

pub use self::triples::Triples;

/// A product with more multiplications than this is worth waking another thread for.
const PARALLEL_WORK: usize = 1 << 21;

/// Defines a function whose body is compiled for each instruction set, and picks one at run time.
macro_rules! simd_fn {
    ($(#[$doc:meta])* fn $name:ident<$a:lifetime>($simd:ident, $($arg:ident: $type:ty),*) -> $out:ty $body:block) => {
        $(#[$doc])*
        pub fn $name<$a>($($arg: $type),*) -> $out {
            struct Call<$a>($($type),*);
            impl WithSimd for Call<'_> {
                type Output = $out;
                #[inline(always)]
                fn with_simd<S: Simd>(self, $simd: S) -> $out {
                    let Self($($arg),*) = self;
                    $body
                }
            }
            Arch::new().dispatch(Call($($arg),*))
        }
    };
}

/// Loads the front of `values`, with zeros past its end. A masked load is slower, so it is a last resort.
#[inline(always)]
pub(crate) fn load<S: Simd>(simd: S, values: &[f64]) -> S::f64s {
    match S::as_simd_f64s(values).0.first() {
        Some(&whole) => whole,
        None if values.is_empty() => simd.splat_f64s(0.0),
        None => simd.partial_load_f64s(values),
    }
}

/// Stores as many lanes as `out` has room for.
#[inline(always)]
pub(crate) fn store<S: Simd>(simd: S, out: &mut [f64], values: S::f64s) {
    match S::as_mut_simd_f64s(out).0.first_mut() {
        Some(whole) => *whole = values,
        None => simd.partial_store_f64s(out, values),
    }
}

#[inline(always)]
fn dot_with<S: Simd>(simd: S, a: &[f64], b: &[f64]) -> f64 {
    let ((a, a_tail), (b, b_tail)) = (S::as_simd_f64s(a), S::as_simd_f64s(b));
    let ((a_fours, a_rest), (b_fours, b_rest)) = (a.as_chunks::<4>(), b.as_chunks::<4>());
    let mut sum = simd.mul_f64s(load(simd, a_tail), load(simd, b_tail));
    if !a_fours.is_empty() {
        let mut sums = [simd.splat_f64s(0.0); 4];
        for (a, b) in a_fours.iter().zip(b_fours) {
            for k in 0..4 {
                sums[k] = simd.mul_add_e_f64s(a[k], b[k], sums[k]);
            }
        }
        for part in sums {
            sum = simd.add_f64s(sum, part);
        }
    }
    for (&a, &b) in a_rest.iter().zip(b_rest) {
        sum = simd.mul_add_e_f64s(a, b, sum);
    }
    simd.reduce_sum_f64s(sum)
}

#[inline(always)]
fn add_scaled_with<S: Simd>(simd: S, y: &mut [f64], scale: f64, x: &[f64]) {
    let ((y, y_tail), (x, x_tail)) = (S::as_mut_simd_f64s(y), S::as_simd_f64s(x));
    for (y, &x) in y.iter_mut().zip(x) {
        *y = simd.mul_add_e_f64s(simd.splat_f64s(scale), x, *y);
    }
    y_tail.iter_mut().zip(x_tail).for_each(|(y, x)| *y += scale * x);
}

simd_fn! {
    /// Returns `Σ a[i] b[i]`.
    fn dot<'a>(simd, a: &'a [f64], b: &'a [f64]) -> f64 {
        dot_with(simd, a, b)
    }
}

simd_fn! {
    /// Adds `scale * x` to `y`.
    fn add_scaled<'a>(simd, y: &'a mut [f64], scale: f64, x: &'a [f64]) -> () {
        add_scaled_with(simd, y, scale, x);
    }
}

simd_fn! {
    /// Writes `out[j] = Σᵢₖ x[i,j,k] inner[i] outer[k]`, where `i` is the fastest index of `x`.
    fn contract_ends<'a>(simd, out: &'a mut [f64], x: &'a [f64], inner: &'a [f64], outer: &'a [f64]) -> () {
        let length = out.len();
        if let [only] = inner {
            // Four independent sums at a time keep the multiplier busy.
            let (wide, done) = (4 * S::F64_LANES, length - length % (4 * S::F64_LANES));
            for first in (0..done).step_by(wide) {
                let mut sums = [simd.splat_f64s(0.0); 4];
                for (k, weight) in outer.iter().enumerate() {
                    let packs = S::as_simd_f64s(&x[k * length + first..][..wide]).0;
                    for (sum, &values) in sums.iter_mut().zip(packs) {
                        *sum = simd.mul_add_e_f64s(simd.splat_f64s(weight * only), values, *sum);
                    }
                }
                S::as_mut_simd_f64s(&mut out[first..][..wide]).0.copy_from_slice(&sums);
            }
            for first in (done..length).step_by(S::F64_LANES) {
                let mut sum = simd.splat_f64s(0.0);
                for (k, weight) in outer.iter().enumerate() {
                    // Lanes past the end of `out` read the next block, and are not stored.
                    let values = load(simd, &x[k * length + first..]);
                    sum = simd.mul_add_e_f64s(simd.splat_f64s(weight * only), values, sum);
                }
                store(simd, &mut out[first..], sum);
            }
            return;
        }
        out.fill(0.0);
        for (k, weight) in outer.iter().enumerate() {
            for (j, out) in out.iter_mut().enumerate() {
                *out += weight * dot_with(simd, &x[(k * length + j) * inner.len()..][..inner.len()], inner);
            }
        }
    }
}

/// Compiles a plain loop for each instruction set, and picks one at run time.
#[inline(always)]
pub fn widened<T>(work: impl FnOnce() -> T) -> T {
    Arch::new().dispatch(work)
}

/// Folds `term(a[i], b[i])` by `join` from zero, in lanes that the compiler can keep in vectors. The order is the same on
/// every processor.
#[inline(always)]
pub fn fold_pairs(
    a: &[f64],
    b: &[f64],
    term: impl Fn(f64, f64) -> f64,
    join: impl Fn(f64, f64) -> f64,
) -> f64 {
    widened(
        #[inline(always)]
        || {
            let ((a, a_tail), (b, b_tail), mut lanes) =
                (a.as_chunks::<16>(), b[..a.len()].as_chunks::<16>(), [0.0; 16]);
            for (a, b) in a.iter().zip(b) {
                for k in 0..16 {
                    lanes[k] = join(lanes[k], term(a[k], b[k]));
                }
            }
            a_tail.iter().zip(b_tail).map(|(&a, &b)| term(a, b)).chain(lanes).fold(0.0, &join)
        },
    )
}

/// Multiplies `x` by `factor`.
pub fn scale(x: &mut [f64], factor: f64) {
    x.iter_mut().for_each(|x| *x *= factor);
}

/// Returns `Σ x[i]²`, with the same bits on any number of threads.
pub fn sum_of_squares(x: &[f64]) -> f64 {
    const BLOCK: usize = 1 << 12;
    let blockwise = |x: &[f64]| x.chunks(BLOCK).map(|block| dot(block, block)).sum::<f64>();
    if x.len() <= PARALLEL_WORK / 4 {
        return blockwise(x);
    }
    x.par_chunks(BLOCK * 32).map(blockwise).collect::<Vec<_>>().iter().sum()
}

/// Returns the Euclidean length of `x`, even where its square would overflow or underflow.
pub fn norm(x: &[f64]) -> f64 {
    let square = dot(x, x);
    if (1e-200..1e200).contains(&square) {
        square.sqrt()
    } else {
        faer::ColRef::from_slice(x).norm_l2()
    }
}

/// Overwrites `out` with `left * right`.
pub fn multiply(out: MatMut<'_, f64>, left: MatRef<'_, f64>, right: MatRef<'_, f64>) {
    multiply_in_parts(out, Accum::Replace, left, right, 1.0);
}

/// Adds `scale * left * right` to `out`.
pub fn multiply_add(
    out: MatMut<'_, f64>,
    scale: f64,
    left: MatRef<'_, f64>,
    right: MatRef<'_, f64>,
) {
    multiply_in_parts(out, Accum::Add, left, right, scale);
}

/// Halves the output until the parts are small. The cuts follow the sizes alone, so the result does
/// not depend on the number of threads.
fn multiply_in_parts(
    out: MatMut<'_, f64>,
    accumulate: Accum,
    left: MatRef<'_, f64>,
    right: MatRef<'_, f64>,
    scale: f64,
) {
    let (rows, columns) = out.shape();
    let long_side = rows.max(columns);
    let work = rows.saturating_mul(columns).saturating_mul(left.ncols());
    if work < PARALLEL_WORK || long_side < 64 {
        let (mut out, large, small) = if thin::suits(left, columns) {
            (out, left, right)
        } else if thin::suits(right.transpose(), rows) {
            (out.transpose_mut(), right.transpose(), left.transpose())
        } else {
            return matmul(out, accumulate, left, right, scale, Par::Seq);
        };
        if accumulate == Accum::Replace {
            out.fill(0.0);
        }
        return thin::multiply_add(out, scale, large, small);
    }
    let cut = (long_side / 2).next_multiple_of(8);
    let ((first, second), lefts, rights) = if rows >= columns {
        (out.split_at_row_mut(cut), left.split_at_row(cut), (right, right))
    } else {
        (out.split_at_col_mut(cut), (left, left), right.split_at_col(cut))
    };
    rayon::join(
        || multiply_in_parts(first, accumulate, lefts.0, rights.0, scale),
        || multiply_in_parts(second, accumulate, lefts.1, rights.1, scale),
    );
}

simd_fn! {
    /// Replaces `x[..filled]` by its Kronecker product with `slow`, whose index varies slowest.
    fn extend_kronecker<'a>(simd, x: &'a mut [f64], filled: usize, slow: &'a [f64]) -> () {
        let (head, rest) = x.split_at_mut(filled);
        for first in (0..filled).step_by(S::F64_LANES) {
            let values = load(simd, &head[first..]);
            for (k, &weight) in slow[1..].iter().enumerate() {
                let block = &mut rest[k * filled + first..(k + 1) * filled];
                store(simd, block, simd.mul_f64s(simd.splat_f64s(weight), values));
            }
        }
        scale(head, slow[0]);
    }
}

simd_fn! {
    /// Writes `Σₖ taps[k] x[i + k stride]` to each `out[i]`, or adds it.
    fn filter<'a>(simd, out: &'a mut [f64], x: &'a [f64], taps: [f64; 4], stride: usize, add: bool) -> () {
        let (length, done) = (out.len(), out.len() - out.len() % S::F64_LANES);
        let (packs, tail) = S::as_mut_simd_f64s(out);
        let lines = [0, 1, 2, 3].map(|k| &x[k * stride..][..length]);
        let [a, b, c, d] = lines.map(|line| S::as_simd_f64s(line).0);
        for (out, (((&a, &b), &c), &d)) in packs.iter_mut().zip(a.iter().zip(b).zip(c).zip(d)) {
            let mut sum = if add { *out } else { simd.splat_f64s(0.0) };
            for (tap, values) in taps.into_iter().zip([a, b, c, d]) {
                sum = simd.mul_add_e_f64s(simd.splat_f64s(tap), values, sum);
            }
            *out = sum;
        }
        for (out, i) in tail.iter_mut().zip(done..) {
            let sum = taps[0] * lines[0][i] + taps[1] * lines[1][i] + taps[2] * lines[2][i] + taps[3] * lines[3][i];
            *out = if add { *out + sum } else { sum };
        }
    }
}
