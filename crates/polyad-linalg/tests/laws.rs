//! The matrix operations against their definitions.

#![allow(clippy::unwrap_used, reason = "a failed step fails the test")]

use polyad_linalg::*;
use proptest::collection::vec;
use proptest::prelude::*;

fn matrix(rows: usize, columns: usize) -> impl Strategy<Value = Mat<f64>> {
    vec(-1.0..1.0, rows * columns)
        .prop_map(move |v| Mat::from_fn(rows, columns, |i, j| v[j * rows + i]))
}

fn column(values: &[f64]) -> MatRef<'_, f64> {
    MatRef::from_column_major_slice(values, values.len(), 1)
}

fn close(a: &Mat<f64>, b: &Mat<f64>) -> bool {
    (a - b).norm_max() < 1e-12
}

/// The least weighted error of a unimodal fit, over every way to cut the points into constant blocks.
fn unimodal_by_enumeration(target: &[f64], weights: &[f64], floor: f64) -> f64 {
    let n = target.len();
    let error_of = |cuts: usize| {
        let ends = (1..=n).filter(|&end| end == n || cuts >> (end - 1) & 1 == 1);
        let mut fitted = Vec::new();
        for end in ends {
            let block = fitted.len()..end;
            let mean = block.clone().map(|i| weights[i] * target[i]).sum::<f64>()
                / weights[block].iter().sum::<f64>();
            fitted.resize(end, mean.max(floor));
        }
        is_unimodal(&fitted).then(|| weighted_error(&fitted, target, weights))
    };
    (0..1 << (n - 1)).filter_map(error_of).fold(f64::INFINITY, f64::min)
}

fn is_unimodal(x: &[f64]) -> bool {
    x.windows(2).skip_while(|pair| pair[0] <= pair[1]).all(|pair| pair[0] >= pair[1])
}

fn weighted_error(x: &[f64], target: &[f64], weights: &[f64]) -> f64 {
    (0..x.len()).map(|i| weights[i] * (x[i] - target[i]).powi(2)).sum()
}

