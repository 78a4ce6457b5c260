//! PARAFAC2.

use polyad::analysis::{Parameters, Simulation};
use polyad::array::Roles;
use polyad::array::random::{congruent_columns, uniform};
use polyad::linalg::gram;
use polyad::search::random_stream;
use polyad::{Array, Constraint, Mat, Mode, Parafac2, Parafac2Model};
use proptest::prelude::*;

use crate::fixtures::*;
use crate::planted::{Kind, Planted};

/// Slab `k` has `9 + 2k` rows; the rest of the 23 are missing.
fn plant(kind: Kind, seed: u64) -> (Parafac2Model, Parafac2, Planted) {
    let random = &mut random_stream(seed, 0);
    let planted = Planted::new(kind, random, 24, 3);
    let profile = |k: usize| {
        let own = congruent_columns(random, 9 + 2 * k, 3, 0.3).unwrap();
        Mat::from_fn(23, 3, |i, r| if i < own.nrows() { own[(i, r)] } else { f64::NAN })
    };
    let profiles = (0..8).map(profile).collect();
    let amounts = Mat::from_fn(8, 3, |_, _| uniform(random, 0.3, 2.0));
    let truth =
        Parafac2Model::new(Roles::default(), profiles, amounts, planted.loadings.clone()).unwrap();
    (
        truth,
        planted.constraints().fold(Parafac2::new(3), |model, c| model.constrain(Mode::C, c)),
        planted,
    )
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 6, ..few_cases() })]

    #[test]
    fn each_constraint_recovers_its_planted_model_from_unequal_slabs(seed: u64, holes: bool) {
        for kind in Kind::ALL {
            let (truth, parafac2, planted) = plant(kind, seed);
            let signal = truth.to_array().unwrap();
            let data = spoil(&signal, seed, 0.01, if holes { 0.1 } else { 0.0 });
            let (model, summary) = parafac2.fit(&data).unwrap().into_parts();
            let fitted = model.to_array().unwrap();
            prop_assert_eq!(fitted.missing_count(), signal.missing_count());
            prop_assert!((summary.loss / loss_of(&fitted, &data, None) - 1.0).abs() < 1e-6, "{kind:?}");
            prop_assert!(planted.is_obeyed_by(model.loadings()) && recovery(model.loadings(), truth.loadings()) > 0.99, "{kind:?}");
            prop_assert!(is_non_negative(model.amounts()) && recovery(model.amounts(), truth.amounts()) > 0.999, "{kind:?}");
            let grams: Vec<_> = model.profiles().enumerate().map(|(k, own)| gram(own.subrows(0, 9 + 2 * k))).collect();
            prop_assert!(grams.iter().all(|own| (own - &grams[0]).norm_max() < 1e-9), "{kind:?}");
            assert_monotone(|search| parafac2.search(search).fit(&data));
        }
    }

    #[test]
    fn drifting_peaks_are_recovered_with_every_mode_non_negative(seed: u64, holes: bool, unimodal: bool) {
        let recipe = Simulation { noise: 0.02, missing: if holes { 0.1 } else { 0.0 }, seed, ..Simulation::parafac2(&[40, 8, 12], 2) };
        let simulated = recipe.run().unwrap();
        let Parameters::Parafac2(truth) = &simulated.truth else { panic!("the truth is of another kind") };
        let parafac2 = Mode::all(3).fold(Parafac2::new(2), |model, mode| model.constrain(mode, Constraint::NonNegative));
        let parafac2 = if unimodal { parafac2.constrain(Mode::A, Constraint::Unimodal) } else { parafac2 };
        let (model, summary) = parafac2.starts(2).fit(simulated.data.array()).unwrap().into_parts();
        prop_assert!(summary.converged() && summary.cross_product_deviation.unwrap() < 1e-5, "{summary:?}");
        prop_assert!((summary.loss / loss_of(&model.to_array().unwrap(), simulated.data.array(), None) - 1.0).abs() < 1e-8);
        prop_assert!(summary.loss < loss_of(&truth.to_array().unwrap(), simulated.data.array(), None));
        prop_assert!(is_non_negative(model.loadings()));
        for (found, planted) in model.profiles().zip(truth.profiles()) {
            prop_assert!(is_non_negative(found) && (!unimodal || is_unimodal(found)) && recovery(found, planted) > 0.99);
        }
    }
}

#[test]
fn slabs_may_come_as_matrices_and_modes_in_any_order() {
    let data = spoil(&plant(Kind::Free, 1).0.to_array().unwrap(), 1, 0.05, 0.0);
    let slabs: Vec<_> =
        (0..8).map(|k| data.slice(Mode::B, k).unwrap().unfold(Mode::A).unwrap()).collect();
    let slabs: Vec<_> =
        slabs.iter().enumerate().map(|(k, slab)| slab.subrows(0, 9 + 2 * k)).collect();
    let turned = Parafac2::new(3).roles(Mode::C, Mode::A).fit_slabs(&slabs).unwrap();
    let expected = Parafac2::new(3).fit(&data).unwrap().model().to_array().unwrap();
    assert!(
        error_of(
            &turned.model().to_array().unwrap().permute(&[Mode::C, Mode::A, Mode::B]).unwrap(),
            &expected
        ) < 1e-9
    );
}

#[test]
fn constraints_that_it_cannot_honour_are_refused() {
    let message = |model: Parafac2| model.fit(&p()).unwrap_err().to_string();
    assert_eq!(
        message(Parafac2::new(2).constrain(Mode::A, Constraint::Smooth(1.0))),
        "in PARAFAC2, mode A cannot be smooth"
    );
    let both = Parafac2::new(2)
        .constrain(Mode::A, Constraint::NonNegative)
        .constrain(Mode::C, Constraint::Orthogonal);
    assert!(message(both).ends_with("mode C cannot be orthogonal"));
}

#[test]
fn the_loss_is_true_with_fixed_loadings_an_unobserved_channel_and_non_negative_profiles() {
    let simulated = Simulation::parafac2(&[30, 5, 8], 2).run().unwrap();
    let Parameters::Parafac2(truth) = simulated.truth else {
        panic!("the truth is of another kind")
    };
    let whole = simulated.data.array();
    let data =
        Array::from_fn(whole.shape(), |i| if i[2] == 3 { f64::NAN } else { whole.get(i).unwrap() })
            .unwrap();
    let fixed = Constraint::Fixed(truth.loadings().into());
    let fit = Parafac2::new(2)
        .constrain(Mode::C, fixed)
        .constrain(Mode::A, Constraint::NonNegative)
        .fit(&data)
        .unwrap();
    assert_near(
        fit.summary().loss / loss_of(&fit.model().to_array().unwrap(), &data, None),
        1.0,
        1e-6,
    );
    assert!(fit.summary().explained_percent > 99.0);
}
