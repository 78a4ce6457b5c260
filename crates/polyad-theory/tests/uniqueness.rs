//! k-ranks against their definition, and the conditions against published cases.

#![allow(clippy::unwrap_used, reason = "a failed step fails the test")]

use polyad_array::random::{normal_matrix, uniform};
use polyad_array::{CpModel, Mat, Mode, mat};
use polyad_linalg::numerical_rank;
use polyad_search::random_stream;
use polyad_theory::uniqueness::{
    Condition, Unique, k_rank, reduce, reduce_to_identity, uniqueness,
};
use proptest::prelude::*;

fn random_factors(seed: u64, shape: &[usize], rank: usize) -> Vec<Mat<f64>> {
    let random = &mut random_stream(seed, 0);
    shape.iter().map(|&levels| normal_matrix(random, levels, rank)).collect()
}

fn answer(factors: &[Mat<f64>]) -> (Unique, Option<Condition>) {
    let model = CpModel::new(factors).unwrap();
    let found = uniqueness(&model).unwrap();
    if found.answer != Unique::Yes && found.answer != Unique::Unknown {
        let (array, other) = (model.to_array().unwrap(), found.alternative.unwrap());
        assert!(other.loss(&array, None).unwrap() <= 1e-18 * array.sum_of_squares());
        let alignment = other.align_to(&model).unwrap();
        assert!(alignment.score() < 0.9999 || other.weights() != model.weights());
        assert!(found.unique_components.iter().all(|&r| alignment.congruences[r] > 1.0 - 1e-12));
    }
    (found.answer, found.condition)
}

/// Small whole numbers, among which dependences are common.
fn coarse_matrix(seed: u64, rows: usize, columns: usize) -> Mat<f64> {
    let random = &mut random_stream(seed, rows as u64);
    Mat::from_fn(rows, columns, |_, _| uniform(random, -2.5, 2.5).round())
}

proptest! {
    #[test]
    fn the_k_rank_matches_its_definition(seed: u64, rows in 1..6_usize, columns in 1..8_usize) {
        let x = coarse_matrix(seed, rows, columns);
        let is_dependent = |set: &u32| {
            let chosen: Vec<_> = (0..columns).filter(|r| set >> r & 1 == 1).collect();
            numerical_rank(Mat::from_fn(rows, chosen.len(), |i, j| x[(i, chosen[j])]).as_ref()).unwrap() < chosen.len()
        };
        let expected = (1..1 << columns).filter(is_dependent).map(|set| set.count_ones() as usize - 1).min().unwrap_or(columns);
        let found = k_rank(x.as_ref()).unwrap();
        prop_assert_eq!((found.at_least, found.at_most), (expected, expected));
    }

    #[test]
    fn the_reductions_keep_the_answer_and_every_no_has_its_witness(seed: u64, rank in 1..4_usize) {
        let factors = [2, 3, 4].map(|rows| coarse_matrix(seed, rows, rank));
        let model = CpModel::new(&factors).unwrap();
        prop_assume!(!model.weights().contains(&0.0));
        let before = answer(&factors);
        for reduced in [reduce(&model).unwrap(), reduce_to_identity(&model).unwrap()] {
            let after = uniqueness(&reduced).unwrap();
            prop_assert_eq!((after.answer, after.condition), before);
            prop_assert!(after.k_ranks.iter().zip(reduced.shape()).all(|(k, &rows)| k.rank == rows));
        }
    }
}

#[test]
fn the_example_after_theorem_3_meets_harshman_but_not_jennrich() {
    let c = mat![[1.0, 1.0, 2.0], [2.0, 2.0, 4.0], [1.0, 2.0, 3.0]];
    let found = k_rank(c.as_ref()).unwrap();
    assert_eq!((found.rank, found.at_least, k_rank(c.transpose()).unwrap().at_most), (2, 2, 1));
    let factors = [random_factors(0, &[4, 5], 3), vec![c]].concat();
    assert_eq!(answer(&factors), (Unique::Yes, Some(Condition::Harshman)));
    let meets = |condition: Condition| {
        condition.margin(&CpModel::new(&factors).unwrap()).unwrap().is_some()
    };
    assert!(meets(Condition::Kruskal) && !meets(Condition::Jennrich));
}