proptest! {
    #[test]
    fn vec_of_a_triple_product_is_a_kronecker_product(a in matrix(2, 3), x in matrix(3, 4), b in matrix(4, 5)) {
        let left = vectorize((&a * &x * &b).as_ref());
        let right = kronecker(b.transpose(), a.as_ref()) * column(&vectorize(x.as_ref()));
        prop_assert!(close(&column(&left).to_owned(), &right));
    }

    #[test]
    fn commutation_transposes(a in matrix(3, 5)) {
        let commuted = commutation(3, 5) * column(&vectorize(a.as_ref()));
        prop_assert_eq!(vectorize(commuted.as_ref()), vectorize(a.transpose()));
    }

    #[test]
    fn khatri_rao_is_a_columnwise_kronecker_product(a in matrix(3, 2), b in matrix(4, 2)) {
        let both = khatri_rao(a.as_ref(), b.as_ref()).unwrap();
        prop_assert_eq!(both.subcols(1, 1).to_owned(), kronecker(a.subcols(1, 1), b.subcols(1, 1)));
        let grams = hadamard(gram(a.as_ref()).as_ref(), gram(b.as_ref()).as_ref()).unwrap();
        prop_assert!(close(&gram(both.as_ref()), &grams));
    }

    #[test]
    fn polar_factor_leaves_a_symmetric_positive_rest(a in matrix(6, 3)) {
        let q = polar_factor(a.as_ref()).unwrap();
        let rest = q.transpose() * &a;
        prop_assert!(close(&gram(q.as_ref()), &Mat::identity(3, 3)) && close(&(&q * &rest), &a));
        prop_assert!(close(&rest, &rest.transpose().to_owned()) && cholesky(rest.as_ref()).is_ok());
    }

    #[test]
    fn rank_counts_independent_columns(a in matrix(7, 3), b in matrix(3, 5)) {
        prop_assert_eq!(numerical_rank((&a * &b).as_ref()).unwrap(), 3);
    }

    /// With fewer observations than variables the Gram matrices are singular.
    #[test]
    fn bounded_solutions_meet_the_optimality_conditions(
        (designs, data) in (2_usize..9).prop_flat_map(|n| (vec(matrix(n, 5), 11), matrix(n, 11))),
        start in vec(-1.0..1.0, 55),
        zeros in vec(prop::bool::weighted(0.2), 55),
        non_negative: bool,
    ) {
        let grams: Vec<_> = designs.iter().map(|z| vectorize(gram(z.as_ref()).as_ref())).collect();
        let rhs = vectorize(Mat::from_fn(11, 5, |i, r| designs[i].col(r).transpose() * data.col(i)).as_ref());
        let mut x = start;
        let bounds = Bounds { non_negative, zeros: Some(&zeros) };
        NormalSolver::new(5).solve_each(|i| &grams[i], bounds, &rhs, &mut x).unwrap();
        for (at, (i, r)) in (0..55).map(|at| (at, (at % 11, at / 11))) {
            let slope = rhs[at] - (0..5).map(|s| grams[i][r * 5 + s] * x[s * 11 + i]).sum::<f64>();
            prop_assert!(!non_negative || x[at] >= 0.0);
            let optimal = if non_negative && x[at] == 0.0 { slope < 1e-8 } else { slope.abs() < 1e-8 };
            prop_assert!(if zeros[at] { x[at] == 0.0 } else { optimal }, "slope {slope} at {}", x[at]);
        }
    }

    #[test]
    fn shared_solves_invert_the_gram_matrix(z in matrix(20, 6), truth in matrix(13, 6)) {
        let g = gram(z.as_ref());
        let (mut solver, mut x) = (NormalSolver::new(6), vec![0.0; 78]);
        solver.share_gram(&vectorize(g.as_ref())).unwrap();
        solver.solve_shared(&vectorize((&truth * &g).as_ref()), &mut x).unwrap();
        prop_assert!((MatRef::from_column_major_slice(&x, 13, 6) - &truth).norm_max() < 1e-10);
    }

    #[test]
    fn smooth_regression_meets_the_optimality_conditions(
        points in vec((-1.0..1.0, 0.1..3.0, prop::bool::weighted(0.1)), 1..30),
        penalty in 0.0..100.0,
        non_negative: bool,
    ) {
        let n = points.len();
        let (rhs, weights, zeros): (Vec<f64>, Vec<f64>, Vec<bool>) = points.into_iter().collect();
        let (bounds, mut x) = (Bounds { non_negative, zeros: Some(&zeros) }, vec![1.0; n]);
        (0..20).for_each(|_| smooth_regression(&weights, &rhs, penalty, bounds, &mut x).unwrap());
        let d = Mat::from_fn(n.saturating_sub(2), n, |i, j| [1.0, -2.0, 1.0].get(j.wrapping_sub(i)).copied().unwrap_or(0.0));
        let rough = d.transpose() * &d * column(&x);
        for i in 0..n {
            let slope = rhs[i] - weights[i] * x[i] - penalty * rough[(i, 0)];
            let optimal = if non_negative && x[i] == 0.0 { slope < 1e-8 } else { slope.abs() < 1e-8 };
            prop_assert!(!non_negative || x[i] >= 0.0);
            prop_assert!(if zeros[i] { x[i] == 0.0 } else { optimal }, "slope {slope} at {}", x[i]);
        }
    }

    #[test]
    fn leading_vectors_are_those_of_the_full_decomposition(a in matrix(12, 20), tall: bool) {
        let a = if tall { a.transpose().to_owned() } else { a };
        let cosines = cosines(leading_vectors(a.as_ref(), 3).unwrap().as_ref(), a.thin_svd().unwrap().U()).unwrap();
        prop_assert!((0..3).all(|r| cosines[(r, r)].abs() > 1.0 - 1e-9));
    }

    #[test]
    fn an_orthomax_sweep_finds_the_best_angle_of_a_plane(a in matrix(7, 2), b in matrix(4, 2), gamma in 0.0..1.0) {
        let terms = |a, b| [OrthomaxTerm { matrix: a, gamma, weight: 1.0 }, OrthomaxTerm { matrix: b, gamma: 1.0, weight: 3.0 }];
        let value = |t: &Mat<f64>| {
            let (a, b) = (&a * t, &b * t);
            OrthomaxTerm { matrix: a.as_ref(), gamma, weight: 1.0 }.value() + OrthomaxTerm { matrix: b.as_ref(), gamma: 1.0, weight: 3.0 }.value()
        };
        let mut rotation = Mat::identity(2, 2);
        orthomax_sweep(&terms(a.as_ref(), b.as_ref()), &mut rotation).unwrap();
        for (sin, cos) in (0..90).map(|degrees| f64::from(degrees).to_radians().sin_cos()) {
            prop_assert!(value(&mat![[cos, -sin], [sin, cos]]) <= value(&rotation) + 1e-12);
        }
    }

    #[test]
    fn unimodal_regression_is_optimal(points in vec((-1.0..1.0, 0.1..3.0), 1..9), non_negative: bool) {
        let (target, weights): (Vec<f64>, Vec<f64>) = points.into_iter().unzip();
        let floor = if non_negative { 0.0 } else { f64::NEG_INFINITY };
        let fitted = unimodal_regression(&target, &weights, non_negative).unwrap();
        prop_assert!(is_unimodal(&fitted) && fitted.iter().all(|&x| x >= floor));
        let best = unimodal_by_enumeration(&target, &weights, floor);
        prop_assert!((weighted_error(&fitted, &target, &weights) - best).abs() < 1e-12);
    }
}

