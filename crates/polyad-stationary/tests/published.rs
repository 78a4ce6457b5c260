//! The worked examples of Tendeiro (2010), Appendix II, and points derived from its arrays.

#![allow(clippy::unwrap_used, reason = "a failed step fails the test")]

use polyad_array::{Array, Constraint, CpModel, Mat, Mode, mat};
use polyad_linalg::kernel::norm;
use polyad_stationary::{Objective, Path, Point};

const H: f64 = std::f64::consts::FRAC_1_SQRT_2;
const T: f64 = 1.0 / 3.0;
const UNIT: &[Mode] = &[];
const ORTHONORMAL: &[Mode] = &[Mode::A, Mode::B];

fn stack(slices: &[Mat<f64>]) -> Array {
    Array::from_fn(&[slices[0].nrows(), slices[0].ncols(), slices.len()], |i| {
        slices[i[2]][(i[0], i[1])]
    })
    .unwrap()
}

fn khl() -> Array {
    stack(&[mat![[1.0, 0.0], [0.0, -1.0]], mat![[0.0, 1.0], [1.0, 0.0]]])
}

fn eq_6_1() -> Array {
    stack(&[
        mat![[3.0, 1.0, 0.0], [1.0, 3.0, 0.0], [0.0, 0.0, 0.0]],
        mat![[3.0, -1.0, 0.0], [-1.0, 3.0, 0.0], [0.0, 0.0, 1.0]],
    ])
}

fn eq_7_1() -> Array {
    stack(&[
        mat![[1.0, 0.0, 0.0], [0.0, -1.0, 0.0], [0.0, 0.0, 1.0]],
        mat![[0.0, 0.0, 2.0], [0.0, -2.0, 0.0], [2.0, 0.0, 0.0]],
    ])
}

fn symmetric_333() -> Array {
    stack(&[
        mat![[2.0, 1.0, 0.0], [1.0, -1.0, 3.0], [0.0, 3.0, 1.0]],
        mat![[1.0, 0.0, 2.0], [0.0, 4.0, -1.0], [2.0, -1.0, 0.0]],
        mat![[0.0, 2.0, 1.0], [2.0, 1.0, 1.0], [1.0, 1.0, -3.0]],
    ])
}

fn general_342() -> Array {
    stack(&[
        mat![[1.0, 2.0, 0.0, -1.0], [3.0, -1.0, 2.0, 0.0], [0.0, 1.0, -2.0, 4.0]],
        mat![[2.0, 0.0, 1.0, 1.0], [-1.0, 3.0, 0.0, 2.0], [1.0, -2.0, 1.0, 0.0]],
    ])
}

/// Without a `y`, the model is INDSCAL.
#[track_caller]
fn check(
    data: &Array,
    orthonormal: &[Mode],
    (x, y): (Mat<f64>, Option<Mat<f64>>),
    [loss, slope]: [f64; 2],
    eigenvalues: &[f64],
    point: Point,
) {
    let free = if y.is_some() {
        Objective::cp(data)
    } else {
        Objective::indscal(data, [Mode::A, Mode::B])
    };
    let objective = orthonormal
        .iter()
        .fold(free, |objective, &mode| objective.constrain(mode, Constraint::Orthogonal));
    let unsolved = Mat::ones(data.shape()[2], x.ncols());
    let at = objective
        .derivatives(&CpModel::new(&[x.clone(), y.unwrap_or(x), unsolved]).unwrap())
        .unwrap();
    let found = [
        vec![at.loss().unwrap(), norm(&at.projected_gradient().unwrap())],
        at.eigenvalues().unwrap(),
    ]
    .concat();
    let expected = [&[loss, slope], eigenvalues].concat();
    assert!(
        found.len() == expected.len()
            && found.iter().zip(&expected).all(|(a, b)| (a - b).abs() < 1e-9),
        "{found:?}"
    );
    for path in [Path::Dense, Path::MatrixFree] {
        let found = objective.clone().path(path).classify(&at.model()).unwrap();
        assert_eq!(found.point, point, "{path:?}");
        let lower = found
            .descent
            .is_some_and(|descent| descent.model.loss(data, None).unwrap() < loss - 1e-3);
        assert_eq!(lower, point == Point::Saddle);
    }
}

#[test]
#[rustfmt::skip]
fn the_khl_array_has_a_saddle_at_loss_2() {
    check(&khl(), UNIT, (mat![[1.0, 1.0], [0.0, 0.0]], Some(mat![[1.0, 0.0], [0.0, 1.0]])), [2.0, 0.0], &[-4.0, 0.0, 0.0, 4.0], Point::Saddle);
}

