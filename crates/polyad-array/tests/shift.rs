//! The shift operator against the laws of Harshman, Hong and Lundy (2003), eqs. 56-64, and the profiles
//! against their definitions.

#![allow(clippy::unwrap_used, reason = "a failed step fails the test")]

use std::sync::Arc;

use polyad_array::random::{normal_array, normal_matrix};
use polyad_array::shift::{Ends, Profiles, Shift, Stretch, Warp, shift};
use polyad_array::{Array, Mode};
use polyad_search::random_stream;
use proptest::collection::vec;
use proptest::prelude::*;

fn all_ends(margin: usize) -> [Ends; 4] {
    [Ends::Sliding { margin }, Ends::Shrinking, Ends::Unbounded { margin }, Ends::Wrapping]
}

/// Equality wherever both sides have a value.
fn agree(a: &[f64], b: &[f64]) -> bool {
    a.len() == b.len()
        && a.iter().zip(b).all(|(a, b)| a.is_nan() || b.is_nan() || (a - b).abs() < 1e-9)
}

fn whole() -> impl Strategy<Value = f64> {
    (-3..=3).prop_map(f64::from)
}

proptest! {
    /// Eqs. 56 and 58 to 61.
    #[test]
    fn whole_shifts_add_commute_and_have_inverses(x in vec(-1.0..1.0, 24), s in whole(), t in whole(), u in whole()) {
        for (once, thrice) in all_ends(3).into_iter().zip(all_ends(9)) {
            let chain = |shifts: [f64; 3]| shifts.iter().fold(x.clone(), |x, &by| shift(&x, by, once).unwrap());
            let direct = |by| shift(&x, by, thrice).unwrap();
            prop_assert!(agree(&chain([s, t, u]), &chain([t, u, s])) && agree(&chain([s, t, u]), &direct(s + t + u)));
            prop_assert!(agree(&chain([s, -s, 0.0]), &direct(0.0)));
        }
        prop_assert_eq!(shift(&x, 0.0, Ends::Shrinking).unwrap(), x);
    }

    /// Eq. 57.
    #[test]
    fn shifting_is_linear(x in vec(-1.0..1.0, 12), y in vec(-1.0..1.0, 12), s in -3.0..3.0) {
        let sum = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a + b).collect::<Vec<_>>();
        for ends in all_ends(3) {
            let of = |x: &[f64]| shift(x, s, ends).unwrap();
            prop_assert!(agree(&of(&sum(&x, &y)), &sum(&of(&x), &of(&y))));
        }
    }

    #[test]
    fn fractional_shifts_of_a_cubic_are_exact(c in vec(-1.0..1.0, 4), s in -3.0..3.0) {
        let sample = |from: f64, count: u8| (0..count).map(|i| c.iter().fold(0.0, |sum, c| sum * (from + f64::from(i)) + c)).collect::<Vec<_>>();
        let slid = shift(&sample(0.0, 12), s, Ends::Sliding { margin: 3 }).unwrap();
        prop_assert!(agree(&slid, &sample(3.0 + s, 6)));
        let shrunk = shift(&sample(0.0, 12), s, Ends::Shrinking).unwrap();
        prop_assert!(agree(&shrunk, &sample(s, 12)) && shrunk.iter().filter(|x| x.is_nan()).count() as f64 == s.abs().ceil());
    }

    /// Eqs. 62 to 64: vectors that differ in their first level alone.
    #[test]
    fn equality_survives_a_shift_as_the_ends_decide(u in vec(-1.0..1.0, 10)) {
        let v = [&[u[0] + 1.0], &u[1..]].concat();
        let equal_after = |by, ends| agree(&shift(&u, by, ends).unwrap(), &shift(&v, by, ends).unwrap());
        let (unbounded, sliding) = (Ends::Unbounded { margin: 1 }, Ends::Sliding { margin: 1 });
        prop_assert!(!equal_after(1.0, unbounded) && equal_after(1.0, Ends::Shrinking));
        prop_assert!(equal_after(0.0, sliding) && !equal_after(-1.0, sliding));
    }

    #[test]
    fn arrays_shift_by_slab_by_fibre_and_in_the_plane(seed: u64) {
        let random = &mut random_stream(seed, 0);
        let x = normal_array(random, &[7, 3, 6]).unwrap();
        for shape in [[1, 1, 1], [1, 3, 1], [1, 3, 6]] {
            let by = normal_array(random, &shape).unwrap();
            let expected = shift(&x.fibre(Mode::A, &[2, 5]).unwrap(), *by.values().last().unwrap(), Ends::Wrapping).unwrap();
            prop_assert_eq!(x.shift(Mode::A, &by, Ends::Wrapping).unwrap().fibre(Mode::A, &[2, 5]).unwrap(), expected);
        }
        let by = Array::from_fn(&[1, 3, 1], |i| i[1] as f64).unwrap();
        let moved = x.shift_in_plane([(Mode::A, &by), (Mode::C, &by.map(|s| -s))], Ends::Shrinking).unwrap();
        prop_assert_eq!(moved.get(&[1, 2, 3]), x.get(&[3, 2, 1]));
    }

    #[test]
    fn windows_have_their_derivatives_and_their_transpose(seed: u64, kind in 0..3, placement in vec(-2.5..2.5, 2)) {
        let (window, warp): (&[usize], Arc<dyn Warp>) = match kind {
            0 => (&[21], Arc::new(Shift)),
            1 => (&[21], Arc::new(Stretch)),
            _ => (&[9, 6], Arc::new(Shift)),
        };
        let (random, mut profiles) = (&mut random_stream(seed, 0), Profiles::zeros(window, 3.0, 1, 1, warp).unwrap());
        profiles.coefficients.0 = normal_matrix(random, profiles.splines().nrows(), 1);
        let placement = &placement[..profiles.placement_size()];
        let sample = |placement: &[f64], derivative| {
            let mut out = vec![0.0; profiles.cells()];
            profiles.sample(0, placement, derivative, &mut out, &mut Vec::new());
            out
        };
        for index in 0..placement.len() {
            let at = |step: f64| sample(&(0..placement.len()).map(|n| placement[n] + f64::from(n == index) * step).collect::<Vec<_>>(), None);
            let numeric = at(1e-5).into_iter().zip(at(-1e-5)).map(|(above, below)| (above - below) / 2e-5);
            prop_assert!(numeric.zip(sample(placement, Some(index))).all(|(a, b)| (a - b).abs() < 1e-7));
        }
        let (values, mut spread) = (normal_matrix(random, profiles.cells(), 1), vec![0.0; profiles.splines().nrows()]);
        profiles.spread(placement, values.col_as_slice(0), &mut spread, &mut Vec::new());
        let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
        prop_assert!((dot(&sample(placement, None), values.col_as_slice(0)) - dot(&spread, profiles.coefficients.0.col_as_slice(0))).abs() < 1e-10);
    }
}

#[test]
fn a_shift_past_the_margin_is_refused() {
    assert!(
        shift(&[1.0; 9], 2.5, Ends::Sliding { margin: 2 }).is_err()
            && shift(&[1.0; 9], f64::NAN, Ends::Wrapping).is_err()
    );
}

#[test]
fn profiles_are_matched_whatever_their_order_sign_and_position() {
    let peak =
        |i: usize, centre: f64, width: f64| (-0.5 * ((i as f64 - centre) / width).powi(2)).exp();
    let reference =
        polyad_array::Mat::from_fn(60, 2, |i, r| peak(i, [20.0, 38.0][r], [2.0, 4.0][r]));
    let other = polyad_array::Mat::from_fn(60, 2, |i, r| {
        [1.0, -3.0][r] * peak(i, [35.5, 23.3][r], [4.0, 2.0][r])
    });
    let found = polyad_array::shift::align_profiles(reference.as_ref(), other.as_ref(), 6).unwrap();
    assert!(found.partners == [Some(1), Some(0)] && found.score() > 0.9995);
}
