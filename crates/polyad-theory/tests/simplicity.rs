//! Simple forms against their definition, and against the weights of Tendeiro (2010).

#![allow(clippy::unwrap_used, reason = "a failed step fails the test")]

use std::collections::BTreeSet;

use polyad_array::random::{normal_array, normal_matrix};
use polyad_array::{Array, Mat, Mode, mat};
use polyad_linalg::{Pencil, cosines, exact_rank, symmetric_eigen, unit_columns};
use polyad_search::random_stream;
use polyad_theory::simplicity::{
    Goal, Method, Simple, Simplify, Simplimax, Target, orthogonal_complement, reach, simplify,
};
use polyad_theory::{Distribution, Format, Sampling, TheoryError};
use rayon::prelude::*;

const PAIR: [Mode; 2] = [Mode::A, Mode::B];

/// Set another seed to explore.
fn seed() -> u64 {
    std::env::var("PROPTEST_RNG_SEED").map_or(1, |seed| seed.parse().unwrap())
}

fn draw(format: Format, index: usize) -> Array {
    format.draw(Distribution::Normal, &mut random_stream(seed(), index as u64)).unwrap()
}

fn stack(slices: &[Mat<f64>]) -> Array {
    Array::from_fn(&[slices[0].nrows(), slices[0].ncols(), slices.len()], |i| {
        slices[i[2]][(i[0], i[1])]
    })
    .unwrap()
}

fn slice(array: &Array, k: usize) -> Mat<f64> {
    array.slice(Mode::C, k).unwrap().unfold(Mode::A).unwrap()
}

fn aiming(goal: Goal) -> Simplify {
    Simplify { goal, ..Simplify::default() }
}

/// Returns the residual by the definition of `X·(S, T, U)`, and checks what else the result says.
fn residual(array: &Array, simple: &Simple) -> f64 {
    let [s, t, u] = [Mode::A, Mode::B, Mode::C].map(|mode| simple.transformation(mode).unwrap());
    let turned: Vec<_> = (0..u.nrows()).map(|k| s.transpose() * slice(array, k) * t).collect();
    let error = Array::from_fn(array.shape(), |i| {
        (0..u.nrows()).map(|k| u[(k, i[2])] * turned[k][(i[0], i[1])]).sum::<f64>()
            - simple.array.get(i).unwrap()
    });
    assert_eq!(simple.weight, simple.array.values().iter().filter(|&&x| x != 0.0).count());
    assert!(simple.conditions.iter().all(|condition| (1.0..1e12).contains(condition)));
    assert!(
        simple.symmetric.is_none_or(|[a, b]| simple.transformation(a) == simple.transformation(b))
    );
    (error.unwrap().sum_of_squares() / simple.array.sum_of_squares()).sqrt()
}

/// Simplifies many arrays of a format, each of which must reach `expected(array)`. Returns the weights.
#[track_caller]
fn check_format(
    format: Format,
    draws: usize,
    expected: impl Fn(&Array) -> Option<usize> + Sync,
) -> BTreeSet<usize> {
    let one = |index| {
        let is_singular = |array: &Array| {
            Mode::all(3).any(|mode| {
                polyad_linalg::condition_number(array.unfold(mode).unwrap().as_ref()).unwrap() > 1e9
                    && !format.symmetric
            })
        };
        // An unfolding that ill-conditioned has no inverse good to 1e-7, and is rightly refused.
        let array = (index..)
            .step_by(draws)
            .map(|index| draw(format, index))
            .find(|array| !is_singular(array))
            .unwrap();
        let simple = aiming(Goal::Closed)
            .run(&array)
            .unwrap_or_else(|error| panic!("array {index}: {error}"));
        assert!(
            expected(&array).is_none_or(|weight| weight == simple.weight),
            "{format}, array {index}: {simple:?}"
        );
        (residual(&array, &simple), simple.weight)
    };
    let (mut residuals, weights): (Vec<_>, _) = (0..draws).into_par_iter().map(one).unzip();
    residuals.sort_by(f64::total_cmp);
    let (median, worst) = (residuals[draws / 2], residuals[draws - 1]);
    assert!(median < 1e-13 && worst < 1e-7, "{format}: median {median:e}, worst {worst:e}");
    weights
}

fn complex_pairs(array: &Array) -> usize {
    let values = (polyad_linalg::exact_inverse(slice(array, 0).as_ref()).unwrap()
        * slice(array, 1))
    .eigenvalues()
    .unwrap();
    values.iter().filter(|value| value.im > 0.0).count()
}

