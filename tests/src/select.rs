//! Scans of ranks, against planted ones.

use polyad::analysis::{
    IndscalOptions, Method, Rank, Resources, Selection, Simulation, Spec, core_consistency, select,
};
use polyad::array::random::normal_array;
use polyad::search::random_stream;
use polyad::{Array, ArrayView, CpModel, Labelled, Mat, TuckerModel};
use proptest::prelude::*;

use crate::fixtures::*;

fn scan(array: &ArrayView<'_>, method: Method) -> Selection {
    select(&Labelled::from(array.view()), None, &Spec::new(method), &Resources::default()).unwrap()
}

#[test]
fn an_exact_array_needs_its_rank_with_or_without_a_cell() {
    let selection = scan(&p(), Method::Cp { rank: 3 });
    assert_near(selection.candidates[0].explained_percent, 91.0294, 1e-4);
    for selection in [selection, scan(&with(p(), &[3, 2, 2], f64::NAN), Method::Cp { rank: 3 })] {
        assert_eq!(selection.recommended_rank, Rank::Components(2));
        assert_near(selection.candidates[1].core_consistency.unwrap(), 100.0, 1e-3);
        assert_eq!(selection.candidates[1].split_half, None);
        assert!(selection.reasons.concat().contains("too small to judge"));
    }
}

#[test]
fn a_core_that_is_not_diagonal_loses_its_squares() {
    let mut random = random_stream(0, 0);
    let mut loadings =
        [5, 4, 6].map(|levels| polyad::array::random::normal_matrix(&mut random, levels, 2));
    loadings[1..].iter_mut().for_each(|own| *own = polyad::linalg::unit_columns(own.as_ref()));
    let core =
        Array::new(vec![1.0, 0.3, 0.0, 0.0, 0.0, -0.4, 0.0, 1.0], &[2, 2, 2], polyad::Order::C)
            .unwrap();
    let data = TuckerModel::new(core, loadings.iter().cloned().map(Some).collect())
        .unwrap()
        .to_array()
        .unwrap();
    let moved = |mode: usize, by: f64| {
        Mat::from_fn(loadings[mode].nrows(), 2, |i, r| loadings[mode][(i, r)] * by.powi(r as i32))
    };
    for by in [1.0, 50.0] {
        let model = CpModel::new(&[moved(0, by), moved(1, by.recip()), moved(2, 1.0)]).unwrap();
        assert_near(
            core_consistency(&model, &data).unwrap().unwrap(),
            100.0 * (1.0 - (0.09 + 0.16) / 2.0),
            1e-9,
        );
    }
}

#[test]
fn noise_and_a_scan_that_stops_short_are_called_mixed() {
    let noise = scan(
        &normal_array(&mut random_stream(1, 0), &[20, 15, 12]).unwrap(),
        Method::Cp { rank: 3 },
    );
    assert!(noise.mixed && noise.recommended_rank == Rank::Components(1), "{noise:?}");
    let short =
        scan(Simulation::cp(&[20, 15, 12], 3).run().unwrap().data.array(), Method::Cp { rank: 2 });
    assert!(short.mixed, "{short:?}");
}

#[test]
fn the_hull_finds_a_planted_core() {
    let data = Simulation::tucker(&[20, 15, 12], &[4, 3, 2]).run().unwrap().data;
    assert_eq!(
        scan(data.array(), Method::tucker(&[5, 5, 5])).recommended_rank,
        Rank::PerMode(vec![4, 3, 2])
    );
}

#[test]
fn the_smallest_core_is_chosen_where_the_rest_is_noise() {
    for seed in 0..10 {
        let signal = random_model(&mut random_stream(seed, 0), &[12, 9, 7], 1).to_array().unwrap();
        let found = scan(&spoil(&signal, seed, 0.3, 0.0), Method::tucker(&[4; 3]));
        assert_eq!(found.recommended_rank, Rank::PerMode(vec![1; 3]), "{found:?}");
    }
}

#[test]
fn the_hull_can_choose_its_last_size_and_says_so() {
    let data = Simulation { noise: 0.01, ..Simulation::cp(&[20, 15, 12], 3) }.run().unwrap().data;
    let found = scan(data.array(), Method::tucker(&[3; 3]));
    assert!(found.recommended_rank == Rank::PerMode(vec![3; 3]) && found.mixed, "{found:?}");
}

#[test]
fn symmetric_slices_hold_out_both_halves_of_a_pair() {
    let data = symmetric_slices(12, 14, 0.1);
    let method = Method::Indscal(IndscalOptions { rank: 4, ..IndscalOptions::default() });
    assert_eq!(scan(&data, method).recommended_rank, Rank::Components(2));
}

proptest! {
    #![proptest_config(few_cases())]

    #[test]
    fn the_planted_rank_is_recommended(seed in 0..1000_u64, rank in 1..4_usize, missing in 0.0..0.3) {
        let data = Simulation { seed, missing, ..Simulation::cp(&[20, 15, 12], rank) }.run().unwrap().data;
        prop_assert_eq!(scan(data.array(), Method::Cp { rank: rank + 2 }).recommended_rank, Rank::Components(rank));
    }
}
