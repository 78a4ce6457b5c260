//! Ranks against published tables, exact probabilities and planted decompositions.

#![allow(clippy::unwrap_used, reason = "a failed step fails the test")]

use std::f64::consts::{PI, SQRT_2};

use polyad_array::random::normal_matrix;
use polyad_array::{Array, CpModel, Mode};
use polyad_search::random_stream;
use polyad_theory::Distribution::{Goe, Normal, Uniform};
use polyad_theory::rank::{
    Certainty, Outcome, RankSearch, generic_rank, jacobian_rank, rank, typical_ranks,
};
use polyad_theory::simplicity::simplify;
use polyad_theory::{Format, Frequency, Sampling};

const DRAWS: usize = 10_000;

#[test]
fn the_tables_of_generic_ranks_are_reproduced() {
    // Each row runs from K = J to 12.
    let general: [(_, _, &[usize]); _] = [
        (2, 2, &[2, 3, 4, 4, 4, 4, 4, 4, 4, 4, 4]),
        (2, 3, &[3, 4, 5, 6, 6, 6, 6, 6, 6, 6]),
        (2, 4, &[4, 5, 6, 7, 8, 8, 8, 8, 8]),
        (2, 5, &[5, 6, 7, 8, 9, 10, 10, 10]),
        (3, 3, &[5, 5, 5, 6, 7, 8, 9, 9, 9, 9]),
        (3, 4, &[6, 6, 7, 7, 8, 9, 10, 11, 12]),
        (3, 5, &[8, 8, 9, 9, 9, 10, 11, 12]),
        (4, 4, &[7, 8, 8, 9, 10, 10, 10, 11, 12]),
        (4, 5, &[9, 10, 10, 11, 12, 12, 13, 13]),
        (5, 5, &[10, 11, 12, 13, 14, 14, 15, 15]),
    ];
    for (i, j, ranks) in general {
        assert_eq!(
            (j..=12).map(|k| generic_rank(Format::general([i, j, k])).unwrap()).collect::<Vec<_>>(),
            ranks
        );
    }
    assert_eq!(
        [[3, 7, 7], [6; 3], [7; 3]].map(|shape| generic_rank(Format::general(shape)).unwrap()),
        [11, 14, 19]
    );
    let symmetric: [&[usize]; _] = [
        &[2, 3],
        &[3, 4, 4, 5, 6],
        &[4, 6, 6, 7, 7, 7, 8, 9, 10],
        &[5, 7, 8, 9, 9, 10, 10, 11, 11, 11, 12, 13, 14, 15],
    ];
    for (n, ranks) in (2..).zip(symmetric) {
        assert_eq!(
            (2..=n * (n + 1) / 2)
                .map(|k| generic_rank(Format::symmetric(n, k)).unwrap())
                .collect::<Vec<_>>(),
            ranks
        );
    }
}

#[test]
fn defective_formats_fall_short_of_their_count() {
    let general = [
        ([2, 2, 4], 3, 15),
        ([2, 3, 5], 4, 28),
        ([3, 3, 3], 4, 26),
        ([3, 4, 4], 5, 44),
        ([3, 5, 5], 7, 74),
        ([3, 7, 7], 10, 146),
    ];
    for (shape, rank, dimension) in general {
        assert_eq!(jacobian_rank(Format::general(shape), rank).unwrap(), dimension);
    }
    for (n, k, rank, dimension) in [(3, 6, 5, 35), (4, 3, 5, 29), (4, 5, 6, 47)] {
        assert_eq!(jacobian_rank(Format::symmetric(n, k), rank).unwrap(), dimension);
    }
}

/// Within four standard errors, and the rounding of a simulated reference.
#[track_caller]
fn assert_share(found: Frequency, probability: f64) {
    let error = (probability * (1.0 - probability) / found.trials as f64).sqrt();
    assert!((found.share - probability).abs() < 4.0 * error + 1e-3, "{found} is not {probability}");
}

