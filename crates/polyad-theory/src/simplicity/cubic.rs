//! Symmetric 3x3x3 arrays, through the normal forms of a plane cubic.
//!
//! One mixture of the slices is symmetric in all three modes, and so is a cubic form `F`. With its Hessian `G`
//! it spans the pencil `x³ + y³ + z³ + 6k xyz`, in coordinates still to be found. One member of that pencil is a
//! sum of three real cubes, and its slices are diagonalised by those coordinates.

use std::f64::consts::PI;

use polyad_array::random::normal_matrix;
use polyad_array::{Array, Mat, Mode, mat};
use polyad_linalg::{Pencil, Svd};
use polyad_search::random_stream;

use super::balance::Balanced;
use super::form::Form;
use super::simple::{Method, transformed};
use crate::TheoryError;
use crate::complete::stack;

type Cubic = [[[f64; 3]; 3]; 3];

const ORDERS: [[usize; 3]; 6] = [[0, 1, 2], [1, 2, 0], [2, 0, 1], [0, 2, 1], [2, 1, 0], [1, 0, 2]];

/// An invariant below this is zero.
const ZERO: f64 = 1e-10;

fn cubic(entry: impl Fn([usize; 3]) -> f64) -> Cubic {
    std::array::from_fn(|a| std::array::from_fn(|b| std::array::from_fn(|c| entry([a, b, c]))))
}

fn inner(x: &Cubic, y: &Cubic) -> f64 {
    x.as_flattened()
        .as_flattened()
        .iter()
        .zip(y.as_flattened().as_flattened())
        .map(|(x, y)| x * y)
        .sum()
}

fn combine(amount: f64, x: &Cubic, other: f64, y: &Cubic) -> Cubic {
    cubic(|[a, b, c]| amount * x[a][b][c] + other * y[a][b][c])
}

/// Sums `entry` over the six orders of its indices, and scales the result to length 1.
fn unit_symmetric(entry: impl Fn([usize; 3]) -> f64) -> Cubic {
    let sum =
        cubic(|index| ORDERS.iter().map(|order| entry(order.map(|place| index[place]))).sum());
    combine(inner(&sum, &sum).sqrt().recip(), &sum, 0.0, &sum)
}

fn determinant(rows: [[f64; 3]; 3]) -> f64 {
    let term = |(n, order): (usize, &[usize; 3])| if n < 3 { 1.0 } else { -1.0 } * (0..3).map(|r| rows[r][order[r]]).product::<f64>();
    ORDERS.iter().enumerate().map(term).sum()
}

/// Aronhold's invariant, which vanishes on sums of three cubes: the asymmetry of `Z₂ adj(Z₁) Z₃`.
fn aronhold(z: &Cubic) -> f64 {
    let adjugate = |i: usize, j: usize| {
        let entry = |r: usize, c: usize| z[0][(i + r) % 3][(j + c) % 3];
        entry(1, 1) * entry(2, 2) - entry(1, 2) * entry(2, 1)
    };
    let term = |(i, j): (usize, usize)| {
        adjugate(i, j) * (z[1][1][i] * z[2][j][2] - z[1][2][i] * z[2][j][1])
    };
    (0..9).map(|n| term((n / 3, n % 3))).sum()
}

/// Returns the mixture of the slices that is symmetric in all modes: a null vector of 9 unknowns.
fn symmetrising_mixture(array: &Array) -> Result<Mat<f64>, TheoryError> {
    let x = |i: usize, j: usize, k: usize| array.get(&[i, j, k]).unwrap_or(0.0);
    let equations = Mat::from_fn(9, 9, |row, unknown| {
        let ((i, j, l), (k, column)) =
            ((row / 3, row % 3, (row + 1) % 3), (unknown % 3, unknown / 3));
        f64::from(column == l) * x(i, j, k) - f64::from(column == j) * x(i, l, k)
    });
    let null = Svd::full(equations.as_ref())?.v;
    Ok(Mat::from_fn(3, 3, |k, l| null[(k + 3 * l, 8)]))
}

/// Returns the members of the pencil of `f` and its Hessian that are sums of three cubes, real or complex. Once
/// balanced they are over 50 degrees apart, so a coarse scan separates them.
fn sums_of_cubes(f: &Cubic) -> Vec<Cubic> {
    const STEPS: usize = 60;
    let hessian = unit_symmetric(|index| determinant([0, 1, 2].map(|r| f[r][index[r]])));
    let across = combine(1.0, &hessian, -inner(&hessian, f), f);
    let across = unit_symmetric(|[a, b, c]| across[a][b][c]);
    let member = |angle: f64| combine(angle.cos(), f, angle.sin(), &across);
    let is_positive = |angle: f64| aronhold(&member(angle)) > 0.0;
    let brackets =
        (0..STEPS).map(|step| [step, step + 1].map(|step| PI * (step as f64 - 0.5) / STEPS as f64));
    let bisect = |[low, high]: [f64; 2], _| {
        let middle = 0.5 * (low + high);
        if is_positive(middle) == is_positive(low) { [middle, high] } else { [low, middle] }
    };
    brackets
        .filter(|&[low, high]| is_positive(low) != is_positive(high))
        .map(|bracket| member((0..52).fold(bracket, bisect)[0]))
        .collect()
}