fn complement(array: &Array, symmetric: bool) -> Array {
    orthogonal_complement(array, symmetric).unwrap().unwrap()
}

/// The lesser of the numbers of positive and negative eigenvalues of a one-slice complement.
fn odd_signs(array: &Array) -> usize {
    let values = symmetric_eigen(slice(&complement(array, true), 0).as_ref()).unwrap().0;
    let negative = values.iter().filter(|&&value| value < 0.0).count();
    negative.min(values.len() - negative)
}

/// The families have many formats, so the test command takes fewer arrays of each than `.ci/run`.
fn family_draws() -> usize {
    std::env::var("POLYAD_DRAWS").map_or(20, |draws| draws.parse().unwrap())
}

#[test]
fn the_fixed_formats_reach_their_weights() {
    let symmetric = |n, k, expected: &(dyn Fn(&Array) -> usize + Sync)| {
        check_format(Format::symmetric(n, k), 1000, |x| Some(expected(x)))
    };
    assert_eq!(symmetric(2, 2, &|x| 2 + 2 * complex_pairs(x)), [2, 4].into());
    assert_eq!(symmetric(3, 2, &|x| 4 + complex_pairs(x)), [4, 5].into());
    assert_eq!(symmetric(4, 2, &|x| 6 + complex_pairs(x)), [6, 7, 8].into());
    assert_eq!(symmetric(3, 5, &|x| 10 - odd_signs(x)), [9, 10].into());
    assert_eq!(symmetric(4, 9, &|x| 18 - odd_signs(x)), [16, 17, 18].into());
    for (n, k, weight) in [
        (2, 1, 2),
        (2, 3, 4),
        (2, 5, 4),
        (3, 1, 3),
        (3, 3, 8),
        (3, 4, 8),
        (3, 6, 9),
        (3, 8, 9),
        (4, 1, 4),
        (4, 8, 18),
        (4, 10, 16),
    ] {
        symmetric(n, k, &|_| weight);
    }
    assert_eq!(
        check_format(Format::general([3, 3, 2]), 1000, |x| Some(4 + complex_pairs(x))),
        [4, 5].into()
    );
    assert_eq!(
        check_format(Format::general([3, 3, 7]), 1000, |x| Some(
            9 + complex_pairs(&complement(x, false))
        )),
        [9, 10].into()
    );
}

#[test]
fn the_general_families_reach_their_weights() {
    let check = |shape, weight: usize| {
        check_format(Format::general(shape), family_draws(), |_| Some(weight))
    };
    for q in 2..=8 {
        for r in 2..=q {
            check([q * r, q, r], q * r);
            check([q, q * r - 1, r], q * r + r - 2);
        }
        (q + 1..2 * q).for_each(|p| drop(check([p, q, 2], 2 * q)));
        check_format(Format::general([q, q, 2]), family_draws(), |x| {
            Some(2 * q - 2 + complex_pairs(x) * if q == 2 { 2 } else { 1 })
        });
    }
}

#[test]
fn the_symmetric_families_reach_their_weights() {
    for n in 3..=8 {
        let (all, draws) = (n * (n + 1) / 2, family_draws());
        check_format(Format::symmetric(n, 1), draws, |_| Some(n));
        check_format(Format::symmetric(n, 2), draws, |x| Some(2 * n - 2 + complex_pairs(x)));
        for slices in [all, all + 2] {
            check_format(Format::symmetric(n, slices), draws, |_| Some(n * n));
        }
    }
}

/// No weights are published for these. A complement's slices are unit matrices, but for a few per eigenvalue.
#[test]
fn the_complements_of_the_families_are_sparse() {
    let check = |format: Format, draws| {
        let [p, q, _] = format.shape;
        assert!(
            check_format(format, draws, |_| None).iter().all(|&weight| weight <= p * q + 3 * q),
            "{format}"
        );
    };
    for n in 3..=8 {
        let all = n * (n + 1) / 2;
        for format in [
            Format::symmetric(n, all - 1),
            Format::symmetric(n, all - 2),
            Format::general([n, n, n * n - 2]),
        ] {
            check(format, family_draws());
        }
        // About one 8x6x46 array in 2,000 is too near a special one for its form to be told from rounding.
        (n + 1..=8.min(2 * n - 1)).for_each(|p| check(Format::general([p, n, p * n - 2]), 100));
    }
}

