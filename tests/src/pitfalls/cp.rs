use polyad::analysis::{Method, Point, Resources, Spec, Unique, analyse};
use polyad::array::{Axis, Level, mat};
use polyad::fit::{FitError, Stopping};
use polyad::{Array, Constraint, Cp, CpModel, Labelled, Mode, Order, Termination};

use crate::fixtures::*;

fn non_negative(rank: usize) -> Cp {
    Mode::all(3).fold(Cp::new(rank), |cp, mode| cp.constrain(mode, Constraint::NonNegative))
}

fn free_and_non_negative() -> [Cp; 2] {
    [Cp::new(2), non_negative(2)]
}

fn spec(rank: usize) -> Spec {
    Spec::new(Method::Cp { rank })
}

fn explained(cp: Cp, array: &Array) -> f64 {
    cp.fit(array).unwrap().summary().explained_percent
}

#[test]
fn every_seed_gives_the_same_exact_model() {
    let first = Cp::new(2).fit(&p()).unwrap();
    for seed in 0..10 {
        let fit = Cp::new(2).seed(seed).fit(&p()).unwrap();
        assert!(fit.summary().converged() && fit.summary().loss < 1e-18);
        assert_all_near(&fit.model().weights(), &[44.4972, 35.4965], 1e-4);
        assert_all_near(fit.model().parameters(), first.model().parameters(), 1e-9);
    }
    assert_near(explained(Cp::new(1), &p()), 91.0294, 1e-4);
}

#[test]
fn shares_leave_the_overlap_apart() {
    let (_, summary) = Cp::new(2).fit(&p()).unwrap().into_parts();
    assert_all_near(&summary.shares_percent, &[46.81, 29.79], 0.005);
    assert_near(summary.overlap_percent, 23.40, 0.005);
}

#[test]
fn a_rerun_has_identical_bits() {
    for cp in free_and_non_negative() {
        assert_eq!(cp.fit(&p_prime()).unwrap(), cp.fit(&p_prime()).unwrap());
    }
}

#[test]
fn an_inexact_fit_is_carried_to_its_end() {
    for cp in free_and_non_negative() {
        let (model, summary) = cp.fit(&p_prime()).unwrap().into_parts();
        assert_near(summary.loss, 0.887427, 1e-6);
        assert_near(
            cp.warm_start(model).fit(&p_prime()).unwrap().summary().loss,
            summary.loss,
            1e-6,
        );
    }
}

#[test]
fn an_iteration_cap_is_flagged() {
    let mut spec = spec(2);
    spec.max_iterations = Some(2);
    let report = run(&p_prime(), &spec).report;
    assert_eq!((report.converged, report.verdict.point), (false, Point::NotStationary));
}

#[test]
fn a_missing_cell_is_imputed() {
    for cp in free_and_non_negative() {
        let fit = cp.fit(&with(p(), &[3, 2, 2], f64::NAN)).unwrap();
        assert_near(fit.summary().explained_percent, 100.0, 1e-12);
        assert_near(fit.model().to_array().unwrap().get(&[3, 2, 2]).unwrap(), 26.0, 1e-8);
    }
}

#[test]
fn a_masked_value_reaches_nothing() {
    let mask = with(p().map(|_| 1.0), &[3, 2, 2], 0.0);
    let fit = |value| Cp::new(2).fit_weighted(&with(p_prime(), &[3, 2, 2], value), &mask).unwrap();
    for value in [9999.0, f64::NAN, f64::INFINITY] {
        assert_eq!(fit(value), fit(0.0));
    }
}

#[test]
fn with_a_missing_cell_the_loss_is_over_the_others_and_never_rises() {
    let data = with(p_prime(), &[3, 2, 2], f64::NAN);
    let (_, summary) = Cp::new(2).fit(&data).unwrap().into_parts();
    assert_all_near(&[summary.loss, summary.sum_of_squares], &[0.885759, 3557.0], 1e-6);
    assert_near(summary.explained_percent, 99.9751, 1e-4);
    let start = random_model(&mut polyad::search::random_stream(1, 0), &[4, 3, 3], 2);
    let after = |sweeps| {
        Cp::new(2).plain_als(start.clone(), Stopping::relative(0.0).max_iterations(sweeps))
    };
    let losses: Vec<_> =
        (1..40).map(|sweeps| after(sweeps).fit(&data).unwrap().summary().loss).collect();
    assert!(losses.is_sorted_by(|a, b| a >= b));
}

