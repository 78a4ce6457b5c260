//! Cancelling groups, their course, and the Schur solution against CP.

#![allow(clippy::unwrap_used, reason = "a failed step fails the test")]

use polyad_array::random::{normal_array, normal_matrix};
use polyad_array::{Array, CpModel, Mat, Mode, Order, mat};
use polyad_fit::{Cp, Termination};
use polyad_search::random_stream;
use polyad_theory::degeneracy::{Course, Schur, groups, least_triple_cosine};
use proptest::prelude::*;

proptest! {
    #![proptest_config(ProptestConfig { cases: 60, max_shrink_iters: 0, ..ProptestConfig::default() })]

    #[test]
    fn the_schur_loss_is_the_infimum_of_cp(seed: u64, p in 2..=5_usize, fewer in 0..=1_usize) {
        let (array, rank) = (normal_array(&mut random_stream(seed, 0), &[p, p, 2]).unwrap(), p - fewer);
        let (schur, total) = (Schur::fit(&array, rank).unwrap(), array.sum_of_squares());
        let cp = Cp::new(rank).starts(50).fit(&array).unwrap();
        let gap = cp.summary().loss - schur.loss;
        // Diverging CP is stopped short of its infimum, and the more so the larger its group.
        prop_assert!(gap >= -1e-12 * total && gap <= 1e-3 * total, "CP is {gap:e} above {schur:?}");
        let fitted = |i: &[usize]| schur.left.row(i[0]) * &schur.triangles[i[2]] * schur.right.row(i[1]).transpose();
        let residuals = Array::from_fn(array.shape(), |i| array.get(i).unwrap() - fitted(i)).unwrap();
        prop_assert!((residuals.sum_of_squares() - schur.loss).abs() <= 1e-12 * total);
        match &schur.cp {
            Some(model) => prop_assert!((model.loss(&array, None).unwrap() - schur.loss).abs() <= 1e-9 * total),
            None => prop_assert!(!schur.diverging.is_empty() && !groups(cp.model()).unwrap().is_empty()),
        }
    }
}

#[test]
fn the_schur_solution_takes_slices_along_any_mode_and_at_any_scale() {
    let array = normal_array(&mut random_stream(1, 0), &[7, 4, 2]).unwrap();
    let turned = array.permute(&[Mode::C, Mode::B, Mode::A]).unwrap().map(|x| 1e160 * x);
    let [plain, turned] =
        [array, turned].map(|array| Schur::fit(&array, 3).unwrap().explained_percent);
    assert!((plain - turned).abs() < 1e-9);
}

#[test]
fn a_repeated_ratio_with_enough_eigenvectors_does_not_diverge() {
    let array =
        Array::from_fn(&[2, 2, 2], |i| f64::from(i[0] == i[1]) * (1 + i[2]) as f64).unwrap();
    let schur = Schur::fit(&array, 2).unwrap();
    assert!(schur.diverging.is_empty() && schur.cp.unwrap().loss(&array, None).unwrap() < 1e-20);
}

#[test]
fn three_components_can_cancel_with_no_opposed_pair() {
    let sums_to_nothing =
        mat![[100.0, -50.0, -50.0, 0.0], [0.0, 86.0, -86.0, 0.0], [1.0, 0.0, 0.0, 5.0]];
    let alike = mat![[1.0, 1.0, 1.0, 0.0], [0.01, 0.0, -0.01, 1.0]];
    let model = CpModel::new(&[sums_to_nothing, alike.clone(), alike]).unwrap();
    assert!(least_triple_cosine(&model).unwrap().unwrap() > -0.51);
    assert_eq!(
        groups(&model).unwrap().iter().map(|group| &group.components[..]).collect::<Vec<_>>(),
        [[0, 1, 2]]
    );
}

#[test]
fn collinear_components_of_one_sign_form_no_group() {
    let close = Mat::from_fn(6, 4, |i, r| 1.0 + 0.2 * f64::from(i == r));
    let sizes = Mat::from_fn(6, 4, |i, r| close[(i, r)] * 10_f64.powi(r as i32));
    assert_eq!(groups(&CpModel::new(&[sizes, close.clone(), close]).unwrap()).unwrap(), []);
}

#[test]
fn the_same_start_is_a_swamp_for_one_array_and_diverges_for_another() {
    let near = mat![[1.0, 1.0], [0.1, 0.0]];
    let start = CpModel::new(&[mat![[10.0, -10.0], [1.0, 0.0]], near.clone(), near]).unwrap();
    let limit = Array::from_fn(&[2, 2, 2], |i| f64::from(i.iter().sum::<usize>() == 1)).unwrap();
    let sound =
        Array::new(vec![1.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 1.0], &[2, 2, 2], Order::C).unwrap();
    let courses = [&limit, &sound, &start.to_array().unwrap()]
        .map(|array| Course::follow(array, &start).unwrap());
    assert_eq!(courses, [Course::Diverging, Course::Swamp, Course::Bounded]);
    let plain =
        CpModel::new(&[0, 1, 2].map(|n| normal_matrix(&mut random_stream(n, 0), 9, 2))).unwrap();
    assert_eq!(Course::between(&plain, &plain, Termination::Converged).unwrap(), Course::Sound);
}