#[test]
fn complements_chain_and_work_along_any_mode() {
    for shape in [[3, 18, 7], [18, 7, 3], [7, 3, 3], [3, 7, 3]] {
        let cells: usize = shape.iter().product();
        assert!(
            check_format(Format::general(shape), 100, |_| None)
                .iter()
                .all(|&weight| weight * 6 <= cells)
        );
    }
    let turned = draw(Format::symmetric(3, 4), 0).permute(&[Mode::C, Mode::A, Mode::B]).unwrap();
    let simple = simplify(&turned.map(|x| 1e100 * x)).unwrap();
    assert_eq!(
        (simple.weight, simple.minimal, simple.symmetric),
        (8, true, Some([Mode::B, Mode::C]))
    );
    assert!(residual(&turned.map(|x| 1e100 * x), &simple) < 1e-10);
}

#[test]
fn the_complement_of_section_5_2_2_is_the_printed_one() {
    let found =
        complement(&stack(&[mat![[1.0, -1.0], [0.0, 2.0]], mat![[0.0, 1.0], [2.0, 1.0]]]), false);
    let both = stack(&[
        slice(&found, 0),
        slice(&found, 1),
        mat![[-2.0, -2.0], [1.0, 0.0]],
        mat![[-3.0, -1.0], [0.0, 1.0]],
    ]);
    assert_eq!(exact_rank(both.unfold(Mode::C).unwrap().as_ref()).unwrap(), 2);
}

#[test]
fn two_matrices_become_block_diagonal_together() {
    for (index, symmetric) in (0..200).zip([false, true].into_iter().cycle()) {
        let array = draw(Format { shape: [5, 5, 2], symmetric }, index);
        let form = Pencil::new(slice(&array, 0).as_ref(), slice(&array, 1).as_ref())
            .unwrap()
            .block_diagonal()
            .unwrap();
        assert_eq!(
            (form.complex_pairs, form.left == form.right),
            (complex_pairs(&array), symmetric)
        );
        let real = 5 - 2 * form.complex_pairs;
        let block = |i: usize| i.checked_sub(real).map_or(i, |within| real + within / 2);
        for turned in [0, 1].map(|k| form.left.transpose() * slice(&array, k) * &form.right) {
            assert!((0..25).all(|n| block(n / 5) == block(n % 5)
                || turned[(n / 5, n % 5)].abs() < 1e-9 * turned.norm_max()));
        }
    }
}

fn hesse_pattern() -> Array {
    Array::from_fn(&[3; 3], |i| f64::from(BTreeSet::from_iter(i).len() != 2)).unwrap()
}

#[test]
fn the_hesse_form_has_weight_9_and_an_invariant() {
    let array = stack(&[
        mat![[2.0, 1.0, 0.0], [1.0, -1.0, 3.0], [0.0, 3.0, 1.0]],
        mat![[1.0, 0.0, 2.0], [0.0, 4.0, -1.0], [2.0, -1.0, 0.0]],
        mat![[0.0, 2.0, 1.0], [2.0, 1.0, 1.0], [1.0, 1.0, -3.0]],
    ]);
    assert!(
        (aiming(Goal::Hesse).run(&array).unwrap().array.get(&[0, 1, 2]).unwrap()
            + 0.168_558_763_129_3)
            .abs()
            < 1e-11
    );
    (0..1000).into_par_iter().for_each(|index| {
        let distribution = [Distribution::Uniform, Distribution::Definite][index % 2];
        let array = Format::symmetric(3, 3)
            .draw(distribution, &mut random_stream(seed(), index as u64))
            .unwrap();
        let simple = aiming(Goal::Hesse).run(&array).unwrap();
        assert!(
            simple.array.map(|x| f64::from(x != 0.0)) == hesse_pattern()
                && residual(&array, &simple) < 1e-9
        );
    });
}

/// Hides a form behind random transformations.
fn disguised(form: &Array, symmetric: bool, index: usize) -> Array {
    let random = &mut random_stream(seed(), index as u64);
    let mut by: Vec<_> = form
        .shape()
        .iter()
        .map(|&n| normal_matrix(random, n, n) * 0.3 + Mat::<f64>::identity(n, n))
        .collect();
    if symmetric {
        by[1] = by[0].clone();
    }
    form.transform(&Mode::all(3).zip(by.iter().map(Mat::as_ref)).collect::<Vec<_>>())
        .unwrap()
        .into_owned()
}

