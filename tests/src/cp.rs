//! CP against planted models, its definition and the plain algorithm.

use polyad::analysis::{Method, Resources, Simulation, Spec, analyse};
use polyad::array::random::congruent_columns;
use polyad::fit::{Cancel, FitError, Progress, Stopping};
use polyad::search::random_stream;
use polyad::{Array, Constraint, Cp, CpModel, Mat, Mode, Termination};
use proptest::prelude::*;

use crate::fixtures::*;
use crate::planted::{Kind, Planted};

const SHAPE: [usize; 3] = [14, 30, 12];

/// Returns a model whose mode B is of the kind, and the fit that asks for it.
fn plant(kind: Kind, seed: u64) -> (CpModel, Cp, Planted) {
    let random = &mut random_stream(seed, 7);
    let (mut truth, planted) =
        (random_model(random, &SHAPE, 3), Planted::new(kind, random, SHAPE[1], 3));
    truth.set_factor(Mode::B, planted.loadings.as_ref()).unwrap();
    (truth, planted.constraints().fold(Cp::new(3), |cp, c| cp.constrain(Mode::B, c)), planted)
}

proptest! {
    #![proptest_config(few_cases())]

    #[test]
    fn each_constraint_recovers_its_planted_model(seed: u64, holes: bool, weighted: bool) {
        for kind in Kind::ALL {
            let (truth, cp, planted) = plant(kind, seed);
            let signal = truth.to_array().unwrap();
            let data = spoil(&signal, seed, 0.02, if holes { 0.3 } else { 0.0 });
            let weights = weighted.then(|| random_weights(&SHAPE, seed));
            let fit = weights.as_ref().map_or_else(|| cp.fit(&data), |w| cp.fit_weighted(&data, w)).unwrap();
            let loss = loss_of(&fit.model().to_array().unwrap(), &data, weights.as_ref());
            prop_assert!(fit.summary().converged() && planted.is_obeyed_by(fit.model().factor(Mode::B)), "{kind:?}");
            prop_assert!((fit.summary().loss / loss - 1.0).abs() < 1e-9, "{kind:?}");
            prop_assert!(loss < loss_of(&signal, &data, weights.as_ref()), "{kind:?}");
            prop_assert!(fit.model().align_to(&truth).unwrap().score() > 0.99, "{kind:?}");
        }
    }

    #[test]
    fn a_weight_of_three_equals_a_slab_three_times(seed: u64) {
        let weights = with(Array::from_fn(&SHAPE, |_| 1.0).unwrap(), &[2], 3.0);
        let levels: Vec<_> = (0..SHAPE[0]).chain([2, 2]).collect();
        // Smoothing is measured on the fitted array, to which a repeated slab adds.
        for kind in Kind::ALL.into_iter().filter(|kind| !kind.is_smooth()) {
            let (truth, cp, _) = plant(kind, seed);
            let data = spoil(&truth.to_array().unwrap(), seed, 0.05, 0.1);
            let weighted = cp.fit_weighted(&data, &weights).unwrap();
            let repeated = cp.fit(&data.select(Mode::A, &levels).unwrap()).unwrap();
            prop_assert!((weighted.summary().loss / repeated.summary().loss - 1.0).abs() < 1e-6, "{kind:?}");
            let fitted = weighted.model().to_array().unwrap().select(Mode::A, &levels).unwrap();
            prop_assert!(repeated.model().loss(&fitted, None).unwrap() < 1e-7 * fitted.sum_of_squares(), "{kind:?}");
        }
    }

    #[test]
    fn no_plain_sweep_raises_the_loss(seed: u64, weighted: bool) {
        let weights = if weighted { random_weights(&SHAPE, seed) } else { Array::from_fn(&SHAPE, |_| 1.0).unwrap() };
        for kind in Kind::ALL {
            let (truth, cp, _) = plant(kind, seed);
            let data = spoil(&truth.to_array().unwrap(), seed, 0.5, 0.0);
            let start = random_model(&mut random_stream(seed, 9), &SHAPE, 3);
            let after = |sweeps| {
                let plain = cp.clone().plain_als(start.clone(), Stopping::relative(0.0).max_iterations(sweeps));
                objective(plain.fit_weighted(&data, &weights).unwrap().summary())
            };
            prop_assert!((1..8).map(after).is_sorted_by(|a, b| *b <= a * (1.0 + 1e-12)), "{kind:?}");
        }
    }

    #[test]
    fn the_tuned_path_ends_where_plain_als_does(seed: u64, modes in 3_usize..6, holes: bool) {
        let shape = &[25, 6, 18, 3, 2][..modes];
        let truth = random_model(&mut random_stream(seed, 0), shape, 3);
        let data = spoil(&truth.to_array().unwrap(), seed, 0.2, if holes { 0.2 } else { 0.0 });
        let plain = Cp::new(3).plain_als(truth, Stopping::relative(1e-13)).fit(&data).unwrap();
        let tuned = Cp::new(3).fit(&data).unwrap();
        prop_assert!((tuned.summary().loss / plain.summary().loss - 1.0).abs() < 1e-8);
        prop_assert!(tuned.model().align_to(plain.model()).unwrap().score() > 1.0 - 1e-6);
    }
}