fn hesse_array(k: f64) -> Result<Array, TheoryError> {
    Ok(Array::from_fn(&[3; 3], |i| {
        f64::from(i[0] == i[1] && i[1] == i[2])
            + k * f64::from(ORDERS.iter().any(|order| order == i))
    })?)
}

/// Scales the coordinates `v` of a symmetric array so that its diagonal is 1. Returns them, its `k`, and the
/// sum of squares that lies off the Hesse form.
fn to_hesse(symmetric: &Array, v: Mat<f64>) -> Result<(Mat<f64>, f64, f64), TheoryError> {
    let apply = |v: &Mat<f64>| {
        transformed(symmetric, &Mode::all(3).map(|mode| (mode, v.clone())).collect::<Vec<_>>())
    };
    let unscaled = apply(&v)?;
    let v = Mat::from_fn(3, 3, |i, l| v[(i, l)] / unscaled.get(&[l; 3]).unwrap_or(0.0).cbrt());
    let h = apply(&v)?;
    let k = ORDERS.iter().filter_map(|order| h.get(order)).sum::<f64>() / 6.0;
    let off = h
        .in_order(polyad_array::Order::C)
        .values()
        .iter()
        .zip(hesse_array(k)?.values())
        .map(|(a, b)| (a - b).powi(2))
        .sum();
    Ok((v, if k.abs() < ZERO { 0.0 } else { k }, off))
}

/// Returns the forms of weight 9 and 8.
pub(super) fn forms(array: &Array) -> Result<Vec<Form>, TheoryError> {
    let balanced =
        Balanced::new(array, &[Mode::A, Mode::B, Mode::C], Some([Mode::A, Mode::B]), 1000, 1e-3)?;
    let mixture = symmetrising_mixture(&balanced.array)?;
    let symmetric = transformed(&balanced.array, &[(Mode::C, mixture.clone())])?;
    let (random, mut found) = (&mut random_stream(0, 0), Vec::new());
    for z in sums_of_cubes(&unit_symmetric(|index| symmetric.get(&index).unwrap_or(0.0))) {
        for _ in 0..3 {
            let amounts = normal_matrix(random, 3, 2);
            let [a, b] = [0, 1].map(|l| {
                Mat::from_fn(3, 3, |i, j| (0..3).map(|k| amounts[(k, l)] * z[k][i][j]).sum())
            });
            let real =
                Pencil::new(a.as_ref(), b.as_ref()).ok().filter(|pencil| pencil.complex.is_empty());
            found.extend(real.map(|pencil| to_hesse(&symmetric, pencil.vectors())).transpose()?);
        }
    }
    let best =
        found.into_iter().filter(|(_, _, off)| off.is_finite()).min_by(|a, b| a.2.total_cmp(&b.2));
    let Some((v, k, _)) = best else { return Ok(Vec::new()) };
    let (s, u) =
        (&balanced.transformations[0].1 * &v, &balanced.transformations[2].1 * mixture * v);
    let hesse = Form {
        method: Method::Hesse,
        array: hesse_array(k)?,
        by: [s.clone(), s, u],
        minimal: false,
    };
    Ok(vec![weierstrass(&hesse, k)?, hesse])
}

/// Sends a point of inflection to infinity. The weight 8 is minimal for generic `k`: a pattern needs six free
/// entries, and two of them must lie off the diagonal, or else the determinant of the slices would factor.
fn weierstrass(hesse: &Form, k: f64) -> Result<Form, TheoryError> {
    let (cube, snap) = (k.powi(3), |x: f64| if x.abs() < ZERO { 0.0 } else { x });
    let delta = 1.0 + 8.0 * cube;
    let (h, a, b) = (
        6.0 * k * k / delta,
        4.0 * snap(k * (1.0 - cube)) / delta,
        2.0 * snap(1.0 - 20.0 * cube - 8.0 * cube * cube) / delta.powi(2),
    );
    let by = mat![[k, 1.0, 1.0 - k * h], [k, -1.0, 1.0 - k * h], [1.0, 0.0, -h]];
    let array = stack(&[
        mat![[delta, 0.0, 0.0], [0.0, 0.0, 0.0], [0.0, 0.0, a]],
        mat![[0.0, 0.0, 0.0], [0.0, 0.0, 2.0], [0.0, 2.0, 0.0]],
        mat![[0.0, 0.0, a], [0.0, 2.0, 0.0], [a, 0.0, b]],
    ])?;
    Ok(Form {
        method: Method::Weierstrass,
        array,
        by: hesse.by.each_ref().map(|own| own * &by),
        minimal: a != 0.0 && b != 0.0,
    })
}