#[test]
fn a_large_product_equals_the_plain_one() {
    let a = Mat::from_fn(700, 90, |i, j| ((i * j) % 7) as f64);
    let b = Mat::from_fn(90, 130, |i, j| ((i + 3 * j) % 5) as f64);
    assert_eq!(product(a.as_ref(), b.as_ref()).unwrap(), &a * &b);
    assert_eq!(product(b.transpose(), a.transpose()).unwrap(), (&a * &b).transpose().to_owned());
}

#[test]
fn bad_operands_are_errors() {
    let (a, nan) = (Mat::ones(2, 3), mat![[f64::NAN]]);
    let message = khatri_rao(a.as_ref(), a.transpose()).unwrap_err().to_string();
    assert_eq!(message, "a Khatri-Rao product cannot take sizes 2x3 and 3x2");
    assert!(
        hadamard(a.as_ref(), a.transpose()).is_err() && product(a.as_ref(), a.as_ref()).is_err()
    );
    assert!(polar_factor(nan.as_ref()).is_err() && orthonormal_basis(nan.as_ref()).is_err());
    assert!(NormalSolver::new(1).share_gram(&[f64::NAN]).is_err());
    assert!(NormalSolver::new(2).solve_shared(&[1.0; 3], &mut [1.0; 3]).is_err());
    assert_eq!(unimodal_regression(&[1.0], &[0.0], false), Err(LinalgError::InvalidWeight(0)));
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(32))]

    #[test]
    fn thin_products_match_their_definition(rows in 12..90_usize, depth in 100..900_usize, columns in 1..10_usize, flipped: bool) {
        let cells = Mat::from_fn(depth, rows, |k, i| ((k * rows + i) as f64).sin());
        let (large, small) = (cells.transpose(), Mat::from_fn(depth, columns, |k, r| ((k + 7 * r) as f64).cos()));
        let found = if flipped { product(small.transpose(), large.transpose()).unwrap().transpose().to_owned() } else { product(large, small.as_ref()).unwrap() };
        let by_definition = Mat::from_fn(rows, columns, |i, r| (0..depth).map(|k| large[(i, k)] * small[(k, r)]).sum::<f64>());
        prop_assert!((found - by_definition).norm_max() < 1e-10);
    }
}