#[test]
fn one_plain_sweep_is_the_textbook_update() {
    let start = random_model(&mut random_stream(5, 0), &[4, 3, 3], 1);
    let (data, mut factors) =
        (p_prime(), [Mode::A, Mode::B, Mode::C].map(|mode| start.factor(mode).to_owned()));
    for n in 0..3 {
        let others = polyad::linalg::khatri_rao(
            factors[(n + 2) % 3].as_ref(),
            factors[(n + 1) % 3].as_ref(),
        )
        .unwrap();
        factors[n] = data.unfold(Mode::new(n)).unwrap() * &others / others.squared_norm_l2();
    }
    let fit =
        Cp::new(1).plain_als(start, Stopping::relative(0.0).max_iterations(1)).fit(&data).unwrap();
    let expected = CpModel::new(&factors).unwrap().to_array().unwrap();
    assert_all_near(fit.model().to_array().unwrap().values(), expected.values(), 1e-9);
}

#[test]
fn a_swamp_is_crossed_and_not_taken_for_divergence() {
    let random = &mut random_stream(11, 0);
    let truth =
        CpModel::new(&[(); 3].map(|()| congruent_columns(random, 20, 4, 0.99).unwrap())).unwrap();
    let fit = Cp::new(4).fit(&truth.to_array().unwrap()).unwrap();
    assert!(
        fit.summary().converged() && fit.model().align_to(&truth).unwrap().score() > 1.0 - 1e-9
    );
}

#[test]
fn the_number_of_threads_changes_nothing() {
    let data = Simulation::cp(&[90, 80, 90], 4).run().unwrap().data;
    let with_threads = |threads| {
        let resources = Resources { threads: Some(threads), ..Resources::default() };
        analyse(&data, &Spec::new(Method::Cp { rank: 4 }), &resources).unwrap().model
    };
    assert_eq!(with_threads(1), with_threads(3));
}

#[test]
fn a_cancelled_fit_returns_a_model_with_its_true_loss() {
    let data = Simulation::cp(&[30, 30, 30], 3).run().unwrap().data.into_array();
    let cancel = Cancel::default();
    let flag = cancel.clone();
    let stop_early = move |progress| {
        if matches!(progress, Progress::Exploring { done: 3, .. }) {
            flag.cancel();
        }
    };
    let fit =
        Cp::new(3).starts(10_000).on_progress(stop_early).cancel_with(cancel).fit(&data).unwrap();
    assert!(fit.summary().termination == Termination::Cancelled && fit.summary().starts.run < 100);
    assert_near(fit.summary().loss, loss_of(&fit.model().to_array().unwrap(), &data, None), 1e-10);
}

