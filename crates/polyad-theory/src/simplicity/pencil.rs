//! The forms of one symmetric slice, and of two square ones. They are block diagonal.

use std::f64::consts::FRAC_1_SQRT_2;

use polyad_array::{Array, Mat, Mode, mat};
use polyad_linalg::{Col, Pencil, bilinear, c64, cholesky, exact_inverse, symmetric_eigen};

use super::form::Form;
use super::simple::Method;
use crate::TheoryError;
use crate::complete::{slices, stack};

/// An entry below this share of its block is zero.
const ZERO: f64 = 1e-9;

/// One or two columns of `T`, and what they leave in each slice.
#[derive(Clone)]
struct Block {
    columns: Mat<f64>,
    entries: Vec<Mat<f64>>,
    /// For general slices, the columns of `S⁻ᵀ`.
    images: Option<Mat<f64>>,
}

impl Block {
    fn single(column: &Col<f64>, entries: &[f64]) -> Self {
        let snapped = |&x: &f64| mat![[if x.abs() < ZERO { 0.0 } else { x }]];
        Self {
            columns: column.as_mat().to_owned(),
            entries: entries.iter().map(snapped).collect(),
            images: None,
        }
    }

    /// Replaces two symmetric 1x1 blocks by the sum and the difference of their columns. Entries 1 and 1 stay, and
    /// entries 1 and -1 become `[0 1; 1 0]`.
    fn fold([first, second]: [&Self; 2], entries: Vec<Mat<f64>>) -> Self {
        let sign = |j: usize| 1.0 - 2.0 * j as f64;
        let columns = Mat::from_fn(first.columns.nrows(), 2, |i, j| {
            FRAC_1_SQRT_2 * (first.columns[(i, 0)] + sign(j) * second.columns[(i, 0)])
        });
        Self { columns, entries, images: None }
    }
}

fn swap() -> Mat<f64> {
    mat![[0.0, 1.0], [1.0, 0.0]]
}

fn assemble(blocks: &[Block], mixing: Mat<f64>, minimal: bool) -> Result<Form, TheoryError> {
    let n = blocks[0].columns.nrows();
    let (mut right, mut images, mut slices) =
        (Mat::zeros(n, n), Mat::zeros(n, n), vec![Mat::zeros(n, n); mixing.ncols()]);
    let mut at = 0;
    for block in blocks {
        let size = block.columns.ncols();
        right.subcols_mut(at, size).copy_from(&block.columns);
        block.images.iter().for_each(|own| images.subcols_mut(at, size).copy_from(own));
        slices
            .iter_mut()
            .zip(&block.entries)
            .for_each(|(slice, own)| slice.submatrix_mut(at, at, size, size).copy_from(own));
        at += size;
    }
    let left =
        if blocks[0].images.is_some() { exact_inverse(images.transpose())? } else { right.clone() };
    Ok(Form {
        method: Method::Eigenvectors,
        array: stack(&slices)?,
        by: [left, right, mixing],
        minimal,
    })
}

/// Returns forms of weight `n`, with each possible number of blocks `[0 1; 1 0]` from the most. The rest of the
/// diagonal is ±1.
pub(super) fn one_symmetric_slice(array: &Array) -> Result<Vec<Form>, TheoryError> {
    let (values, vectors) = symmetric_eigen(slices(array, Mode::C)?[0].as_ref())?;
    let sign = if 2 * values.iter().filter(|&&value| value < 0.0).count() > values.len() {
        -1.0
    } else {
        1.0
    };
    let single =
        |(k, value): (_, &f64)| Block::single(&(k / value.abs().sqrt()), &[sign * value.signum()]);
    let singles = vectors.col_iter().zip(&values).map(single);
    let (plus, minus): (Vec<_>, Vec<_>) = singles.partition(|block| block.entries[0][(0, 0)] > 0.0);
    let with_folds = |folds: usize| {
        let folded = (0..folds).map(|m| Block::fold([&plus[m], &minus[m]], vec![swap()]));
        assemble(
            &[&plus[folds..], &minus[folds..], &folded.collect::<Vec<_>>()].concat(),
            mat![[sign]],
            true,
        )
    };
    // A complement is lightest with all folds or all but one.
    (minus.len().saturating_sub(1)..=minus.len()).rev().map(with_folds).collect()
}