#[test]
fn the_probabilities_of_the_lower_typical_rank_are_reproduced() {
    let mut cases = vec![(
        Format::symmetric(3, 4),
        4,
        vec![(Goe, (SQRT_2 - 1.0) / 2.0), (Normal, 0.170), (Uniform, 0.164)],
    )];
    cases.push((
        Format::symmetric(3, 5),
        5,
        vec![(Goe, 0.5 + SQRT_2 / PI), (Normal, 0.914), (Uniform, 0.912)],
    ));
    let square = [
        [PI / 4.0, 0.769, 1.0 / SQRT_2],
        [0.5, 0.480, 0.414],
        [27.0 * PI * PI / 1024.0, 0.244, 0.202],
        [1.0 / 9.0, 0.103, 0.084],
    ];
    for (n, [normal, uniform, goe]) in (2..).zip(square) {
        cases.push((Format::general([n, n, 2]), n, vec![(Normal, normal), (Uniform, uniform)]));
        cases.push((Format::symmetric(n, 2), n, vec![(Goe, goe)]));
    }
    for (format, lower, probabilities) in cases {
        for (distribution, probability) in probabilities {
            let found = typical_ranks(
                format,
                &Sampling { distribution, draws: DRAWS, ..Sampling::default() },
            )
            .unwrap();
            let summary: Vec<_> =
                found.iter().map(|typical| (typical.rank, typical.certainty)).collect();
            assert_eq!(
                summary,
                [(lower, Certainty::Proven), (lower + 1, Certainty::Proven)],
                "{format}"
            );
            assert_share(found[0].frequency, probability);
        }
    }
}

#[test]
fn the_weights_of_symmetric_4x4x9_have_their_probabilities() {
    for (distribution, shares) in [
        (Goe, [0.642, 0.353, 0.005]),
        (Normal, [0.574, 0.411, 0.014]),
        (Uniform, [0.571, 0.414, 0.015]),
    ] {
        let weight = |index| {
            simplify(
                &Format::symmetric(4, 9).draw(distribution, &mut random_stream(2, index)).unwrap(),
            )
            .unwrap()
            .weight
        };
        let weights: Vec<_> = (0..2000).map(weight).collect();
        for (weight, share) in (16..).zip(shares) {
            assert_share(
                Frequency::new(weights.iter().filter(|&&own| own == weight).count(), weights.len()),
                share,
            );
        }
    }
}

#[track_caller]
fn assert_decomposed(array: &Array, expected: &[usize], certainty: Certainty) {
    let found = RankSearch { decompose: true, ..RankSearch::default() }.run(array).unwrap();
    assert!(expected.contains(&found.at_most) && found.certainty == certainty, "{found:?}");
    let model = found.decomposition.unwrap();
    assert!(
        Some(model.rank()) == found.rank
            && model.loss(array, None).unwrap() < 1e-16 * array.sum_of_squares()
    );
}

#[test]
fn proven_ranks_come_with_a_decomposition() {
    let cases: [(_, &[usize]); _] = [
        (Format::general([4, 4, 2]), &[4, 5]),
        (Format::general([2, 8, 7]), &[8]),
        (Format::general([21, 20, 2]), &[21]),
        (Format::general([3, 7, 3]), &[7]),
        (Format::general([30, 4, 3]), &[12]),
        (Format::general([5, 1, 4]), &[4]),
        (Format::symmetric(3, 4), &[4, 5]),
        (Format::symmetric(3, 5), &[5, 6]),
        (Format::symmetric(3, 7), &[6]),
        (Format::symmetric(4, 9), &[9, 10]),
    ];
    for (format, ranks) in cases {
        for index in 0..30 {
            assert_decomposed(
                &format.draw(Normal, &mut random_stream(3, index)).unwrap().map(|x| 1e50 * x),
                ranks,
                Certainty::Proven,
            );
        }
    }
}

#[test]
fn the_probe_finds_planted_and_generic_ranks() {
    let planted = |shape: [usize; 3], rank, index| {
        let random = &mut random_stream(4, index);
        CpModel::new(&shape.map(|levels| normal_matrix(random, levels, rank)))
            .unwrap()
            .to_array()
            .unwrap()
    };
    for index in 0..5 {
        assert_decomposed(&planted([30, 20, 10], 4, index), &[4], Certainty::Proven);
        assert_decomposed(&planted([4, 4, 4], 6, index), &[6], Certainty::Probed);
        assert_decomposed(
            &Format::general([3; 3]).draw(Normal, &mut random_stream(4, index)).unwrap(),
            &[5],
            Certainty::Probed,
        );
    }
}

