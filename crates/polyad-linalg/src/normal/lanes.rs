//! One small problem per SIMD lane. Every method is inlined into the caller's choice of instructions.

use pulp::Simd;

use crate::kernel::{load, store};

/// The pull towards the current point, relative to the diagonal of the Gram matrix. It is just above
/// that matrix's rounding error.
const ANCHOR: f64 = 1e-13;

/// Beyond this many variables, it pays to look for those that every lane holds at zero.
const FEW: usize = 16;

/// The most lanes on any processor.
pub(super) const WIDEST: usize = 8;

const fn row_start(row: usize) -> usize {
    row * (row + 1) / 2
}

pub(super) const fn memory_needed(size: usize) -> usize {
    WIDEST * (2 * row_start(size) + 6 * size)
}

pub(super) struct Lanes<'a, S: Simd> {
    simd: S,
    /// The lower triangle of `G`, row by row, with the anchor added to its diagonal.
    gram: &'a mut [S::f64s],
    /// The unit triangle of `G = L D Lᵀ`, laid out like `gram`.
    lower: &'a mut [S::f64s],
    /// `1 / D`. A zero here takes the variable out of the system, so each lane can have its own set.
    inverse_pivots: &'a mut [S::f64s],
    /// 1 for a variable that may differ from zero, else 0.
    allowed: &'a mut [S::f64s],
    /// 1 for a variable that is not held at zero just now, else 0.
    free: &'a mut [S::f64s],
    rhs: &'a mut [S::f64s],
    point: &'a mut [S::f64s],
    trial: &'a mut [S::f64s],
}

impl<'a, S: Simd> Lanes<'a, S> {
    #[inline(always)]
    pub(super) fn new(simd: S, size: usize, memory: &'a mut [f64]) -> Self {
        let mut rest = S::as_mut_simd_f64s(memory).0;
        let mut take = |length: usize| rest.split_off_mut(..length).unwrap_or_default();
        Self {
            simd,
            gram: take(row_start(size)),
            lower: take(row_start(size)),
            inverse_pivots: take(size),
            allowed: take(size),
            free: take(size),
            rhs: take(size),
            point: take(size),
            trial: take(size),
        }
    }

    #[inline(always)]
    pub(super) fn share_gram(&mut self, gram: &[f64]) {
        let (simd, size) = (self.simd, self.point.len());
        for r in 0..size {
            let (to, from) = (&mut self.gram[row_start(r)..][..=r], &gram[r * size..][..=r]);
            for (to, &from) in to.iter_mut().zip(from) {
                *to = simd.splat_f64s(from);
            }
            to[r] = simd.splat_f64s(from[r] * (1.0 + ANCHOR));
        }
        self.free.fill(simd.splat_f64s(1.0));
        self.factor();
    }

    #[inline(always)]
    pub(super) fn load_gram(&mut self, lane: usize, gram: &[f64]) {
        let size = self.point.len();
        let packed: &mut [f64] = bytemuck::cast_slice_mut(self.gram);
        for r in 0..size {
            for s in 0..=r {
                let anchored = if s == r { 1.0 + ANCHOR } else { 1.0 };
                packed[(row_start(r) + s) * S::F64_LANES + lane] = gram[r * size + s] * anchored;
            }
        }
    }

    /// Notes which variables of the rows from `first` on must be zero.
    #[inline(always)]
    pub(super) fn allow(&mut self, zeros: Option<&[bool]>, count: usize, first: usize) {
        self.allowed.fill(self.simd.splat_f64s(1.0));
        let packs = bytemuck::cast_slice_mut::<_, f64>(self.allowed).chunks_exact_mut(S::F64_LANES);
        for (pack, column) in packs.zip(zeros.unwrap_or_default().chunks_exact(count)) {
            pack.iter_mut()
                .zip(&column[first..])
                .for_each(|(allowed, &zero)| *allowed = f64::from(!zero));
        }
    }