#[test]
fn arrays_that_are_not_generic_get_their_own_true_forms() {
    let ones_at = |shape: &[usize], cells: &[[usize; 3]]| {
        Array::from_fn(shape, |i| f64::from(cells.iter().any(|cell| cell == i))).unwrap()
    };
    let cases = [
        (ones_at(&[2, 2, 2], &[[0, 0, 1], [0, 1, 0], [1, 0, 0]]), 3),
        (ones_at(&[3, 3, 3], &[[0, 0, 0], [1, 1, 1], [2, 2, 2]]), 3),
        (ones_at(&[3, 3, 2], &[[0, 0, 0], [1, 1, 0], [2, 2, 1]]), 3),
        (ones_at(&[3, 3, 2], &[[0, 0, 0], [1, 1, 0], [0, 1, 1], [1, 0, 1], [2, 2, 1]]), 4),
        (ones_at(&[4, 4, 5], &[[0, 0, 0], [1, 1, 1]]), 2),
        (ones_at(&[3, 3, 3], &[[0, 0, 0]]), 1),
    ];
    for ((form, weight), index) in
        cases.iter().flat_map(|case| (0..10).map(move |index| (case, index)))
    {
        let array = disguised(form, index % 2 == 0, index);
        let simple = simplify(&array).unwrap();
        assert!(
            simple.weight == *weight && residual(&array, &simple) < 1e-9,
            "{index}: {simple:?}"
        );
    }
    assert!(matches!(aiming(Goal::Closed).run(&cases[0].0), Err(TheoryError::NoClosedForm(_))));
}

#[test]
fn simplimax_takes_every_symmetric_3x3x3_array_to_the_weight_9_target() {
    let simplimax = Simplimax::new(Target::Pattern(hesse_pattern())).symmetric(PAIR).balanced();
    (0..200).into_par_iter().for_each(|index| {
        let array = Format::symmetric(3, 3)
            .draw(Distribution::Uniform, &mut random_stream(seed(), index))
            .unwrap();
        let rotated = simplimax.run(&array).unwrap();
        assert!(rotated.exact && residual(&array, &rotated.simple) < 1e-9);
    });
}

type Condition = fn(&Array) -> bool;

fn arrays_with(format: Format, condition: Condition, count: usize) -> Vec<Array> {
    (0..).map(|index| draw(format, index)).filter(condition).take(count).collect()
}

fn free_target(format: Format, weight: usize) -> Simplimax {
    format
        .symmetric
        .then_some(PAIR)
        .into_iter()
        .fold(Simplimax::new(Target::Weight(weight)).balanced(), Simplimax::symmetric)
}

/// The shares are those of balanced Gauss-Newton steps in an independent implementation, from 20 starts per array.
#[test]
fn simplimax_succeeds_as_often_as_a_reference() {
    let cases: [(_, Condition, _, _, [f64; 2]); _] = [
        (Format::general([5, 3, 2]), |_| true, 6, 100, [0.26, 1.0]),
        (Format::general([3, 3, 2]), |x| complex_pairs(x) == 1, 5, 100, [0.31, 1.0]),
        (Format::symmetric(3, 3), |_| true, 9, 100, [0.69, 1.0]),
        (Format::symmetric(3, 4), |_| true, 8, 100, [0.27, 1.0]),
        (Format::symmetric(3, 5), |x| odd_signs(x) == 1, 9, 100, [0.07, 0.75]),
        (Format::symmetric(4, 8), |_| true, 18, 10, [0.10, 0.6]),
    ];
    for (format, condition, weight, count, reference) in cases {
        let run = |(index, array)| {
            free_target(format, weight)
                .starts(20)
                .seed(index as u64)
                .every_start()
                .run(array)
                .unwrap()
                .successes
        };
        let successes: Vec<_> =
            arrays_with(format, condition, count).par_iter().enumerate().map(run).collect();
        let shares = [
            successes.iter().sum::<usize>() as f64 / 20.0,
            successes.iter().filter(|&&n| n > 0).count() as f64,
        ]
        .map(|n| n / count as f64);
        for ((share, expected), trials) in
            shares.into_iter().zip(reference).zip([20 * count, count])
        {
            let pooled = 0.5 * (share + expected);
            assert!(
                share >= expected - 3.0 * (2.0 * pooled * (1.0 - pooled) / trials as f64).sqrt(),
                "{format}: {shares:?}"
            );
        }
    }
}