/// Multiplying polynomials modulo `x³` takes five multiplications, and is a limit of maps that take three.
#[test]
fn the_probe_tells_an_exact_fit_from_an_approach_to_one() {
    let array = Array::from_fn(&[3; 3], |i| f64::from(i.iter().sum::<usize>() == 2)).unwrap();
    let found = rank(&array).unwrap();
    let outcomes: Vec<_> =
        found.attempts.iter().map(|attempt| (attempt.rank, attempt.outcome)).collect();
    assert_eq!(
        outcomes,
        [(3, Outcome::Approached), (4, Outcome::Approached), (5, Outcome::Exact)],
        "{found:?}"
    );
    assert_eq!((found.rank, found.certainty), (Some(5), Certainty::Probed));
}

#[test]
fn a_repeated_complex_pair_adds_two_and_large_arrays_get_bounds() {
    let turns = Array::from_fn(&[4, 4, 2], |i| {
        if i[2] == 0 {
            f64::from(i[0] == i[1])
        } else {
            f64::from(i[0] ^ 1 == i[1]) * (i[0] as f64 - i[1] as f64)
        }
    });
    assert_decomposed(
        &turns.unwrap().permute(&[Mode::C, Mode::A, Mode::B]).unwrap(),
        &[6],
        Certainty::Proven,
    );
    let found =
        rank(&Format::general([20, 15, 10]).draw(Normal, &mut random_stream(5, 0)).unwrap())
            .unwrap();
    assert_eq!(
        (found.rank, found.at_least, found.at_most, found.certainty),
        (None, 20, 150, Certainty::Bounded)
    );
}

#[test]
fn the_ends_of_the_interval_are_1_96_standard_errors_from_the_share() {
    for end in Frequency::new(81, 263).interval {
        assert!(
            ((81.0 / 263.0 - end).abs() / (end * (1.0 - end) / 263.0).sqrt() - 1.96).abs() < 1e-3
        );
    }
}

#[test]
fn slabs_in_other_units_change_neither_rank_nor_weight() {
    for (format, index) in [
        Format::general([4, 3, 2]),
        Format::general([3, 3, 2]),
        Format::general([3; 3]),
        Format::symmetric(3, 4),
    ]
    .into_iter()
    .zip(0..)
    {
        let array = format.draw(Normal, &mut random_stream(6, index)).unwrap();
        let answers = |array: &Array| {
            (
                rank(array).map(|found| (found.rank, found.certainty)).unwrap(),
                simplify(array).unwrap().weight,
            )
        };
        for unit in [1e-4_f64, 1e-10] {
            let shrunk = |i: &[usize]| {
                array.get(i).unwrap()
                    * unit.powi(i.iter().filter(|&&level| level == 1).count() as i32)
            };
            assert_eq!(
                answers(&Array::from_fn(array.shape(), shrunk).unwrap()),
                answers(&array),
                "{format}, {unit}"
            );
        }
    }
}

/// The complement is spanned by `x² - y²` and `z²`, whose conics touch in two points.
#[test]
fn conics_that_touch_leave_rank_5_in_any_basis() {
    let cells =
        [[0, 0, 0], [1, 1, 0], [0, 1, 1], [1, 0, 1], [0, 2, 2], [2, 0, 2], [1, 2, 3], [2, 1, 3]];
    let form =
        Array::from_fn(&[3, 3, 4], |i| f64::from(cells.iter().any(|cell| cell == i))).unwrap();
    for index in 0..100 {
        let by = normal_matrix(&mut random_stream(7, index), 3, 3);
        assert_eq!(
            rank(&form.transform(&[(Mode::A, by.as_ref()), (Mode::B, by.as_ref())]).unwrap())
                .unwrap()
                .rank,
            Some(5)
        );
    }
}