#[test]
fn a_slab_without_cells_gets_missing_scores() {
    let Ok(fit) = Cp::new(2).fit(&with(p(), &[0], f64::NAN)) else {
        panic!("the other slabs can be fitted")
    };
    assert_eq!(fit.summary().unobserved_levels, [Level::new(Mode::A, 0)]);
    let scores = fit.model().factor(Mode::A);
    assert!(scores.row(0).iter().all(|x| x.is_nan()) && scores.subrows(1, 3).is_all_finite());
    assert_near(fit.summary().explained_percent, 100.0, 1e-12);
}

#[test]
fn hopeless_input_is_an_error_that_names_the_cause() {
    let message = |result: Result<_, FitError>| result.unwrap_err().to_string();
    assert!(message(Cp::new(2).fit(&p().map(|_| f64::NAN))).contains("every cell is missing"));
    assert!(message(Cp::new(2).fit(&p().map(|_| 0.0))).contains("nothing to fit"));
    assert!(message(Cp::new(0).fit(&p())).contains("the rank must be from 1"));
    assert!(message(Cp::new(2).fit_weighted(&p(), &w())).contains("must be 4x3x3, not 2x2x2"));
    assert!(
        message(Cp::new(2).fit_weighted(&p(), &with(p(), &[1, 0, 2], -1.0)))
            .contains("A 2, B 1, C 3 has weight -1")
    );
    assert!(message(Cp::new(2).fit(&p().slice(Mode::A, 0).unwrap())).contains("3 or more modes"));
    assert!(
        Array::zeros(&[4, 0, 3], Order::C)
            .unwrap_err()
            .to_string()
            .contains("mode B has no levels")
    );
    for data in [p(), with(p(), &[1, 1], f64::NAN)] {
        let infinite = with(data, &[0, 0, 0], f64::INFINITY);
        assert!(
            message(Cp::new(2).fit(&infinite)).starts_with("the cell at A 1, B 1, C 1 is infinite")
        );
    }
}

#[test]
fn a_zero_slab_has_zero_scores() {
    let fit = Cp::new(2).fit(&with(p(), &[0], 0.0)).unwrap();
    assert_near(fit.summary().explained_percent, 100.0, 1e-12);
    assert!(fit.model().factor(Mode::A).row(0).norm_max() < 1e-12);
}

#[test]
fn a_constant_slab_fits_but_cannot_be_scaled_after_centring() {
    let data = with(p(), &[0], 5.0);
    assert_near(explained(Cp::new(3), &data), 100.0, 1e-10);
    let mut spec = spec(2);
    (spec.center, spec.scale) = (Mode::B.into(), Mode::A.into());
    let axes =
        vec![Axis::new("sample", ["blank", "x", "y", "z"]), Axis::default(), Axis::default()];
    let error =
        analyse(&Labelled::new(data, axes).unwrap(), &spec, &Resources::default()).unwrap_err();
    assert!(error.to_string().starts_with("level 1 (\"blank\") of mode A has no spread"));
}

#[test]
fn surplus_components_are_empty_and_flagged() {
    let ones = Array::from_fn(&[2, 3, 4], |_| 1.0).unwrap();
    for (data, rank, surplus) in [(ones, 2, vec![1]), (p(), 3, vec![2]), (p(), 5, vec![2, 3, 4])] {
        for seed in 0..5 {
            let mut spec = spec(rank);
            spec.seed = seed;
            let report = run(&data, &spec).report;
            assert_near(report.fit.explained_percent, 100.0, 1e-12);
            assert!(
                report.converged
                    && report.fit.shares_percent.iter().all(|&share| share < 100.0 + 1e-9)
            );
            assert_eq!(
                (&report.fit.empty_components, report.verdict.unique),
                (&surplus, Unique::No)
            );
        }
    }
}

#[test]
fn a_single_slab_is_a_matrix() {
    let slab = p().select(Mode::A, &[0]).unwrap();
    assert_near(explained(Cp::new(1), &slab), 98.355, 1e-3);
    let report = run(&slab, &spec(2)).report;
    assert_near(report.fit.explained_percent, 100.0, 1e-12);
    assert_eq!(report.verdict.unique, Unique::No);
}

#[test]
fn the_scale_of_the_data_changes_only_the_weights() {
    for (cp, data) in free_and_non_negative()
        .into_iter()
        .flat_map(|cp| [(cp.clone(), p()), (cp, with(p(), &[1, 1, 1], f64::NAN))])
    {
        let plain = cp.fit(&data).unwrap();
        for scale in [1e-170, 1e-150, 1e-18, 1e-12, 1e12, 1e18, 1e150, 1e160] {
            let (mut model, summary) = cp.fit(&data.map(|x| x * scale)).unwrap().into_parts();
            assert!(
                summary.converged()
                    && summary.empty_components.is_empty()
                    && summary.cancelling.is_empty()
            );
            assert_near(summary.explained_percent, 100.0, 1e-12);
            assert_all_near(&summary.shares_percent, &plain.summary().shares_percent, 1e-8);
            assert_near(model.weights()[0] / scale, 44.4972, 1e-4);
            model.columns_mut(Mode::A).flatten().for_each(|x| *x /= scale);
            assert_all_near(model.parameters(), plain.model().parameters(), 1e-8);
        }
    }
}

