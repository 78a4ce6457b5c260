//! The verdict, from data to words.

use polyad::analysis::{
    Check, IndscalOptions, Method, Modes, Point, Resources, Spec, Unique, check,
};
use polyad::array::mat;
use polyad::search::random_stream;
use polyad::theory::degeneracy::Course;
use polyad::{Array, Constraint, CpModel, Mode, Order};

use crate::fixtures::{
    assert_near, p, p_factors, p_prime, r, random_model, random_weights, run, spoil, w, with,
};

fn cp(rank: usize) -> Spec {
    Spec::new(Method::Cp { rank })
}

fn checked(array: &Array, spec: &Spec, model: &CpModel) -> Check {
    check(&array.view().into(), None, spec, model, &Resources::default()).unwrap()
}

fn khl() -> Array {
    Array::new(vec![1.0, 0.0, 0.0, -1.0, 0.0, 1.0, 1.0, 0.0], &[2, 2, 2], Order::Fortran).unwrap()
}

#[test]
fn a_sound_fit_is_a_unique_minimum_at_any_scale() {
    for spec in [cp(2), cp(2).constrain(Modes::All, Constraint::NonNegative)] {
        for array in [p(), p_prime(), with(p(), &[3, 2, 2], f64::NAN), with(p(), &[0], f64::NAN)] {
            let curvature = run(&array, &spec).report.verdict.curvature.unwrap();
            for unit in [1e-170, 1e-12, 1e160] {
                let verdict = run(&array.map(|x| unit * x), &spec).report.verdict;
                assert_eq!(
                    (verdict.point, verdict.unique, verdict.is_doubtful()),
                    (Point::Minimum, Unique::Yes, false)
                );
                assert_near(verdict.curvature.unwrap(), curvature, 1e-2 * curvature);
            }
        }
    }
}

#[test]
fn arrays_without_a_best_fit_are_degenerate_at_their_infimum() {
    for (array, infimum) in [(khl(), 75.0), (r(), 75.0), (w(), 100.0)] {
        let report = run(&array, &cp(2)).report;
        let degeneracy = &report.verdict.degeneracy;
        assert_eq!(
            (report.verdict.point, degeneracy.course, degeneracy.flagged),
            (Point::Degenerate, Course::Diverging, true)
        );
        assert_eq!(degeneracy.groups[0].components, [0, 1]);
        assert_near(report.fit.explained_percent, infimum, 0.01);
        assert_near(degeneracy.limit_percent.unwrap(), infimum, 1e-9);
        assert!(
            report.verdict.summary.contains("components 1 and 2")
                && report.verdict.summary.contains("an orthogonal mode")
        );
        let cured = run(&array, &cp(2).constrain(Mode::A, Constraint::Orthogonal)).report.verdict;
        assert!(cured.degeneracy.groups.is_empty() && cured.point != Point::Degenerate);
    }
}

#[test]
fn saddles_of_another_program_are_named_with_what_lies_below() {
    let start =
        CpModel::new(&[mat![[0.0], [1.0]], mat![[1.0], [0.0]], mat![[1.0], [0.0]]]).unwrap();
    let found = checked(&w(), &cp(1), &start);
    assert_eq!(found.verdict.point, Point::Saddle);
    assert_near(found.explained_percent, 100.0 / 3.0, 1e-9);
    assert_near(found.continued_percent.unwrap(), 400.0 / 9.0, 1e-6);

    let identity = mat![[1.0, 0.0], [0.0, 1.0]];
    let found = checked(
        &khl(),
        &cp(2),
        &CpModel::new(&[mat![[1.0, 1.0], [0.0, 0.0]], identity.clone(), identity]).unwrap(),
    );
    assert_eq!(found.verdict.point, Point::Saddle);
    assert_near(found.continued_percent.unwrap(), 75.0, 0.01);
}

#[test]
fn given_loadings_are_judged_as_they_are_or_with_their_sizes_estimated() {
    let factors = p_factors();
    let unit = factors.clone().map(|factor| polyad::linalg::unit_columns(factor.as_ref()));
    for factors in [factors.clone(), unit] {
        let found = checked(&p(), &cp(2), &CpModel::new(&factors).unwrap());
        assert_eq!((found.verdict.point, found.verdict.unique), (Point::Minimum, Unique::Yes));
        assert_near(found.explained_percent, 100.0, 1e-9);
    }
    let doubled = checked(&p().map(|x| 2.0 * x), &cp(2), &CpModel::new(&factors).unwrap());
    assert_eq!(doubled.verdict.point, Point::NotStationary);
}

