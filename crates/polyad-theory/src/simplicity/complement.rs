//! The orthogonal complement method (Rocci and ten Berge 2002), for general and for symmetric slices.
//!
//! If `tr(XₖᵀN) = 0` for all `k`, the same holds between `SᵀXₖT` and `S⁻¹NT⁻ᵀ`. So whatever makes the complement
//! sparse leaves the slices in a space that has a sparse basis.

use polyad_array::{Array, ArrayView, Mat, MatRef, Mode};
use polyad_linalg::{echelon_form, exact_inverse, least_squares, unit_columns};

use super::balance::Balanced;
use super::closed;
use super::form::Form;
use super::simple::{Method, transformed};
use crate::TheoryError;
use crate::complete::{Concise, normalized, stack, symmetric_pair};
use crate::space::{MOST_DIMENSIONS, Space};

/// What is below this share of a column of the complement's form is rounding error.
const ZERO: f64 = 1e-11;

/// Returns an orthonormal basis of the matrices that are orthogonal to every slice along the last mode, or `None`
/// if the slices span their space. With `symmetric`, the basis is that within the symmetric matrices.
///
/// # Errors
///
/// If the array is not complete with three modes, its slices have over 2,500 free entries, or they should be
/// symmetric and are not.
pub fn orthogonal_complement(
    array: &ArrayView<'_>,
    symmetric: bool,
) -> Result<Option<Array>, TheoryError> {
    let unit = normalized(array)?.0;
    let space = Space::of(array.shape(), symmetric);
    if symmetric && symmetric_pair(&unit) != Some([Mode::A, Mode::B]) {
        return Err(TheoryError::InvalidSetting("the slices are not symmetric".into()));
    } else if space.dimension().max(array.shape()[2]) > MOST_DIMENSIONS {
        return Err(TheoryError::TooLarge(format!(
            "the slices or their entries number over {MOST_DIMENSIONS}"
        )));
    }
    Some(space.complement(&unit)?)
        .filter(|basis| !basis.is_empty())
        .map(|basis| stack(&basis))
        .transpose()
}

/// Returns a form for each closed form of the complement.
pub(super) fn forms(array: &Array, space: Space) -> Result<Vec<Form>, TheoryError> {
    let dimension = space.dimension();
    if dimension > MOST_DIMENSIONS {
        return Ok(Vec::new());
    } else if array.shape()[2] == dimension {
        let identities = [space.rows, space.columns].map(|order| Mat::identity(order, order));
        let form = with_slices(
            array,
            space,
            identities,
            sparse_complement(Mat::zeros(0, dimension).as_ref(), space)?,
        )?;
        return Ok(vec![Form { method: Method::Basis, minimal: true, ..form }]);
    }
    let mut complement = stack(&space.complement(array)?)?;
    if complement.shape()[2] == 2 && space.rows != space.columns {
        // Any basis of the complement will do, and chains are far better conditioned in a balanced one.
        let balanced = Balanced::new(&complement, &[Mode::A, Mode::B, Mode::C], None, 50, 1e-2)?;
        complement = transformed(&complement, &balanced.transformations[2..])?;
    }
    let has_full_rank =
        Concise::new(&complement, space.symmetric)?.core.shape() == complement.shape();
    let mut forms = Vec::new();
    for inner in closed::candidates(&complement, space.symmetric)? {
        let [left, right] = [0, 1].map(|side| exact_inverse(inner.by[side].transpose()));
        let sides = [left?, right?];
        // Rounding grows with the spread of the columns' lengths, so they get length 1.
        let length = |side: usize, j: usize| sides[side].col(j).norm_l2();
        let scaled = Array::from_fn(complement.shape(), |i| {
            inner.array.get(i).unwrap_or(0.0) * length(0, i[0]) * length(1, i[1])
        })?;
        let slices = sparse_complement(space.unfold(&scaled)?.transpose(), space)?;
        let minimal = if space.symmetric {
            space.rows <= 3 && inner.minimal && has_full_rank
        } else {
            complement.shape()[2] == 1
        };
        forms.push(Form {
            minimal,
            ..with_slices(array, space, sides.map(|side| unit_columns(side.as_ref())), slices)?
        });
    }
    Ok(forms)
}