#[test]
fn constraints_that_cannot_be_honoured_are_refused() {
    let conflict = Cp::new(2)
        .constrain(Mode::A, Constraint::Orthogonal)
        .constrain(Mode::A, Constraint::NonNegative);
    assert_eq!(
        conflict.fit(&p()).unwrap_err().to_string(),
        "mode A cannot be both orthogonal and non-negative"
    );
    let short = Cp::new(4).constrain(Mode::B, Constraint::Orthogonal).fit(&p());
    assert_eq!(short, Err(FitError::TooShort { mode: Mode::B, dimensions: 3, rank: 4 }));
    let misfit = Cp::new(2).constrain(Mode::A, Constraint::Fixed(Mat::ones(3, 2).into())).fit(&p());
    assert_eq!(
        misfit.unwrap_err().to_string(),
        "the fixed loadings of mode A must be 4x2, not 3x2"
    );
    assert!(Cp::new(2).constrain(Mode::D, Constraint::Unimodal).fit(&p()).is_err());
}

#[test]
fn an_unobserved_level_cannot_make_up_for_orthogonality() {
    let data = with(p(), &[0], f64::NAN);
    let cp = Cp::new(2).constrain(Mode::A, Constraint::Orthogonal);
    let (fit, dropped) =
        (cp.fit(&data).unwrap(), cp.fit(&p().select(Mode::A, &[1, 2, 3]).unwrap()).unwrap());
    assert!(is_orthogonal(fit.model().factor(Mode::A).subrows(1, 3)));
    assert_near(fit.summary().loss, dropped.summary().loss, 1e-5);
}

#[test]
fn a_source_that_dwarfs_the_others_does_not_hide_them() {
    for (seed, ratio) in (0..4).flat_map(|seed| [1e3, 1e5, 1e7].map(|ratio| (seed, ratio))) {
        let mut truth = random_model(&mut random_stream(seed, 0), &[20, 15, 12], 3);
        let rest = truth.select(&[Some(1), Some(2)]).unwrap().to_array().unwrap();
        truth.columns_mut(Mode::A).take(1).flatten().for_each(|x| *x *= ratio);
        let signal = truth.to_array().unwrap();
        let data = spoil(
            &signal,
            seed,
            0.01 * (rest.sum_of_squares() / signal.sum_of_squares()).sqrt(),
            0.0,
        );
        let fit = Cp::new(3).fit(&data).unwrap();
        assert!(
            fit.summary().loss < loss_of(&signal, &data, None),
            "seed {seed}, ratio {ratio}: {}",
            fit.summary()
        );
    }
}

#[test]
fn the_smoothing_penalty_is_the_roughness_of_the_fitted_array() {
    let data = spoil(&plant(Kind::Smooth, 1).0.to_array().unwrap(), 1, 0.5, 0.1);
    let smooth =
        |strength| Cp::new(3).constrain(Mode::B, Constraint::Smooth(strength)).fit(&data).unwrap();
    let (fit, rough) = (smooth(5.0), smooth(0.0));
    let roughness =
        |fit: &polyad::Fit<CpModel>| roughness_along(&fit.model().to_array().unwrap(), Mode::B);
    assert_near(fit.summary().penalty.unwrap(), 5.0 * roughness(&fit), 1e-8);
    assert!(roughness(&fit) < 0.2 * roughness(&rough));
}

proptest! {
    #[test]
    fn the_tiny_kernel_follows_the_plain_algorithm(seed: u64, shape in prop::array::uniform3(3..6_usize), rank in 1..=5_usize) {
        use polyad::fit::{Stopping, TinyCp};

        let random = &mut random_stream(seed, 0);
        let array = polyad::array::random::normal_array(random, &shape).unwrap();
        // More starts than any processor has lanes, so that some are refilled.
        let starts: Vec<_> = (0..11).map(|_| TinyCp::orthonormal_start(random, &shape, rank).unwrap()).collect();
        let (stopping, total) = (Stopping::relative(1e-2).max_iterations(12), array.sum_of_squares());
        for (start, end) in starts.iter().zip(TinyCp::new(stopping).run(&array, &starts).unwrap()) {
            let plain = Cp::new(rank).plain_als(start.clone(), stopping).fit(&array).unwrap();
            prop_assert_eq!((plain.summary().iterations, plain.summary().termination), (end.iterations, end.termination));
            prop_assert!(loss_of(&end.point.to_array().unwrap(), &plain.model().to_array().unwrap(), None) < 1e-12 * total);
            prop_assert!((end.point.loss(&array, None).unwrap() - end.loss).abs() < 1e-12 * total);
        }
    }
}
