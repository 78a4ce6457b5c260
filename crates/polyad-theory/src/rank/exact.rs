//! The ranks that theory decides.
//!
//! An array with `K` independent slices has rank `K` exactly if matrices of rank one span the same space. Such a
//! matrix `a bᵀ` lies in that space if `aᵀN b = 0` for each `N` of the complement.

use std::f64::consts::PI;

use polyad_array::random::normal_matrix;
use polyad_array::{Array, CpModel, Mat, Mode};
use polyad_linalg::{
    LinalgError, NEGLIGIBLE, Pencil, Svd, echelon_form, exact_inverse, least_squares,
    symmetric_eigen, unit_columns,
};
use polyad_search::random_stream;

use super::Bounds;
use crate::TheoryError;
use crate::complete::{longest_first, slices, unpermuted};
use crate::space::Space;

/// The largest space of slices in which rank-one matrices are sought.
const MOST_DIMENSIONS: usize = 900;

/// Returns bounds on the rank of a concise array. They meet wherever a theorem applies.
pub(super) fn bounds(core: &Array, symmetric: bool) -> Result<Bounds, TheoryError> {
    let modes @ [long, middle, short] = longest_first(core);
    let [p, q, r] = modes.map(|mode| core.shape()[mode.index()]);
    let space = Space::of(core.shape(), symmetric);
    let at_most = if symmetric { space.dimension().min(q * r) } else { q * r };
    let plain = Bounds {
        at_least: p,
        at_most,
        grounds: "the ranks of the unfoldings",
        decomposition: None,
    };
    let oriented =
        |order: [Mode; 3], decide: &dyn Fn(&Array) -> Result<Option<Bounds>, TheoryError>| {
            let Some(bounds) = decide(&core.permute(&order)?)? else { return Ok(None) };
            let restore = |model: &CpModel| {
                CpModel::new(&unpermuted(
                    order,
                    [Mode::A, Mode::B, Mode::C].map(|mode| model.factor(mode).to_owned()),
                ))
            };
            Ok(Some(Bounds {
                decomposition: bounds.decomposition.as_ref().map(restore).transpose()?,
                ..bounds
            }))
        };
    let decided = if r == 2 && p == q {
        oriented(modes, &two_square_slices)
    } else if symmetric && core.shape()[2] > 2 && space.dimension() <= MOST_DIMENSIONS {
        symmetric_slices(core, space)
    } else if q * r - p < q && q * r <= MOST_DIMENSIONS {
        oriented([middle, short, long], &tall)
    } else {
        Ok(None)
    };
    match decided {
        Ok(None) | Err(TheoryError::Linalg(_)) => Ok(plain),
        decided => Ok(decided?.unwrap_or(plain)),
    }
}

/// Mixes the outer products of the columns of `left` and `right` into the slices. Returns the model if it is exact,
/// which then proves an upper bound; the caller knows the lower one.
fn decompose(
    array: &Array,
    left: Mat<f64>,
    right: Mat<f64>,
    grounds: &'static str,
) -> Result<Option<Bounds>, TheoryError> {
    let (rank, products) =
        (left.ncols(), polyad_linalg::khatri_rao(right.as_ref(), left.as_ref())?);
    let amounts = least_squares(products.as_ref(), array.unfold(Mode::C)?.transpose())?;
    let model = CpModel::new(&[left, right, amounts.transpose().to_owned()])?;
    // Huge components fit an array that is only a limit of their rank.
    let exact = model.loss(array, None)? <= 1e-18 * array.sum_of_squares()
        && model.weights().iter().all(|size| size * size < 1e10 * array.sum_of_squares());
    Ok(exact.then_some(Bounds {
        at_least: rank,
        at_most: rank,
        grounds,
        decomposition: Some(model),
    }))
}

/// Keeps `count` of many candidate pairs of columns, whose outer products are well apart.
fn choose(count: usize, candidates: [Mat<f64>; 2]) -> Result<[Mat<f64>; 2], TheoryError> {
    let [left, right] = candidates.map(|side| unit_columns(side.as_ref()));
    let pivots =
        echelon_form(polyad_linalg::khatri_rao(right.as_ref(), left.as_ref())?.as_ref())?.1;
    if pivots.len() != count {
        return Err(LinalgError::Singular.into());
    }
    Ok([left, right].map(|side| Mat::from_fn(side.nrows(), count, |i, r| side[(i, pivots[r])])))
}

/// The rank is `n` if the slices diagonalise together, and each invariant factor that does not split into distinct
/// real roots adds one (JaJa 1979).
fn two_square_slices(array: &Array) -> Result<Option<Bounds>, TheoryError> {
    let (x, n) = (slices(array, Mode::C)?, array.shape()[0]);
    let between = |at_least, at_most, grounds| {
        Ok(Some(Bounds { at_least, at_most, grounds, decomposition: None }))
    };
    let pencil = match Pencil::new(x[0].as_ref(), x[1].as_ref()) {
        Err(LinalgError::Defective) => {
            return between(n + 1, 3 * n / 2, "two slices with too few eigenvectors");
        }
        pencil => pencil?,
    };
    let values = || pencil.complex.iter().map(|(value, _)| *value);
    if let Some(repeats) =
        values().map(|own| values().filter(|other| Pencil::are_same(own, *other)).count()).max()
    {
        return between(n + repeats, n + repeats, "two slices with complex eigenvalues");
    }
    let form = pencil.block_diagonal()?;
    let [left, right] = [form.left, form.right].map(|side| exact_inverse(side.transpose()));
    decompose(array, left?, right?, "two slices that diagonalise together")
}

