//! Centring and scaling against their definitions.

#![allow(clippy::unwrap_used, reason = "a failed step fails the test")]

use polyad_analysis::{AnalysisError, Preprocessing, Simulation};
use polyad_array::{Array, ArrayView, Mode, Order};
use proptest::prelude::*;

fn arrays() -> impl Strategy<Value = Array> {
    (any::<u64>(), any::<bool>()).prop_map(|(seed, fortran)| {
        let recipe = Simulation { missing: 0.1, seed, ..Simulation::cp(&[6, 5, 4], 2) };
        let order = if fortran { Order::Fortran } else { Order::C };
        recipe.run().unwrap().data.array().in_order(order).into_owned()
    })
}

fn modes() -> impl Strategy<Value = Mode> {
    (0_usize..3).prop_map(Mode::new)
}

fn close(a: &ArrayView<'_>, b: &ArrayView<'_>) -> bool {
    let near = |(a, b): (&f64, &f64)| (a - b).abs() < 1e-12 || (a.is_nan() && b.is_nan());
    a.values().iter().zip(b.in_order(a.order()).values()).all(near)
}

proptest! {
    #[test]
    fn centred_fibres_sum_to_zero(x in arrays(), mode in modes()) {
        let (_, centred) = Preprocessing::prepare(&x, &[mode], &[]).unwrap();
        prop_assert_eq!(centred.missing_count(), x.missing_count());
        for fibre in centred.unfold(mode).unwrap().col_iter() {
            prop_assert!(fibre.iter().filter(|x| !x.is_nan()).sum::<f64>().abs() < 1e-12);
        }
    }

    #[test]
    fn scaled_slabs_have_unit_sums_of_squares_at_any_size(x in arrays(), mode in modes(), exponent in -200..200) {
        let x = x.map(|x| x * 10_f64.powi(exponent));
        let (_, scaled) = Preprocessing::prepare(&x, &[Mode::A], &[mode]).unwrap();
        for level in 0..x.shape()[mode.index()] {
            prop_assert!((scaled.slice(mode, level).unwrap().sum_of_squares() - 1.0).abs() < 1e-12);
        }
    }

    #[test]
    fn stored_steps_undo_the_preparation(x in arrays(), center in modes(), scale in modes()) {
        let (steps, mut prepared) = Preprocessing::prepare(&x, &[center, Mode::C], &[scale, Mode::B]).unwrap();
        let stored: Preprocessing = serde_json::from_str(&serde_json::to_string(&steps).unwrap()).unwrap();
        stored.undo(&mut prepared).unwrap();
        prop_assert!(close(&prepared, &x));
    }

    #[test]
    fn old_samples_replay_as_they_were_prepared(x in arrays(), center in modes(), scale in modes()) {
        let (steps, prepared) = Preprocessing::prepare(&x, &[center], &[scale]).unwrap();
        let few = x.select(Mode::A, &[4, 1]).unwrap();
        let (replayed_steps, mut replayed) = steps.replay(&few, Mode::A).unwrap();
        prop_assert!(close(&replayed, &prepared.select(Mode::A, &[4, 1]).unwrap()));
        replayed_steps.undo(&mut replayed).unwrap();
        prop_assert!(close(&replayed, &few));
    }
}

#[test]
fn centring_that_leaves_only_rounding_is_refused() {
    let x = Array::from_fn(&[3, 4, 2], |i| 0.1 * (1 + i[1] + i[2]) as f64).unwrap();
    assert_eq!(
        Preprocessing::prepare(&x, &[Mode::A], &[]),
        Err(AnalysisError::NothingLeft(Mode::A))
    );
}