    /// Loads the rows from `first` on. Lanes past the last row get zeros.
    #[inline(always)]
    pub(super) fn read(&mut self, rhs: &[f64], rows: &[f64], count: usize, first: usize) {
        let simd = self.simd;
        for r in 0..self.point.len() {
            let rest = r * count + first..(r + 1) * count;
            let pull = simd.mul_f64s(simd.splat_f64s(ANCHOR), self.gram[row_start(r) + r]);
            self.point[r] = load(simd, &rows[rest.clone()]);
            self.rhs[r] = simd.mul_add_e_f64s(pull, self.point[r], load(simd, &rhs[rest]));
        }
    }

    #[inline(always)]
    pub(super) fn write(&self, rows: &mut [f64], count: usize, first: usize) {
        for (r, &point) in self.point.iter().enumerate() {
            store(self.simd, &mut rows[r * count + first..(r + 1) * count], point);
        }
    }

    #[inline(always)]
    pub(super) fn solve_factored(&mut self) {
        self.substitute();
        std::mem::swap(&mut self.point, &mut self.trial);
    }

    #[inline(always)]
    pub(super) fn solve_allowed(&mut self) {
        self.free.copy_from_slice(self.allowed);
        self.factor();
        self.solve_factored();
    }

    #[inline(always)]
    pub(super) fn solve_non_negative(&mut self) {
        let (simd, zero) = (self.simd, self.simd.splat_f64s(0.0));
        for r in 0..self.point.len() {
            self.free[r] = self.if_above(self.point[r], zero, self.allowed[r], zero);
            self.point[r] = self.if_above(self.free[r], zero, self.point[r], zero);
        }
        // The bound only ends cycles that rounding can cause; every round is feasible and downhill.
        for _ in 0..8 * self.point.len() {
            self.factor();
            self.substitute();
            let blocked = self.step_to_boundary();
            if simd.reduce_sum_f64s(self.release(blocked)) == 0.0 {
                break;
            }
        }
    }

    /// Returns `then` in the lanes where `a > b`, and `otherwise` in the others.
    #[inline(always)]
    fn if_above(&self, a: S::f64s, b: S::f64s, then: S::f64s, otherwise: S::f64s) -> S::f64s {
        self.simd.select_f64s(self.simd.greater_than_f64s(a, b), then, otherwise)
    }

    /// Computes `L D Lᵀ` for the free variables.
    #[inline(always)]
    fn factor(&mut self) {
        let (simd, zero) = (self.simd, self.simd.splat_f64s(0.0));
        for i in 0..self.point.len() {
            let (above, rest) = self.lower.split_at_mut(row_start(i));
            let (row, gram) = (&mut rest[..i], &self.gram[row_start(i)..][..=i]);
            if i >= FEW && simd.reduce_max_f64s(self.free[i]) == 0.0 {
                row.fill(zero);
                self.inverse_pivots[i] = zero;
                continue;
            }
            for j in 0..i {
                row[j] = if j >= FEW && simd.reduce_max_f64s(self.free[j]) == 0.0 {
                    zero
                } else {
                    minus_dot(simd, gram[j], &row[..j], &above[row_start(j)..])
                };
            }
            let mut pivot = gram[i];
            for (entry, &inverse) in row.iter_mut().zip(&*self.inverse_pivots) {
                let unit = simd.mul_f64s(*entry, inverse);
                pivot = simd.negate_mul_add_e_f64s(*entry, unit, pivot);
                *entry = unit;
            }
            let pivot = simd.max_f64s(pivot, simd.mul_f64s(simd.splat_f64s(ANCHOR), gram[i]));
            let tiny = simd.splat_f64s(f64::MIN_POSITIVE);
            self.inverse_pivots[i] =
                self.if_above(pivot, tiny, simd.div_f64s(self.free[i], pivot), zero);
        }
    }

