//! INDSCAL.

use polyad::analysis::{IndscalOptions, Method, Parameters, Spec};
use polyad::array::random::{normal_array, normal_matrix, uniform};
use polyad::fit::IndscalRoute;
use polyad::search::{Random, random_stream};
use polyad::{Array, Constraint, Cp, CpModel, Indscal, Mat, Mode};
use proptest::prelude::*;

use crate::fixtures::*;
use crate::planted::{Kind, Planted};

fn with_saliences(random: &mut Random, coordinates: &Mat<f64>) -> CpModel {
    let saliences = Mat::from_fn(9, coordinates.ncols(), |_, _| uniform(random, 0.1, 2.0));
    CpModel::new(&[coordinates.clone(), coordinates.clone(), saliences]).unwrap()
}

/// Copies the lower triangle of each slice to the upper.
fn symmetrised(array: &Array) -> Array {
    Array::from_fn(array.shape(), |i| array.get(&[i[0].max(i[1]), i[0].min(i[1]), i[2]]).unwrap())
        .unwrap()
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 10, ..few_cases() })]

    #[test]
    fn each_constraint_recovers_its_planted_model(seed: u64, holes: bool, non_negative: bool) {
        for kind in Kind::ALL.into_iter().filter(|kind| !kind.is_smooth()) {
            let random = &mut random_stream(seed, 0);
            let planted = Planted::new(kind, random, 16, 3);
            let truth = with_saliences(random, &planted.loadings);
            let data = symmetrised(&spoil(&truth.to_array().unwrap(), seed, 0.02, if holes { 0.2 } else { 0.0 }));
            let indscal = planted.constraints().fold(Indscal::new(3), |indscal, c| indscal.constrain(Mode::A, c));
            let indscal = if non_negative { indscal.constrain(Mode::C, Constraint::NonNegative) } else { indscal };
            let (model, summary) = indscal.fit(&data).unwrap().into_parts();
            prop_assert!((model.factor(Mode::A) - model.factor(Mode::B)).norm_max() < 1e-14, "{kind:?}");
            prop_assert!(summary.converged() && planted.is_obeyed_by(model.factor(Mode::A)), "{kind:?}");
            prop_assert!(model.align_to(&truth).unwrap().score() > 0.99, "{kind:?}");
            prop_assert!((summary.loss / loss_of(&model.to_array().unwrap(), &data, None) - 1.0).abs() < 1e-8, "{kind:?}");
            assert_monotone(|search| indscal.search(search).fit(&data));
        }
    }

    #[test]
    fn both_routes_agree_where_cp_is_symmetric_whichever_mode_holds_the_subjects(seed: u64) {
        let random = &mut random_stream(seed, 0);
        let coordinates = normal_matrix(random, 12, 2);
        let data = symmetrised(&spoil(&with_saliences(random, &coordinates).to_array().unwrap(), seed, 0.1, 0.0));
        let direct = Indscal::new(2).fit(&data).unwrap();
        let through = Indscal::new(2).route(IndscalRoute::ThroughCp).fit(&data.permute(&[Mode::C, Mode::A, Mode::B]).unwrap()).unwrap();
        prop_assert!(through.summary().equivalence.as_ref().unwrap().equivalent);
        prop_assert!((through.model().factor(Mode::A) - direct.model().factor(Mode::C)).norm_max() < 1e-3);
        prop_assert!((through.summary().loss / direct.summary().loss - 1.0).abs() < 1e-7);
    }

    #[test]
    fn weighted_distances_give_back_their_configuration(seed: u64, one_triangle: bool) {
        let random = &mut random_stream(seed, 0);
        let raw = normal_matrix(random, 8, 2);
        let coordinates = Mat::from_fn(8, 2, |i, r| raw[(i, r)] - raw.col(r).sum() / 8.0);
        let truth = with_saliences(random, &coordinates);
        let distance = |i: &[usize]| (0..2).map(|r| truth.factor(Mode::C)[(i[2], r)] * (raw[(i[0], r)] - raw[(i[1], r)]).powi(2)).sum::<f64>().sqrt();
        let data = Array::from_fn(&[8, 8, 9], |i| if one_triangle && i[0] <= i[1] { f64::NAN } else { distance(i) }).unwrap();
        let options = IndscalOptions { rank: 2, dissimilarities: true, ..IndscalOptions::default() };
        let model = run(&data, &Spec::new(Method::Indscal(options))).model;
        prop_assert!(matches!(&model.parameters, Parameters::Cp(found) if found.align_to(&truth).unwrap().score() > 1.0 - 1e-9));
        prop_assert!(error_of(&model.fitted_in_original_units().unwrap(), &data) < 1e-7);
    }
}

/// The slices have eigenvalues of equal size, so CP has a whole family of best fits.
#[test]
fn coordinates_that_are_not_equivalent_are_reported() {
    let data = Array::from_fn(&[2, 2, 2], |i| f64::from(i[0] != i[1]) * (1 + i[2]) as f64).unwrap();
    let (_, summary) =
        Indscal::new(1).route(IndscalRoute::ThroughCp).fit(&data).unwrap().into_parts();
    let equivalence = summary.equivalence.unwrap();
    assert_near(equivalence.cp_loss, Cp::new(1).fit(&data).unwrap().summary().loss, 1e-9);
    assert!(!equivalence.equivalent && equivalence.congruence < 1.0);
    assert_near(Indscal::new(1).fit(&data).unwrap().summary().loss, 5.0, 1e-9);
}

#[test]
fn one_triangle_is_enough_and_keeps_its_own_loss() {
    let full = symmetrised(&normal_array(&mut random_stream(2, 0), &[6, 6, 4]).unwrap());
    let lower =
        Array::from_fn(&[6, 6, 4], |i| if i[0] >= i[1] { full.get(i).unwrap() } else { f64::NAN })
            .unwrap();
    let (model, summary) = Indscal::new(1).fit(&lower).unwrap().into_parts();
    assert_near(summary.loss, loss_of(&model.to_array().unwrap(), &lower, None), 1e-9);
}

#[test]
fn asymmetric_slices_are_refused_with_the_worst_cell() {
    let data =
        with(with(Array::from_fn(&[3, 3, 2], |_| 1.0).unwrap(), &[0, 1, 0], 1.5), &[0, 2, 1], 4.0);
    let message = Indscal::new(1).fit(&data).unwrap_err().to_string();
    assert!(
        message.ends_with("the cell at A 1, B 3, C 2 is 4, and its mirror image 1"),
        "{message}"
    );
}

#[test]
fn symmetry_tells_which_mode_of_a_cube_holds_the_subjects() {
    let random = &mut random_stream(1, 0);
    let coordinates = normal_matrix(random, 9, 2);
    let truth = with_saliences(random, &coordinates);
    let cube = symmetrised(&truth.to_array().unwrap());
    let fit = Indscal::new(2).fit(&cube.permute(&[Mode::C, Mode::A, Mode::B]).unwrap()).unwrap();
    assert!(recovery(fit.model().factor(Mode::A), truth.factor(Mode::C)) > 0.9999);
}