/// With fewer matrices in the complement than the slices have rows, every `b` has its `a` (ten Berge 2000).
fn tall(array: &Array) -> Result<Option<Bounds>, TheoryError> {
    let (space, count) = (Space::of(array.shape(), false), array.shape()[2]);
    let (complement, random) = (space.complement(array)?, &mut random_stream(0, 0));
    let (right, mut left) = (
        normal_matrix(random, space.columns, 4 * count),
        normal_matrix(random, space.rows, 4 * count),
    );
    for (b, mut a) in right.col_iter().zip(left.col_iter_mut()) {
        let images = Mat::from_fn(space.rows, complement.len(), |i, m| complement[m].row(i) * b);
        let forbidden = Svd::thin(images.as_ref())?.u;
        a -= &forbidden * (forbidden.transpose() * &a);
    }
    let [left, right] = choose(count, [left, right])?;
    decompose(array, left, right, "a tall array, whose slices are spanned by matrices of rank one")
}

fn symmetric_slices(array: &Array, space: Space) -> Result<Option<Bounds>, TheoryError> {
    let symmetric =
        |columns: Mat<f64>, grounds| decompose(array, columns.clone(), columns, grounds);
    let entries: Vec<_> = space.entries().map(|(entry, _)| entry).collect();
    let spanning = Mat::from_fn(space.rows, entries.len(), |i, r| {
        f64::from(entries[r].0 == i || entries[r].1 == i)
    });
    match &space.complement(array)?[..] {
        [] => symmetric(spanning, "slices that span all symmetric matrices"),
        [only] if indefiniteness(only)? > NEGLIGIBLE => {
            symmetric(on_cone(only)?, "symmetric slices with an indefinite complement")
        }
        [only] if indefiniteness(only)? < -NEGLIGIBLE => {
            symmetric(spanning, "symmetric slices with a definite complement")
        }
        [first, second] if space.rows == 3 => match common_points(first, second)? {
            Some(points) => symmetric(
                points,
                "symmetric 3x3x4: the complement's two conics meet in four real points",
            ),
            None => symmetric(
                on_cone(&most_indefinite(first, second)?)?,
                "symmetric 3x3x4: the complement's two conics do not meet in four real points",
            ),
        },
        _ => Ok(None),
    }
}

/// Returns the least absolute eigenvalue, negated if all have one sign.
fn indefiniteness(matrix: &Mat<f64>) -> Result<f64, LinalgError> {
    let values = symmetric_eigen(matrix.as_ref())?.0;
    Ok(values
        .iter()
        .fold(f64::INFINITY, |least, value| value.abs().min(least))
        .copysign(-values[0] * values[values.len() - 1]))
}

fn most_indefinite(first: &Mat<f64>, second: &Mat<f64>) -> Result<Mat<f64>, LinalgError> {
    let mut best = (f64::NEG_INFINITY, first.clone());
    // The trace-free member is always indefinite, however narrow their range.
    let [a, b] = [first, second].map(|matrix| matrix.diagonal().column_vector().sum());
    for (sin, cos) in (0..16).map(|step| ((-a).atan2(b) + PI * f64::from(step) / 16.0).sin_cos()) {
        let member = first * cos + second * sin;
        let merit = indefiniteness(&member)?;
        if merit > best.0 {
            best = (merit, member);
        }
    }
    Ok(best.1)
}

/// Returns vectors with `aᵀN a = 0` whose squares span all that is orthogonal to an indefinite `N`.
fn on_cone(matrix: &Mat<f64>) -> Result<Mat<f64>, TheoryError> {
    let ((values, vectors), n) = (symmetric_eigen(matrix.as_ref())?, matrix.nrows());
    let (negative, count) = (values.partition_point(|&value| value < 0.0), n * (n + 1) / 2 - 1);
    let draws = normal_matrix(&mut random_stream(0, 0), n, 4 * count);
    let halves = [draws.subrows(0, negative), draws.get(negative.., ..)].map(unit_columns);
    let points = Mat::from_fn(n, draws.ncols(), |i, r| {
        if i < negative { halves[0][(i, r)] } else { halves[1][(i - negative, r)] }
    });
    let [chosen, _] = choose(count, [points.clone(), points])?;
    Ok(Mat::from_fn(n, n, |i, j| vectors[(i, j)] / values[j].abs().sqrt()) * chosen)
}

/// Two diagonal conics vanish where the squared coordinates are the cross product of their diagonals. That gives
/// four real points if its entries have one sign.
fn common_points(first: &Mat<f64>, second: &Mat<f64>) -> Result<Option<Mat<f64>>, TheoryError> {
    let form = match Pencil::new(first.as_ref(), second.as_ref()) {
        // At a repeated eigenvalue the conics touch.
        Err(LinalgError::Defective) => return Ok(None),
        Ok(pencil) if pencil.real.windows(2).any(|pair| pair[0].0 == pair[1].0) => return Ok(None),
        pencil => pencil?.block_diagonal()?,
    };
    let [p, q] = [first, second].map(|matrix| form.right.transpose() * matrix * &form.right);
    let cross = [0, 1, 2]
        .map(|i| [(i + 1) % 3, (i + 2) % 3])
        .map(|[j, k]| p[(j, j)] * q[(k, k)] - p[(k, k)] * q[(j, j)]);
    let real = form.complex_pairs == 0 && cross.iter().all(|x| x * cross[0] > 0.0);
    Ok(real.then(|| {
        &form.right
            * Mat::from_fn(3, 4, |i, r| {
                cross[i].abs().sqrt() * if r >> i & 1 == 1 { -1.0 } else { 1.0 }
            })
    }))
}