/// Returns the form of weight `2n + c - 2`, for `c` pairs of complex eigenvalues. Symmetric slices with none have
/// a second form, whose complement is lighter.
pub(super) fn two_slices(array: &Array, symmetric: bool) -> Result<Vec<Form>, TheoryError> {
    let x = slices(array, Mode::C)?;
    let pencil = Pencil::new(x[0].as_ref(), x[1].as_ref())?;
    let distinct = pencil.real.windows(2).all(|pair| pair[0].0 != pair[1].0);
    let minimal = x[0].nrows() <= 3 && distinct;
    let mixing = best_mixing(&pencil)?;
    let mut forms =
        vec![assemble(&blocks(&pencil, &mixing, symmetric), &pencil.mixing * &mixing, minimal)?];
    if symmetric
        && pencil.complex.is_empty()
        && let Some((mixing, pair)) = mixing_to_fold(&pencil)?
    {
        let mut blocks = blocks(&pencil, &mixing, true);
        let folded = Block::fold(pair.map(|i| &blocks[i]), vec![Mat::identity(2, 2), swap()]);
        let mut indices = 0..;
        blocks.retain(|_| indices.next().is_some_and(|i| !pair.contains(&i)));
        blocks.push(folded);
        forms.push(assemble(&blocks, &pencil.mixing * &mixing, minimal)?);
    }
    Ok(forms)
}

/// The mixture of the two matrices in which the real eigenvalue `λ` leaves no entry.
fn annihilator(value: f64) -> Mat<f64> {
    mat![[-value], [1.0]] / value.hypot(1.0)
}

/// Two mixtures make a complex `λ` imaginary if they are conjugate under this matrix.
fn conjugacy(value: c64) -> Mat<f64> {
    mat![[1.0, value.re], [value.re, value.norm_sqr()]]
}

fn side_by_side(first: &Mat<f64>, second: &Mat<f64>) -> Mat<f64> {
    Mat::from_fn(2, 2, |i, j| [first, second][j][(i, 0)])
}

/// Each of the two mixtures removes one entry per eigenvalue that it annihilates, or per pair that it makes
/// imaginary. Of the choices that remove the most, this takes the mixtures that are farthest apart.
fn best_mixing(pencil: &Pencil) -> Result<Mat<f64>, TheoryError> {
    let reals =
        pencil.real.chunk_by(|a, b| a.0 == b.0).map(|same| (same.len(), annihilator(same[0].0)));
    let (reals, pairs): (Vec<_>, Vec<_>) =
        (reals.collect(), pencil.complex.iter().map(|(value, _)| conjugacy(*value)).collect());
    let conjugate = |second: &Mat<f64>, form: &Mat<f64>| {
        side_by_side(&(mat![[0.0, 1.0], [-1.0, 0.0]] * form * second), second)
    };
    let mut choices = Vec::new();
    for (n, (count, second)) in reals.iter().enumerate() {
        choices.extend(pairs.iter().map(|form| (count + 1, conjugate(second, form))));
        // With a pair at hand, annihilating two leaves a heavier complement.
        choices.extend(
            reals[..n]
                .iter()
                .filter(|(more, _)| pairs.is_empty() || *more > 1)
                .map(|(more, first)| (count + more, side_by_side(first, second))),
        );
    }
    for (n, form) in pairs.iter().enumerate().filter(|_| reals.is_empty()) {
        let root = exact_inverse(cholesky(form.as_ref())?.transpose())?;
        choices.push((1, conjugate(&annihilator(0.0), form)));
        for other in &pairs[..n] {
            choices
                .push((2, &root * symmetric_eigen((root.transpose() * other * &root).as_ref())?.1));
        }
    }
    let choices = choices
        .into_iter()
        .map(|(removed, mixing)| (removed, polyad_linalg::unit_columns(mixing.as_ref())));
    let merit = |(removed, m): &(usize, Mat<f64>)| {
        *removed as f64 + 0.5 * (m[(0, 0)] * m[(1, 1)] - m[(0, 1)] * m[(1, 0)]).abs()
    };
    Ok(choices
        .max_by(|a, b| merit(a).total_cmp(&merit(b)))
        .ok_or(polyad_linalg::LinalgError::Singular)?
        .1)
}