#[test]
#[rustfmt::skip]
fn equation_6_1_has_one_minimum_and_four_saddles() {
    check(&eq_6_1(), ORTHONORMAL, (mat![[H, -H], [H, H], [0.0, 0.0]], None), [1.0, 0.0], &[16.0, 64.0, 72.0], Point::Minimum);
    check(&eq_6_1(), UNIT, (mat![[H, -H], [H, H], [0.0, 0.0]], None), [1.0, 0.0], &[16.0, 64.0, 72.0, 144.0], Point::Minimum);
    check(&eq_6_1(), ORTHONORMAL, (mat![[H, -H], [H, H], [0.0, 0.0]], Some(mat![[H, -H], [H, H], [0.0, 0.0]])), [1.0, 0.0], &[8.0, 32.0, 36.0, 44.0, 48.0, 72.0], Point::Minimum);
    check(&eq_6_1(), UNIT, (mat![[H, -H], [H, H], [0.0, 0.0]], Some(mat![[H, -H], [H, H], [0.0, 0.0]])), [1.0, 0.0], &[8.0, 8.0, 32.0, 36.0, 44.0, 48.0, 72.0, 72.0], Point::Minimum);
    check(&eq_6_1(), ORTHONORMAL, (mat![[0.0, 1.0], [1.0, 0.0], [0.0, 0.0]], None), [5.0, 0.0], &[-16.0, 60.0, 60.0], Point::Saddle);
    check(&eq_6_1(), UNIT, (mat![[0.0, 1.0], [1.0, 0.0], [0.0, 0.0]], None), [5.0, 0.0], &[-16.0, 60.0, 60.0, 128.0], Point::Saddle);
    check(&eq_6_1(), ORTHONORMAL, (mat![[0.0, 1.0], [1.0, 0.0], [0.0, 0.0]], Some(mat![[0.0, 1.0], [1.0, 0.0], [0.0, 0.0]])), [5.0, 0.0], &[-8.0, 30.0, 30.0, 42.0, 42.0, 72.0], Point::Saddle);
    check(&eq_6_1(), UNIT, (mat![[0.0, 1.0], [1.0, 0.0], [0.0, 0.0]], Some(mat![[0.0, 1.0], [1.0, 0.0], [0.0, 0.0]])), [5.0, 0.0], &[-8.0, 0.0, 30.0, 30.0, 42.0, 42.0, 64.0, 72.0], Point::Saddle);
    check(&eq_6_1(), ORTHONORMAL, (mat![[H, 0.0], [H, 0.0], [0.0, 1.0]], None), [20.0, 0.0], &[-12.0, 16.0, 34.0], Point::Saddle);
    check(&eq_6_1(), UNIT, (mat![[H, 0.0], [H, 0.0], [0.0, 1.0]], None), [20.0, 0.0], &[-12.0, 3.1670243221, 16.0, 80.8329756779], Point::Saddle);
    check(&eq_6_1(), ORTHONORMAL, (mat![[H, 0.0], [H, 0.0], [0.0, 1.0]], Some(mat![[H, 0.0], [H, 0.0], [0.0, 1.0]])), [20.0, 0.0], &[-6.0, 8.0, 10.0, 17.0, 25.0, 72.0], Point::Saddle);
    check(&eq_6_1(), UNIT, (mat![[H, 0.0], [H, 0.0], [0.0, 1.0]], Some(mat![[H, 0.0], [H, 0.0], [0.0, 1.0]])), [20.0, 0.0], &[-6.0, 1.5835121611, 1.5835121611, 8.0, 10.0, 40.4164878389, 40.4164878389, 72.0], Point::Saddle);
    check(&eq_6_1(), ORTHONORMAL, (mat![[0.0, 1.0], [0.0, 0.0], [1.0, 0.0]], None), [22.0, 0.0], &[-16.0, -8.2336879396, 26.2336879396], Point::Saddle);
    check(&eq_6_1(), UNIT, (mat![[0.0, 1.0], [0.0, 0.0], [1.0, 0.0]], None), [22.0, 0.0], &[-16.0, -9.3782700054, 3.317184836, 74.0610851694], Point::Saddle);
    check(&eq_6_1(), ORTHONORMAL, (mat![[0.0, 1.0], [0.0, 0.0], [1.0, 0.0]], Some(mat![[0.0, 1.0], [0.0, 0.0], [1.0, 0.0]])), [22.0, 0.0], &[-8.0, -4.1168439698, 7.8831560302, 13.1168439698, 25.1168439698, 72.0], Point::Saddle);
    check(&eq_6_1(), UNIT, (mat![[0.0, 1.0], [0.0, 0.0], [1.0, 0.0]], Some(mat![[0.0, 1.0], [0.0, 0.0], [1.0, 0.0]])), [22.0, 0.0], &[-8.0, -4.6891350027, 0.4568628936, 1.658592418, 8.5114386879, 37.0305425847, 37.0316984185, 72.0], Point::Saddle);
    check(&eq_6_1(), ORTHONORMAL, (mat![[0.0, 0.0], [1.0, 0.0], [0.0, 1.0]], None), [22.0, 0.0], &[-16.0, -8.2336879396, 26.2336879396], Point::Saddle);
    check(&eq_6_1(), UNIT, (mat![[0.0, 0.0], [1.0, 0.0], [0.0, 1.0]], None), [22.0, 0.0], &[-16.0, -9.3782700054, 3.317184836, 74.0610851694], Point::Saddle);
    check(&eq_6_1(), ORTHONORMAL, (mat![[0.0, 0.0], [1.0, 0.0], [0.0, 1.0]], Some(mat![[0.0, 0.0], [1.0, 0.0], [0.0, 1.0]])), [22.0, 0.0], &[-8.0, -4.1168439698, 7.8831560302, 13.1168439698, 25.1168439698, 72.0], Point::Saddle);
    check(&eq_6_1(), UNIT, (mat![[0.0, 0.0], [1.0, 0.0], [0.0, 1.0]], Some(mat![[0.0, 0.0], [1.0, 0.0], [0.0, 1.0]])), [22.0, 0.0], &[-8.0, -4.6891350027, 0.4568628936, 1.658592418, 8.5114386879, 37.0305425847, 37.0316984185, 72.0], Point::Saddle);
}