#[test]
fn proportional_columns_leave_some_components_unique() {
    let mut truth = random_model(&mut random_stream(3, 0), &[7, 6, 5], 3);
    let twin = truth.factor(Mode::C).col(0) * 2.0;
    truth.factor_mut(Mode::C).col_mut(1).copy_from(twin);
    let report = run(&truth.to_array().unwrap(), &cp(3)).report;
    assert_eq!((report.verdict.point, report.verdict.unique), (Point::Singular, Unique::Partly));
    assert_eq!(report.verdict.tables[0].name(), "alternative_A");
    assert_eq!(report.verdict.uniqueness.unwrap().unique_components.len(), 1);
}

#[test]
fn every_constraint_and_model_gets_the_parts_that_apply() {
    let random = &mut random_stream(4, 0);
    let mut truth = random_model(random, &[8, 8, 6], 2);
    let coordinates = truth.factor(Mode::A).to_owned();
    truth.set_factor(Mode::B, coordinates.as_ref()).unwrap();
    let (symmetric, pattern) =
        (truth.to_array().unwrap(), polyad::Mat::from_fn(8, 2, |i, r| f64::from(i != r)));
    let noisy = spoil(&symmetric, 4, 0.05, 0.1);
    let indscal =
        Spec::new(Method::Indscal(IndscalOptions { rank: 2, ..IndscalOptions::default() }));
    let cases = [
        (&symmetric, indscal.clone(), Point::Minimum),
        (&symmetric, indscal.constrain(Mode::A, Constraint::Orthogonal), Point::Minimum),
        (&noisy, cp(2).constrain(Mode::C, Constraint::Orthogonal), Point::Minimum),
        (&noisy, cp(2).constrain(Mode::A, Constraint::Zeros(pattern.into())), Point::Minimum),
        (&noisy, cp(2).constrain(Mode::A, Constraint::Fixed(coordinates.into())), Point::Minimum),
        (&noisy, cp(2).constrain(Mode::A, Constraint::Smooth(1.0)), Point::NotAssessed),
        (&noisy, Spec::new(Method::tucker(&[2, 2, 2])), Point::NotAssessed),
    ];
    for (array, spec, point) in cases {
        assert_eq!(run(array, &spec).report.verdict.point, point, "{spec:?}");
    }
    let weights = random_weights(noisy.shape(), 1);
    let weighted = polyad::analysis::analyse_weighted(
        &noisy.into(),
        Some(&weights),
        &cp(2),
        &Resources::default(),
    );
    assert_eq!(weighted.unwrap().report.verdict.point, Point::Minimum);
}

#[test]
fn a_level_with_one_cell_is_named_and_does_not_look_like_divergence() {
    for (seed, mode) in (0..12).zip(Mode::all(3).cycle()) {
        let whole = spoil(
            &random_model(&mut random_stream(seed, 0), &[8, 7, 6], 3).to_array().unwrap(),
            seed,
            0.05,
            0.0,
        );
        let kept = |i: &[usize]| i[mode.index()] > 0 || i == [0; 3];
        let array =
            Array::from_fn(whole.shape(), |i| whole.get(i).filter(|_| kept(i)).unwrap_or(f64::NAN))
                .unwrap();
        let report = run(&array, &cp(3)).report;
        assert_eq!(
            (report.verdict.point, report.verdict.unique),
            (Point::Singular, Unique::Unknown),
            "{seed}"
        );
        assert_eq!(report.fit.sparse_levels, [polyad::array::Level::new(mode, 0)]);
    }
}

#[test]
fn two_completions_of_equal_fit_are_not_called_unique() {
    let array =
        Array::from_fn(&[2; 3], |i| if i.iter().sum::<usize>() % 2 == 0 { 1.0 } else { f64::NAN })
            .unwrap();
    assert_eq!(run(&array, &cp(1)).report.verdict.unique, Unique::Unknown);
}

#[test]
fn loadings_that_break_a_constraint_are_refused_whether_or_not_they_could_be_classified() {
    let (model, data) = (CpModel::new(&p_factors()).unwrap(), p().into());
    let fixed = Constraint::Fixed(mat![[1.0, 0.0], [0.0, 1.0], [1.0, 1.0]].into());
    for (modes, constraint) in [
        (Modes::All, Constraint::Orthogonal),
        (Mode::A.into(), Constraint::Unimodal),
        (Mode::B.into(), fixed),
    ] {
        let (name, spec) = (constraint.name(), cp(2).constrain(modes, constraint));
        assert!(
            check(&data, None, &spec, &model, &Resources::default())
                .unwrap_err()
                .to_string()
                .contains(name)
        );
    }
}
