//! The best regression on one atom from each of three sets, for many targets at once.

use faer::Mat;
use pulp::{Arch, Simd, WithSimd};

use super::{load, store};

/// Three sets of atoms, by their inner products. To search fewer sets, give the first ones a single zero
/// atom.
pub struct Triples {
    /// Per set, the squared length of each atom.
    pub squares: [Vec<f64>; 3],
    /// The inner products of the atoms of set 1 with set 0, 2 with 0, and 2 with 1.
    pub crossed: [Mat<f64>; 3],
    /// Per set, a column per atom with its inner products with the targets: all of channel 0, then 1, ….
    pub rhs: [Mat<f64>; 3],
    /// A target's channels share the atoms, and each has weights of its own.
    pub channels: usize,
    /// Whether to admit only triples whose weights are not negative.
    pub positive: bool,
}

impl Triples {
    /// Returns, per target, the atoms that explain most of it, if any triple is admitted.
    ///
    /// All targets share one `L D Lᵀ` factorisation per triple, so the inner loop runs across them.
    pub fn best(&self) -> Vec<Option<[usize; 3]>> {
        let [_, middle, last] = self.squares.each_ref().map(Vec::len);
        let codes = Arch::new().dispatch(self);
        let decode = |code: usize| [code / last / middle, code / last % middle, code % last];
        codes.iter().map(|&code| (code >= 0.0).then(|| decode(code as usize))).collect()
    }
}

/// An atom that adds nothing beyond rounding to those before it gets no weight.
fn inverse(pivot: f64, square: f64) -> f64 {
    if pivot > 1e-9 * square { pivot.recip() } else { 0.0 }
}

impl WithSimd for &Triples {
    type Output = Vec<f64>;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Vec<f64> {
        let Triples { squares, crossed, rhs, channels, positive } = self;
        let (targets, zero) = (rhs[2].nrows() / channels, simd.splat_f64s(0.0));
        let (packs, last) = (targets.div_ceil(S::F64_LANES), squares[2].len());
        // Entry `(pack * atoms + atom) * channels + channel`.
        let mut packed: [Vec<S::f64s>; 3] = [Vec::new(), Vec::new(), Vec::new()];
        for (packed, rhs) in packed.iter_mut().zip(rhs) {
            for (pack, atom) in
                (0..packs).flat_map(|pack| (0..rhs.ncols()).map(move |atom| (pack, atom)))
            {
                for channel in rhs.col_as_slice(atom).chunks_exact(targets) {
                    packed.push(load(simd, &channel[pack * S::F64_LANES..]));
                }
            }
        }
        let mut leaders = vec![(zero, simd.splat_f64s(-1.0)); packs];
        let (mut thirds, mut reduced) = (vec![[0.0; 4]; last], vec![(zero, zero); *channels]);
        for (a, b) in (0..squares[0].len()).flat_map(|a| (0..squares[1].len()).map(move |b| (a, b)))
        {
            let (i1, g21) = (inverse(squares[0][a], 0.0), crossed[0][(b, a)]);
            let (l21, code) = (g21 * i1, (a * squares[1].len() + b) * last);
            let i2 = inverse(squares[1][b] - l21 * g21, squares[1][b]);
            let columns = crossed[1].col_as_slice(a).iter().zip(crossed[2].col_as_slice(b));
            for (c, ((third, square), (g31, g32))) in
                thirds.iter_mut().zip(&squares[2]).zip(columns).enumerate()
            {
                let (l31, rest) = (g31 * i1, g32 - g31 * l21);
                *third = [
                    l31,
                    rest * i2,
                    inverse(square - l31 * g31 - rest * rest * i2, *square),
                    (code + c) as f64,
                ];
            }
            let (l21, i1, i2) = (simd.splat_f64s(l21), simd.splat_f64s(i1), simd.splat_f64s(i2));
            for (pack, leader) in leaders.iter_mut().enumerate() {
                let (mut best, mut winner, mut base) = (leader.0, leader.1, zero);
                for (channel, reduced) in reduced.iter_mut().enumerate() {
                    let y1 = packed[0][(pack * squares[0].len() + a) * channels + channel];
                    let y2 = simd.negate_mul_add_e_f64s(
                        l21,
                        y1,
                        packed[1][(pack * squares[1].len() + b) * channels + channel],
                    );
                    base = simd.mul_add_e_f64s(
                        simd.mul_f64s(y1, i1),
                        y1,
                        simd.mul_add_e_f64s(simd.mul_f64s(y2, i2), y2, base),
                    );
                    *reduced = (y1, y2);
                }
                let mut own = packed[2][pack * last * channels..].iter();
                for third in &thirds {
                    let (l31, l32, i3) = (
                        simd.splat_f64s(third[0]),
                        simd.splat_f64s(third[1]),
                        simd.splat_f64s(third[2]),
                    );
                    let mut gain = base;
                    for (&(y1, y2), &b3) in reduced.iter().zip(&mut own) {
                        let y3 = simd.negate_mul_add_e_f64s(
                            l32,
                            y2,
                            simd.negate_mul_add_e_f64s(l31, y1, b3),
                        );
                        let w3 = simd.mul_f64s(y3, i3);
                        gain = simd.mul_add_e_f64s(w3, y3, gain);
                        if *positive {
                            let w2 = simd.negate_mul_add_e_f64s(l32, w3, simd.mul_f64s(y2, i2));
                            let w1 = simd.negate_mul_add_e_f64s(
                                l21,
                                w2,
                                simd.negate_mul_add_e_f64s(l31, w3, simd.mul_f64s(y1, i1)),
                            );
                            gain = simd.select_f64s(
                                simd.greater_than_f64s(
                                    zero,
                                    simd.min_f64s(w1, simd.min_f64s(w2, w3)),
                                ),
                                zero,
                                gain,
                            );
                        }
                    }
                    winner = simd.select_f64s(
                        simd.greater_than_f64s(gain, best),
                        simd.splat_f64s(third[3]),
                        winner,
                    );
                    best = simd.max_f64s(best, gain);
                }
                *leader = (best, winner);
            }
        }
        let mut codes = vec![0.0; targets];
        for (out, (_, winner)) in codes.chunks_mut(S::F64_LANES).zip(leaders) {
            store(simd, out, winner);
        }
        codes
    }
}