#[test]
fn the_margin_is_the_least_singular_value_of_the_weakest_set() {
    let (sin, cos) = 0.1_f64.sin_cos();
    let found = k_rank(mat![[1.0, 0.0, 3.0 * cos], [0.0, 2.0, 3.0 * sin]].as_ref()).unwrap();
    assert!((found.margin - (1.0 - cos).sqrt()).abs() < 1e-12);
}

#[test]
fn large_matrices_get_an_exact_k_rank_or_honest_bounds() {
    let bounds = |x: &Mat<f64>| k_rank(x.as_ref()).map(|k| (k.at_least, k.at_most)).unwrap();
    let [tall, nearly_square, mut wide] = [(300, 200), (29, 30), (20, 60)]
        .map(|(rows, rank)| random_factors(1, &[rows], rank).remove(0));
    assert_eq!(
        [bounds(&tall), bounds(&nearly_square), bounds(&wide)],
        [(200, 200), (29, 29), (3, 20)]
    );
    let sum = wide.col(3) + wide.col(40);
    wide.col_mut(59).copy_from(sum);
    assert_eq!(bounds(&wide), (2, 2));
}

#[test]
fn each_sufficient_condition_decides_its_own_cases() {
    use Condition::{Jennrich, JiangSidiropoulos, Kruskal, RankOne, SidiropoulosBro};
    let cases: [(&[usize], _, _); _] = [
        (&[3, 1, 2], 1, RankOne),
        (&[5, 4, 3], 3, Jennrich),
        (&[4, 4, 4], 5, Kruskal),
        (&[2, 2, 2, 3], 3, SidiropoulosBro),
        (&[4, 4, 9], 9, JiangSidiropoulos),
    ];
    for (shape, rank, condition) in cases {
        assert_eq!(answer(&random_factors(2, shape, rank)), (Unique::Yes, Some(condition)));
    }
}

#[test]
fn compounds_of_four_rows_pass_at_rank_9_and_fail_at_10() {
    let meets = |condition: Condition, rank| {
        condition
            .margin(&CpModel::new(&random_factors(3, &[4, 4, 12], rank)).unwrap())
            .unwrap()
            .is_some()
    };
    assert!(meets(Condition::JiangSidiropoulos, 9) && !meets(Condition::Kruskal, 9));
    assert!(!meets(Condition::JiangSidiropoulos, 10));
}

#[test]
fn each_kind_of_no_comes_with_another_solution() {
    use Condition::{
        AlternativeFound, DeficientKhatriRao, EmptyComponent, KruskalFails, ProportionalColumns,
    };
    let cases: [(&[usize], _, _); _] = [
        (&[5, 4], 2, ProportionalColumns),
        (&[4, 4, 1], 3, ProportionalColumns),
        (&[2, 2, 6], 5, DeficientKhatriRao),
        (&[2, 2, 3], 3, KruskalFails),
        (&[3, 3, 3], 5, AlternativeFound),
    ];
    for (shape, rank, condition) in cases {
        assert_eq!(answer(&random_factors(4, shape, rank)), (Unique::No, Some(condition)));
    }
    let mut model = CpModel::new(&random_factors(4, &[3, 3, 3], 2)).unwrap();
    model.factor_mut(Mode::B).col_mut(1).fill(0.0);
    assert_eq!(
        answer(&model.modes().map(|mode| model.factor(mode).to_owned()).collect::<Vec<_>>()),
        (Unique::No, Some(EmptyComponent))
    );
}

#[test]
fn one_proportional_mode_matters_among_three_modes_but_not_among_four() {
    for (shape, expected) in [(&[5, 5, 5][..], Unique::Partly), (&[5, 5, 5, 5], Unique::Yes)] {
        let mut factors = random_factors(5, shape, 4);
        let twin = factors[1].col(0) * -3.0;
        factors[1].col_mut(2).copy_from(twin);
        assert_eq!(answer(&factors).0, expected);
    }
}