#[test]
#[rustfmt::skip]
fn equation_7_1_has_continua_of_minima() {
    check(&eq_7_1(), UNIT, (mat![[H], [0.0], [-H]], Some(mat![[H], [0.0], [-H]])), [10.0, 0.0], &[4.0, 4.0, 16.0, 16.0], Point::Minimum);
    check(&eq_7_1(), UNIT, (mat![[0.5], [H], [0.5]], Some(mat![[0.5], [-H], [0.5]])), [10.0, 0.0], &[0.0, 4.0, 16.0, 20.0], Point::Singular);
    check(&eq_7_1(), UNIT, (mat![[H, H], [0.0, 0.0], [H, -H]], Some(mat![[H, H], [0.0, 0.0], [H, -H]])), [5.0, 0.0], &[0.0, 4.0, 4.0, 4.0, 16.0, 16.0, 16.0, 20.0], Point::Singular);
    check(&eq_7_1(), UNIT, (mat![[0.5, H], [H, 0.0], [0.5, -H]], Some(mat![[0.5, H], [-H, 0.0], [0.5, -H]])), [5.0, 0.0], &[0.0, 4.0, 4.0, 4.0, 16.0, 16.0, 16.0, 20.0], Point::Singular);
    check(&eq_7_1(), UNIT, (mat![[0.5, 0.5, H], [H, -H, 0.0], [0.5, 0.5, -H]], Some(mat![[0.5, 0.5, H], [-H, H, 0.0], [0.5, 0.5, -H]])), [0.0, 0.0], &[0.0, 0.0, 4.0, 4.0, 4.0, 4.0, 16.0, 16.0, 16.0, 16.0, 20.0, 20.0], Point::Singular);
}

#[test]
#[rustfmt::skip]
fn derivatives_hold_away_from_stationary_points() {
    check(&general_342(), UNIT, (mat![[T, 0.6], [2.0 * T, 0.0], [2.0 * T, 0.8]], Some(mat![[0.5, 0.8], [0.5, 0.0], [0.5, -0.6], [0.5, 0.0]])), [53.9536619152, 14.9212003955], &[-29.0269505688, -9.0119263612, -2.8335520485, -1.6339662155, 2.7209833618, 6.9678961732, 15.7528251066, 18.6282824921, 25.6434846722, 31.3916402815], Point::NotStationary);
    check(&general_342(), ORTHONORMAL, (mat![[T, 2.0 * T], [2.0 * T, T], [2.0 * T, -2.0 * T]], Some(mat![[0.5, 0.5], [0.5, -0.5], [0.5, 0.5], [0.5, -0.5]])), [42.0, 38.3721220821], &[-16.6947697282, 2.0581780747, 11.6084297473, 14.9381248769, 20.8541356847, 24.6325024075, 29.2290252858, 38.3743736513], Point::NotStationary);
    check(&symmetric_333(), UNIT, (mat![[T, 0.6], [2.0 * T, 0.0], [2.0 * T, 0.8]], None), [52.0746998666, 39.736084838], &[-99.7758520894, -48.3650819699, 3.6588780565, 46.7252480524], Point::NotStationary);
    check(&symmetric_333(), ORTHONORMAL, (mat![[T, 2.0 * T], [2.0 * T, T], [2.0 * T, -2.0 * T]], None), [55.4567901235, 32.1823981707], &[-57.5297979759, -30.5093769068, 65.7428785865], Point::NotStationary);
}