/// The mixtures, and the two eigenvalues to fold.
type Folding = (Mat<f64>, [usize; 2]);

/// Finds mixtures under which one real eigenvalue leaves nothing in the second slice, and two others leave the
/// entries (1, 1) and (1, -1).
fn mixing_to_fold(pencil: &Pencil) -> Result<Option<Folding>, TheoryError> {
    let rows: Vec<_> = pencil
        .real
        .iter()
        .map(|(value, k)| mat![[1.0, *value]] * (k.transpose() * &pencil.mixed[0] * k).signum())
        .collect();
    let (count, mut best) = (rows.len().min(8), (ZERO, None));
    for (z, i, j) in (0..count.pow(3)).map(|n| (n / count / count, n / count % count, n % count)) {
        let second = annihilator(pencil.real[z].0);
        let (plus, minus) = ((&rows[i] * &second)[(0, 0)], -(&rows[j] * &second)[(0, 0)]);
        let apart = (pencil.real[i].0.atan() - pencil.real[j].0.atan()).sin().abs();
        let merit = (plus / rows[i].norm_l2()).min(minus / rows[j].norm_l2()) * apart;
        if merit > best.0 {
            let both = Mat::from_fn(2, 2, |r, c| rows[[i, j][r]][(0, c)] / [plus, minus][r]);
            best = (
                merit,
                Some((
                    side_by_side(
                        &(exact_inverse(both.as_ref())? * Mat::<f64>::ones(2, 1)),
                        &second,
                    ),
                    [i, j],
                )),
            );
        }
    }
    Ok(best.1)
}

fn blocks(pencil: &Pencil, mixing: &Mat<f64>, symmetric: bool) -> Vec<Block> {
    let [base, other] = &pencil.mixed;
    let of_real = |(value, k): &(f64, Col<f64>)| {
        let entries = [0, 1].map(|l| mixing[(0, l)] + mixing[(1, l)] * value);
        let larger = entries[usize::from(entries[1].abs() > entries[0].abs())];
        if symmetric {
            let size = k.transpose() * base * k;
            return Block::single(
                &(k / (size * larger).abs().sqrt()),
                &entries.map(|x| x * size.signum() / larger.abs()),
            );
        }
        Block {
            images: Some(base * k.as_mat() * larger),
            ..Block::single(k, &entries.map(|x| x / larger))
        }
    };
    let first = base * mixing[(0, 0)] + other * mixing[(1, 0)];
    let of_pair = |(value, k): &(c64, Col<c64>)| {
        let mu =
            (value * mixing[(1, 1)] + mixing[(0, 1)]) / (value * mixing[(1, 0)] + mixing[(0, 0)]);
        let (size, corner) =
            (mu.norm(), if mu.re.abs() < ZERO * mu.norm() { 0.0 } else { 2.0 * mu.re });
        let real_parts =
            |factors: [c64; 2]| Mat::from_fn(k.nrows(), 2, |i, j| (k[i] * factors[j]).re);
        if symmetric {
            // At kᵀAk = 2, the parts of k give A = diag(1, -1). A hyperbolic turn keeps that and empties a corner of B.
            let (unit, turn) = (
                (bilinear(first.as_ref(), k, k) / 2.0).sqrt().inv(),
                0.5 * (mu.re / mu.im).asinh(),
            );
            let columns = real_parts([
                c64::new(turn.cosh(), -turn.sinh()) * unit,
                c64::new(turn.sinh(), -turn.cosh()) * unit,
            ]);
            let off = size.copysign(mu.im);
            return Block {
                columns,
                entries: vec![mat![[1.0, 0.0], [0.0, -1.0]], mat![[corner, off], [off, 0.0]]],
                images: None,
            };
        }
        let columns = real_parts([c64::ONE, mu / size]);
        Block {
            images: Some(&first * &columns),
            columns,
            entries: vec![Mat::identity(2, 2), mat![[0.0, -size], [size, corner]]],
        }
    };
    pencil.real.iter().map(of_real).chain(pencil.complex.iter().map(of_pair)).collect()
}