/// Finds the mixture of the slices that, after `S` and `T`, gives the coordinates `wanted`. Unless they are a
/// whole basis, its columns get length 1 too.
fn with_slices(
    array: &Array,
    space: Space,
    [left, right]: [Mat<f64>; 2],
    wanted: Mat<f64>,
) -> Result<Form, TheoryError> {
    let turned = transformed(array, &[(Mode::A, left.clone()), (Mode::B, right.clone())])?;
    let mixing = least_squares(space.unfold(&turned)?.as_ref(), wanted.as_ref())?;
    let is_square = wanted.nrows() == wanted.ncols();
    let unit = |matrix: &Mat<f64>| {
        Mat::from_fn(matrix.nrows(), matrix.ncols(), |i, l| {
            matrix[(i, l)] / if is_square { 1.0 } else { mixing.col(l).norm_l2() }
        })
    };
    Ok(Form {
        method: Method::Complement,
        array: space.fold(unit(&wanted).as_ref())?,
        by: [left, right, unit(&mixing)],
        minimal: false,
    })
}

/// Returns a basis of the null space of `rows` that has little weight as slices.
///
/// Each column of `rows` is expressed by as few and as cheap others as can be: none if it is zero, one that is
/// parallel, or else a basis of them.
fn sparse_complement(rows: MatRef<'_, f64>, space: Space) -> Result<Mat<f64>, TheoryError> {
    let mirrored: Vec<_> = space.entries().map(|(_, mirrored)| mirrored).collect();
    let rows = unit_columns(rows.transpose()).transpose().to_owned();
    let (directions, length) = (unit_columns(rows.as_ref()), |c: usize| rows.col(c).norm_l2());
    let are_parallel = |a: usize, b: usize| {
        [1.0, -1.0]
            .iter()
            .any(|&sign| (directions.col(a) - directions.col(b) * sign).norm_l2() <= ZERO)
    };
    let mut used: Vec<_> = (0..mirrored.len()).filter(|&c| length(c) > 0.0).collect();
    used.sort_by(|&a, &b| mirrored[a].cmp(&mirrored[b]).then(length(b).total_cmp(&length(a))));
    let twin = |c: usize| {
        used.iter().copied().find(|&other| are_parallel(other, c)).filter(|&other| other != c)
    };
    let distinct: Vec<_> = used.iter().copied().filter(|&c| twin(c).is_none()).collect();

    let gather =
        |chosen: &[usize]| Mat::from_fn(rows.nrows(), chosen.len(), |i, j| rows[(i, chosen[j])]);
    let basis_among = |chosen: &[usize]| {
        echelon_form(gather(chosen).as_ref())
            .map(|(_, pivots)| pivots.iter().map(|&j| chosen[j]).collect::<Vec<_>>())
    };
    let cheap = basis_among(&distinct[..distinct.partition_point(|&c| !mirrored[c])])?;
    let independent = if cheap.len() == rows.nrows() { cheap } else { basis_among(&distinct)? };

    let mut basis = Mat::zeros(mirrored.len(), mirrored.len() - independent.len());
    for (slice, c) in (0..mirrored.len()).filter(|c| !independent.contains(c)).enumerate() {
        let sources = if length(c) == 0.0 {
            Vec::new()
        } else {
            twin(c).map_or(independent.clone(), |twin| vec![twin])
        };
        let amounts = least_squares(gather(&sources).as_ref(), rows.subcols(c, 1))?;
        basis[(c, slice)] = if mirrored[c] { std::f64::consts::SQRT_2 } else { 1.0 };
        for (&source, &amount) in sources.iter().zip(amounts.col(0).iter()) {
            basis[(source, slice)] = if amount.abs() * length(source) > ZERO * length(c) {
                -amount * basis[(c, slice)]
            } else {
                0.0
            };
        }
    }
    if independent.len() == rows.nrows() {
        Ok(basis)
    } else {
        Err(polyad_linalg::LinalgError::Singular.into())
    }
}