#[test]
fn memory_order_does_not_matter() {
    let padded: Vec<_> = p().values().iter().flat_map(|&x| [x, f64::NAN]).collect();
    let strided = Array::from_strided(&padded, 0, &[4, 3, 3], &[18, 6, 2], Order::C).unwrap();
    let expected = Cp::new(2).fit(&p()).unwrap();
    for data in [p().in_order(Order::Fortran).into_owned(), strided] {
        assert_all_near(
            Cp::new(2).fit(&data).unwrap().model().parameters(),
            expected.model().parameters(),
            1e-9,
        );
        assert_eq!(data, p());
    }
}

#[test]
fn negative_data_give_the_zero_non_negative_model() {
    let (model, summary) = non_negative(2).fit(&p().map(|x| -x)).unwrap().into_parts();
    assert!(model.parameters().iter().all(|&x| x == 0.0));
    assert_eq!((summary.explained_percent, summary.empty_components), (0.0, vec![0, 1]));
}

#[test]
fn negative_noise_is_not_clipped() {
    let data = with(p(), &[0, 0, 0], -0.1);
    let fit = non_negative(2).fit(&data).unwrap();
    assert!(fit.model().parameters().iter().all(|&x| x >= 0.0));
    assert_near(fit.summary().loss, loss_of(&fit.model().to_array().unwrap(), &data, None), 1e-9);
}

#[test]
fn a_start_at_a_saddle_is_left() {
    let saddle =
        CpModel::new(&[mat![[0.0], [1.0]], mat![[1.0], [0.0]], mat![[1.0], [0.0]]]).unwrap();
    assert_near(
        explained(Cp::new(1).plain_als(saddle.clone(), Stopping::relative(1e-9)), &w()),
        33.33,
        0.01,
    );
    for (seed, cp) in
        (0..20).flat_map(|seed| [(seed, Cp::new(1)), (seed, Cp::new(1).warm_start(saddle.clone()))])
    {
        let fit = cp.seed(seed).fit(&w()).unwrap();
        assert_near(fit.summary().explained_percent, 44.44, 0.01);
        assert_near(fit.model().weights()[0], 1.1547, 1e-4);
    }
}

#[test]
fn without_a_best_fit_the_diverging_pair_is_flagged() {
    for (seed, (data, limit)) in
        (0..10).flat_map(|seed| [(seed, (w(), 100.0)), (seed, (r(), 75.0))])
    {
        let (_, summary) = Cp::new(2).seed(seed).fit(&data).unwrap().into_parts();
        assert_near(summary.explained_percent, limit, 0.01);
        assert_eq!(
            (summary.termination, &summary.cancelling[0].components),
            (Termination::Diverging, &vec![0, 1])
        );
        let (_, exact) = Cp::new(3).seed(seed).fit(&data).unwrap().into_parts();
        assert!(
            exact.converged() && exact.loss < 1e-18 && exact.empty_components.is_empty(),
            "{exact:?}"
        );
    }
}

#[test]
fn fixed_modes_come_back_bit_for_bit() {
    let factors = p_factors();
    for free in Mode::all(3) {
        let fixed = Mode::all(3).filter(|&mode| mode != free);
        let cp = fixed.clone().fold(Cp::new(2), |cp, mode| {
            cp.constrain(mode, Constraint::Fixed(factors[mode.index()].clone().into()))
        });
        let fit = cp.fit(&p()).unwrap();
        assert!(fixed.into_iter().all(|mode| fit.model().factor(mode) == factors[mode.index()]));
        assert!((fit.model().factor(free) - &factors[free.index()]).norm_max() < 1e-10);
    }
}

#[test]
fn matching_ignores_order_and_paired_signs_and_refuses_nan() {
    let [a, b, c] = p_factors();
    let model = CpModel::new(&[a.clone(), b.clone(), c.clone()]).unwrap();
    let copy = CpModel::new(&[-&a, -&b, c]).unwrap().select(&[Some(1), Some(0)]).unwrap();
    let alignment = copy.align_to(&model).unwrap();
    assert_eq!(alignment.partners, [Some(1), Some(0)]);
    assert_near(alignment.score(), 1.0, 1e-12);
    assert_eq!(model.select(&[Some(0), None]).unwrap().align_to(&model).unwrap().score(), 0.0);
    let mut broken = model.clone();
    broken.parameters_mut()[0] = f64::NAN;
    assert!(broken.align_to(&model).is_err());
}