    /// Leaves the minimum over the free variables in `trial`.
    #[inline(always)]
    fn substitute(&mut self) {
        let (simd, size) = (self.simd, self.point.len());
        for i in 0..size {
            self.trial[i] =
                minus_dot(simd, self.rhs[i], &self.trial[..i], &self.lower[row_start(i)..]);
        }
        for (trial, &inverse) in self.trial.iter_mut().zip(&*self.inverse_pivots) {
            *trial = simd.mul_f64s(*trial, inverse);
        }
        for i in (1..size).rev() {
            let known = self.trial[i];
            subtract_scaled(simd, &mut self.trial[..i], known, &self.lower[row_start(i)..]);
        }
    }

    /// Returns the share of the way to `trial` at which variable `r` reaches zero, or 2 if it never does.
    #[inline(always)]
    fn reach(&self, r: usize) -> S::f64s {
        let (simd, x, target) = (self.simd, self.point[r], self.trial[r]);
        let share = simd.div_f64s(x, simd.sub_f64s(x, target));
        self.if_above(simd.splat_f64s(0.0), target, share, simd.splat_f64s(2.0))
    }

    /// Moves `point` towards `trial` while it stays feasible, and holds the variables that hit zero
    /// first. Returns 1 in the lanes where any did.
    #[inline(always)]
    fn step_to_boundary(&mut self) -> S::f64s {
        let (simd, zero, one) = (self.simd, self.simd.splat_f64s(0.0), self.simd.splat_f64s(1.0));
        let mut length = one;
        for r in 0..self.point.len() {
            length = simd.min_f64s(length, self.reach(r));
        }
        let mut blocked = zero;
        for r in 0..self.point.len() {
            let (x, target) = (self.point[r], self.trial[r]);
            let kept = self.if_above(self.reach(r), length, one, zero);
            let part_way = simd.mul_add_e_f64s(length, simd.sub_f64s(target, x), x);
            let moved = self.if_above(one, length, part_way, target);
            self.free[r] = simd.mul_f64s(self.free[r], kept);
            self.point[r] = self.if_above(moved, zero, simd.mul_f64s(moved, self.free[r]), zero);
            blocked = simd.max_f64s(blocked, simd.sub_f64s(one, kept));
        }
        blocked
    }

    /// In the lanes that were not `blocked`, frees the variables that would gain by rising from zero.
    /// Returns a positive number in the lanes that need another round.
    #[inline(always)]
    fn release(&mut self, blocked: S::f64s) -> S::f64s {
        let (simd, zero) = (self.simd, self.simd.splat_f64s(0.0));
        // `trial` has served, and now takes the slopes `m - G x`.
        for r in 0..self.point.len() {
            let row = &self.gram[row_start(r)..];
            self.trial[r] = minus_dot(simd, self.rhs[r], &self.point[..=r], row);
            subtract_scaled(simd, &mut self.trial[..r], self.point[r], row);
        }
        let mut changed = blocked;
        for r in 0..self.point.len() {
            let held =
                self.if_above(blocked, zero, zero, simd.sub_f64s(self.allowed[r], self.free[r]));
            let rounding = simd.mul_f64s(simd.splat_f64s(ANCHOR), simd.abs_f64s(self.rhs[r]));
            let released = self.if_above(self.trial[r], rounding, held, zero);
            self.free[r] = simd.add_f64s(self.free[r], released);
            changed = simd.add_f64s(changed, released);
        }
        changed
    }
}

/// Returns `start - Σ a[i] b[i]`, over the length of `a`.
#[inline(always)]
fn minus_dot<S: Simd>(simd: S, start: S::f64s, a: &[S::f64s], b: &[S::f64s]) -> S::f64s {
    let mut sum = start;
    for (&a, &b) in a.iter().zip(b) {
        sum = simd.negate_mul_add_e_f64s(a, b, sum);
    }
    sum
}

#[inline(always)]
fn subtract_scaled<S: Simd>(simd: S, y: &mut [S::f64s], scale: S::f64s, x: &[S::f64s]) {
    for (y, &x) in y.iter_mut().zip(x) {
        *y = simd.negate_mul_add_e_f64s(scale, x, *y);
    }
}