#[test]
fn simplimax_never_claims_an_impossible_weight() {
    let cases: [(_, Condition, _); _] = [
        (Format::general([3, 3, 2]), |x| complex_pairs(x) == 1, 4),
        (Format::symmetric(3, 3), |_| true, 7),
        (Format::symmetric(3, 4), |_| true, 7),
        (Format::symmetric(3, 5), |x| odd_signs(x) == 0, 9),
    ];
    for (format, condition, weight) in cases {
        for array in arrays_with(format, condition, 10) {
            let rotated = free_target(format, weight).starts(50).run(&array).unwrap();
            assert!(
                !rotated.exact
                    && rotated.simple.shortfall.is_some()
                    && residual(&array, &rotated.simple) < 1e-7
            );
        }
    }
}

#[test]
fn the_search_finds_the_least_weight_where_it_is_known() {
    for (format, weight) in [
        (Format::symmetric(3, 3), 8),
        (Format::general([5, 3, 2]), 6),
        (Format::general([3, 3, 3]), 9),
    ] {
        let array = draw(format, 0);
        let simple = aiming(Goal::LeastWeight).run(&array).unwrap();
        assert_eq!((simple.method, simple.weight), (Method::Simplimax, weight), "{format}");
        assert!(residual(&array, &simple) < 1e-9);
    }
}

#[test]
fn simplimax_recovers_oblique_simple_structure_of_loadings() {
    let random = &mut random_stream(seed(), 0);
    let noise = normal_matrix(random, 12, 3);
    let pattern = Mat::from_fn(12, 3, |i, r| 0.8 * f64::from(i % 3 == r) + 0.02 * noise[(i, r)]);
    let mixing = unit_columns(mat![[1.0, 0.6, 0.2], [0.1, 1.0, -0.5], [0.4, 0.3, 1.0]].as_ref());
    let loadings =
        Array::fold((&pattern * mixing.transpose()).as_ref(), Mode::A, &[12, 3]).unwrap();
    let rotated = Simplimax::new(Target::Weight(12)).fix(Mode::A).run(&loadings).unwrap();
    let found = rotated.simple.array.unfold(Mode::A).unwrap();
    assert!(
        cosines(pattern.as_ref(), found.as_ref())
            .unwrap()
            .row_iter()
            .all(|row| row.norm_max() > 0.995)
    );
    assert!(!rotated.exact && (found.norm_max() - 0.8).abs() < 0.08);
}

#[test]
fn multiple_orthonormality_holds_in_every_mode() {
    let array = normal_array(&mut random_stream(seed(), 0), &[4, 3, 3]).unwrap();
    let simple = aiming(Goal::Orthonormal).run(&array).unwrap();
    assert!(simple.shortfall.is_none() && residual(&array, &simple) < 1e-10);
    for gram in Mode::all(3).map(|mode| simple.array.cross_product(&simple.array, mode).unwrap()) {
        assert!(
            (&gram / gram[(0, 0)] - Mat::<f64>::identity(gram.nrows(), gram.nrows())).norm_max()
                < 1e-8
        );
    }
}

#[test]
fn some_patterns_are_tautologies_and_some_are_models() {
    let sampling = Sampling { draws: 100, seed: seed(), ..Sampling::default() };
    let cells =
        [[0, 0, 0], [1, 1, 0], [0, 0, 1], [2, 2, 1], [0, 1, 2], [1, 0, 2], [0, 2, 3], [2, 0, 3]];
    let eight =
        Array::from_fn(&[3, 3, 4], |i| f64::from(cells.iter().any(|cell| cell == i))).unwrap();
    assert!(reach(&eight, true, &sampling).unwrap().tautology);
    let diagonal = |n: usize| {
        reach(
            &Array::from_fn(&[n; 3], |i| f64::from(i[0] == i[1] && i[1] == i[2])).unwrap(),
            false,
            &sampling,
        )
        .unwrap()
    };
    assert!(!diagonal(3).tautology && diagonal(3).reached.count == 0);
    // A 2x2x2 array is diagonal in some basis exactly if it has rank 2.
    let of_rank_two =
        (0..100).filter(|&index| complex_pairs(&draw(Format::general([2; 3]), index)) == 0).count();
    assert_eq!(diagonal(2).reached.count, of_rank_two);
}
